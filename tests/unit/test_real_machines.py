"""Facts and plans for captures of real machines, against what lscpu and lstopo say of them."""

import json
import subprocess
import tempfile
from functools import lru_cache

import pytest

from plugins.module_utils.common import Refusal
from plugins.module_utils.host.tree import Host
from plugins.module_utils.operations.facts import read_facts
from plugins.module_utils.operations.plan_summary import summary
from plugins.module_utils.policy.variables import PROFILES
from plugins.module_utils.values import cpulist

from .machine import DATA, needs_data
from .planned import plan_from, pool_counts, sections_of

pytestmark = needs_data
# The first core of each socket, and the nodes whose memory the CPUs use as their own.
LAYOUTS = {
    "kunpeng920-2s": ("0,64", [0, 1, 2, 3]),
    "kvm-1node": ("0", [0]),
    "kvm-offline-cpus": ("0", [0]),
    "opteron-barcelona-4s": ("0,4,8,12", [0, 1, 2, 3]),
    "opteron-magnycours-4s": ("0,8,16,24", list(range(8))),
    "power9-gpu-nodes": ("0-3,88-91", [0, 8]),
    "raptorlake-hybrid": ("0-1", [0]),
    "synthetic-memoryless": ("0,2", [5, 6, 8, 9]),
    "xeon-cascadelake-nohz": ("0-1,40-41", [0, 1]),
    "xeon-haswell-cod": ("0,14", [0, 1, 2, 3]),
    "xeon-icelake-2s": ("0-1,56-57", [0, 1]),
    "xeon-overlapping-nodes": ("0-1", list(range(8))),
    "xeon-snc2-pmem": ("0-1,56-57", [0, 1, 2, 3]),
    "xeon-westmere-2s": ("0-1,12-13", [0, 1]),
}
every_machine = pytest.mark.parametrize("name", sorted(LAYOUTS))


@lru_cache(maxsize=None)
def captured(name):
    with tempfile.TemporaryDirectory() as root:
        subprocess.run(["tar", "-xzf", str(DATA / f"machines/{name}.tar.gz"), "-C", root], check=True)
        return read_facts(Host(root))


def expected(name):
    return json.loads((DATA / f"machines/{name}.expected.json").read_text())


def home_kib(name):
    return sum(expected(name)["nodes"][str(node)]["mem_kib"] for node in LAYOUTS[name][1])


def test_no_capture_is_left_out():
    assert {path.name for path in DATA.glob("machines/*.tar.gz")} == {f"{name}.tar.gz" for name in LAYOUTS}


@every_machine
def test_facts(name):
    facts, truth = captured(name), expected(name)
    topology = facts["topology"]
    assert sorted(cpulist.parse(topology["online_cpus"])) == truth["online_cpus"]
    assert [core["cpus"] for core in topology["cores"]] == truth["cores"]
    # Both tools believe that kernel's wrong masks, and count four sockets.
    sockets = 2 if name == "xeon-haswell-cod" else truth["sockets"]
    assert len({core["socket"] for core in topology["cores"]}) == sockets
    assert {
        str(node["id"]): {"cpus": sorted(cpulist.parse(node["cpus"])), "mem_kib": node["memory_kib"]}
        for node in topology["nodes"]
    } == truth["nodes"]
    assert facts["hugepages"]["sizes_kib"] == truth["hugepage_sizes_kib"]
    assert facts["cpu"]["architecture"] == (None if "proc/cpuinfo" in truth["missing"] else truth["arch"])


@every_machine
@pytest.mark.parametrize("profile", sorted(PROFILES))
def test_each_profile_divides_the_cpus_and_the_memory(name, profile):
    plan = plan_from(captured(name), profile=profile)
    housekeeping = LAYOUTS[name][0] if profile in ("low_noise", "partitioned") else ""
    jobs = cpulist.render(set(expected(name)["online_cpus"]) - cpulist.parse(housekeeping))
    assert (plan["housekeeping_cpus"], plan["job_cpus"]) == (housekeeping, jobs)
    assert plan["kernel_args"][:1] == ([f"nohz_full={jobs}"] if housekeeping else [])
    assert bool(plan["reboot_reasons"]) == bool(housekeeping)
    assert f"jobs get:   CPUs {jobs} and" in summary(plan)

    least = {"none": 0, "partitioned": min(home_kib(name) // 10, 32 << 20)}.get(
        profile, max(home_kib(name) // 50, 512 << 10)
    )
    rounding = len(LAYOUTS[name][1]) * (128 << 10) if profile == "partitioned" else 0
    assert least <= plan["system_memory_kib"] <= least + rounding
    assert plan["system_memory_kib"] + plan["job_memory_kib"] == home_kib(name)


@every_machine
def test_pools_go_only_to_the_cpus_own_memory(name):
    homes = LAYOUTS[name][1]
    plan = plan_from(captured(name), hugepages=[{"size": "2M", "count": 512}])
    assert pool_counts(plan) == dict.fromkeys(homes, 512 // len(homes))


@every_machine
def test_only_the_cpus_own_memory_is_split(name):
    nodes = sections_of(plan_from(captured(name), profile="partitioned"))["virtual_numa"]["nodes"]
    assert [node["physical"] for node in nodes if node["is_system"] and node["memory_kib"]] == LAYOUTS[name][1]


@pytest.mark.parametrize(
    ("name", "counts"),
    [("power9-gpu-nodes", "0:2,8:2"), ("xeon-snc2-pmem", "0:1,1:1,2:1,3:1"), ("xeon-icelake-2s", "4")],
)
def test_boot_time_pages_stay_off_gpu_and_persistent_memory(name, counts):
    plan = plan_from(captured(name), hugepages=[{"size": "1G", "count": 4}])
    assert plan["kernel_args"] == ["hugepagesz=1G", f"hugepages={counts}"]


def test_a_machine_that_is_already_tuned_by_hand():
    facts = captured("xeon-cascadelake-nohz")
    assert facts["hugepages"]["pools"] == [{"size_kib": 2048, "node": 0, "count": 128}]
    assert facts["kernel"]["release"] == "5.14.0-427.59.1.el9_4.x86_64+rt"
    plan = plan_from(facts, profile="low_noise")
    assert "nohz_full=0-4,11-79, which contradicts node_tuning_cpu_isolation" in " ".join(plan["blockers"])
    assert "systemd.cpu_affinity=5,6,7,8,9,10" in " ".join(plan["warnings"])


def test_nodes_that_are_already_fake_are_not_split():
    plan = plan_from(captured("xeon-overlapping-nodes"), profile="partitioned")
    assert "already share CPUs" in " ".join(plan["blockers"])


def test_power_is_offered_neither_kind_of_virtual_numa():
    facts = captured("power9-gpu-nodes")
    assert "set node_tuning_virtual_numa=none" in " ".join(plan_from(facts, profile="partitioned")["blockers"])
    with pytest.raises(Refusal, match=r"; write none$"):
        plan_from(facts, virtual_numa="fake")


def test_half_of_an_smt4_core_is_refused():
    with pytest.raises(Refusal, match="whole cores are 0-3"):
        plan_from(captured("power9-gpu-nodes"), housekeeping_cpus="0-1")


def test_an_offline_cpu_is_refused():
    with pytest.raises(Refusal, match="no online CPU 2; choose from 0-1"):
        plan_from(captured("kvm-offline-cpus"), housekeeping_cpus="0,2")


def test_siblings_are_found_however_they_are_numbered():
    assert plan_from(captured("xeon-icelake-2s"), housekeeping_cores=1)["housekeeping_cpus"] == "0,56"
    assert plan_from(captured("raptorlake-hybrid"), smt=False)["job_cpus"] == "0,2,4,6,8,10,12-19"


@pytest.mark.parametrize(
    ("name", "linux_ids", "slurm_ids"),
    [
        ("xeon-cascadelake-nohz", "0-2,40-42", "0,1,2,3,40,41"),
        ("xeon-westmere-2s", "0,3,12,15", "0,1,14,15"),
        ("opteron-barcelona-4s", "0,5", "0,5"),
    ],
)
def test_slurms_ids_are_lstopos_logical_ones(name, linux_ids, slurm_ids):
    plan = plan_from(captured(name), profile="low_noise", housekeeping_cpus=linux_ids, scheduler="slurm")
    assert f" CpuSpecList={slurm_ids} " in plan["scheduler"]["lines"][0]["line"]
