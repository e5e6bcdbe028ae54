"""Work grows with the number of CPUs, and not with its square. The benchmark has the exact figure."""

import time
import timeit

from plugins.module_utils.host.topology import read_cores
from plugins.module_utils.host.tree import Host

from .planned import facts_of, plan_from

# Sixteen times the CPUs. Their square would give 256.
FEW, MANY, MOST_GROWTH = 512, 8192, 80


class _PairedThreads(Host):
    def read(self, path):
        cpu = int(path.split("/")[-3][len("cpu") :])
        return format(3 << cpu - cpu % 2, "x") if path.endswith("core_cpus") else "0"


def growth(work):
    few, many = (min(timeit.repeat(work(cpus), timer=time.process_time, number=1, repeat=3)) for cpus in (FEW, MANY))
    return many / few


def test_reading_the_cores(tmp_path):
    host = _PairedThreads(str(tmp_path))
    assert len(read_cores(host, set(range(FEW)))) == FEW // 2
    assert growth(lambda cpus: lambda: read_cores(host, set(range(cpus)))) < MOST_GROWTH


def test_planning(machine):
    def work(cpus):
        facts = facts_of(machine)
        topology, half = facts["topology"], cpus // 2
        topology["online_cpus"] = f"0-{cpus - 1}"
        topology["cores"] = [{"cpus": [cpu, cpu + 1], "socket": cpu // half} for cpu in range(0, cpus, 2)]
        for node in topology["nodes"]:
            node["cpus"] = f"{node['id'] * half}-{(node['id'] + 1) * half - 1}"
        assert plan_from(facts, profile="low_noise")["job_cpus"] == f"2-{half - 1},{half + 2}-{cpus - 1}"
        return lambda: plan_from(facts, profile="low_noise", scheduler="slurm")

    assert growth(work) < MOST_GROWTH
