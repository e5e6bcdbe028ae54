"""The lines for the scheduler's configuration, and the stop where it would disagree."""

import pytest

from plugins.module_utils.drivers.schedulers.scheduler import Share
from plugins.module_utils.drivers.schedulers.slurm_ids import abstract_ids
from plugins.module_utils.operations.plan_summary import summary
from plugins.module_utils.values import cpulist

from . import odd_machines
from .fake_schedulers import FakeCondor, FakeLsf, FakePbs, FakeSlurm
from .machine import NODE, Machine
from .node_steps import LOW_NOISE, only, plan
from .planned import plan_for
from .scheduled import SCHEDULED, every_kind, partition_under


def lines(planned):
    return [each["line"] for each in planned["scheduler"]["lines"]]


def blockers(node, **more):
    return " ".join(plan(node, {**SCHEDULED, **more})["blockers"])


@every_kind
def test_it_stops_until_the_scheduler_agrees(node, kind):
    scheduler = kind(node)
    assert "would disagree with the tuned node" in blockers(node)
    scheduler.agree()
    assert blockers(node) == ""


@pytest.mark.parametrize(
    ("kind", "wanted"),
    [
        (FakeSlurm, ["NodeName=n1 CpuSpecList=0,1 MemSpecLimit=3264"]),
        (FakeCondor, ["NUM_CPUS = 6", "RESERVED_MEMORY = 3520"]),
        (FakeLsf, ["n1 6", "n1 28736"]),
        (
            FakePbs,
            [
                "set node n1 resources_available.ncpus=6",
                "set node n1 resources_available.mem=28736mb",
                '"exclude_cpus": ["0-1"]',
            ],
        ),
    ],
)
def test_the_plan_prints_the_lines_with_the_capacity_given_up(node, kind, wanted):
    kind(node)
    planned = plan(node, SCHEDULED)
    assert lines(planned) == wanted
    assert all(line in summary(planned) for line in [*wanted, "CPUs 0-1 to the system (25.0% of 8)"])


def test_pools_are_not_sold_twice(tmp_path):
    machine = Machine(tmp_path, node_gib=128)
    for node in (0, 1):
        machine.write(f"{NODE}/node{node}/meminfo", f"Node {node} MemTotal: {128 << 20} kB")
    pools = {"hugepages": [{"size": "2M", "share": "64G"}], "system_memory": "8G"}
    reserved = int(lines(plan_for(machine, scheduler="htcondor", **pools))[1].split()[-1])
    assert 182 << 10 < (256 << 10) - reserved <= 184 << 10


def test_a_pool_blocks_and_a_soft_reserve_only_warns(node):
    FakeCondor(node)
    assert "HTCondor offers 32256 MiB" in plan(node, only(hugepages=[{"size": "2M", "count": 512}]))["blockers"][0]
    planned = plan(node, {"profile": "throughput"})
    assert (planned["blockers"], "HTCondor would disagree" in " ".join(planned["warnings"])) == ([], True)
    assert plan(node, only(thp="never"))["scheduler"] is None


def test_smt_off_stops_while_slurm_expects_two_threads(node):
    scheduler = FakeSlurm(node)
    scheduler.agree()
    assert "NodeName=n1 CPUs=4 ThreadsPerCore=1 CpuSpecList=0 " in blockers(node, smt=False)
    scheduler.fields.update(CPUTot=4, ThreadsPerCore=1, CPUSpecList="0")
    assert blockers(node, smt=False) == ""


def test_a_site_that_schedules_by_core_counts_cores(node):
    FakeSlurm(node).fields["CPUTot"] = 4
    assert "CpuSpecList=0,2 " in lines(plan(node, {**SCHEDULED, "housekeeping_cores": 2}))[0]


def test_low_real_memory_is_named_with_both_numbers_before_and_after_the_boot(node):
    scheduler = partition_under(FakeSlurm, node)
    scheduler.fields.update(RealMemory=64000, MemSpecLimit=40000)
    assert plan(node, SCHEDULED)["scheduler"]["disagreements"] == [
        "Slurm expects RealMemory=64000, and the tuned node has 32256"
    ]
    assert "RealMemory=32000" in blockers(node, system_memory="5G")


@pytest.mark.parametrize(
    ("setting", "value", "cause"),
    [
        ("TaskPlugin", "task/affinity", "ConstrainCores=yes (cgroup.conf)"),
        ("ConstrainCores", "no", "would start jobs on the system's CPUs"),
        ("IgnoreSystemd", "yes", "IgnoreSystemd=yes"),
        ("SlurmdParameters", "config_overrides,numa_node_as_socket", "numa_node_as_socket"),
    ],
)
def test_settings_under_which_slurms_jobs_would_be_misplaced(node, setting, value, cause):
    scheduler = FakeSlurm(node)
    scheduler.agree()
    scheduler.config[setting] = value
    assert cause in blockers(node)


@pytest.mark.parametrize(
    ("setting", "value", "line"),
    [
        ("version", "10.0.9", "BASE_CGROUP = jobs.slice/htcondor"),
        ("assigns_cpus", "True", "ASSIGN_CPU_AFFINITY = false"),
    ],
)
def test_and_htcondors(node, setting, value, line):
    scheduler = FakeCondor(node)
    scheduler.agree()
    setattr(scheduler, setting, value)
    assert line in blockers(node)


def test_a_daemon_that_a_script_started_cannot_be_moved(node):
    FakeLsf(node).agree()
    node.systemd.spawn("sbatchd", "/system.slice/rc-local.service")
    assert "lsf was not started by lsfd.service" in blockers(node)


def test_no_answer_blocks_only_a_reboot(node):
    FakeSlurm(node).answers = False
    assert blockers(node) == ""
    assert "could not be checked" in blockers(node, reboot=True)


def ids(housekeeping, cores, caches=(), numa=()):
    """cores lists each one's socket and CPUs."""
    topology = {"cores": [{"socket": s, "cpus": cpus} for s, cpus in cores], "caches": [{"shared_by": list(caches)}]}
    system, every = cpulist.parse(housekeeping), {cpu for _, cpus in cores for cpu in cpus}
    share = Share("n1", topology, list(map(cpulist.parse, numa)), system, every - system, 1, 1, True, bool(numa))
    return cpulist.render(abstract_ids(share, len(cores[0][1])))


def test_abstract_ids_follow_hwlocs_tree():
    far_siblings = [(core // 16, [core, core + 32]) for core in range(32)]
    assert ids("0,32", far_siblings) == "0-1"
    assert ids("0,16,32,48", far_siblings) == "0-1,32-33"
    alternating_sockets = [(cpu % 2, [cpu]) for cpu in range(8)]
    assert ids("0,1", alternating_sockets) == "0,4"
    one_socket = [(0, [cpu]) for cpu in range(8)]
    assert ids("0,1", one_socket, numa=["0,2,4,6", "1,3,5,7"]) == "0,4"
    # The system's virtual node gathers its cores, unless it cuts across a cache.
    assert ids("0,5", one_socket, caches=["0-7"], numa=["0,5", "1-4,6-7"]) == "0-1"
    assert ids("0,5", one_socket, caches=["0-3", "4-7"], numa=["0,5", "1-4,6-7"]) == "0,5"


@pytest.mark.parametrize(
    ("offline", "shape", "lost"),
    [
        ([127], "CPUs=64 ThreadsPerCore=1", "64 of the 127 online CPUs, and 63 are lost"),
        ([1], "CPUs=64 ThreadsPerCore=1", "64 of the 127 online CPUs, and 63 are lost"),
        ([126, 127], "CPUs=124 CoresPerSocket=31 ThreadsPerCore=2", "124 of the 126 online CPUs, and 2 are lost"),
    ],
)
def test_slurm_is_given_the_even_shape_that_slurmd_finds_and_the_loss_is_counted(tmp_path, offline, shape, lost):
    machine = Machine(tmp_path, cores=32)
    assert "are lost" not in summary(plan_for(machine, scheduler="slurm", smt=False))
    odd_machines.take_offline(machine, offline)
    planned = plan_for(machine, scheduler="slurm")
    assert lines(planned)[0].startswith(f"NodeName=NAME {shape} RealMemory=")
    assert lost in summary(planned)


@every_kind
def test_a_scheduler_that_the_policy_denies_is_named_and_not_asked(node, kind):
    kind(node)
    planned = plan(node, {**LOW_NOISE, "reboot": True})
    assert planned["scheduler"]["lines"]
    assert planned["blockers"]
