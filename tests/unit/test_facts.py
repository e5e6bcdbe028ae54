"""Reading a node through a root directory."""

import gzip
import json

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.host.tree import Host
from plugins.module_utils.operations.facts import read_facts

from .machine import CPU, GIB, NODE, RELEASE, SITE_ARGUMENTS
from .planned import facts_of, plan_for


def test_the_topology(machine):
    assert facts_of(machine)["topology"] == {
        "online_cpus": "0-7",
        "cores": [{"cpus": [first, first + 1], "socket": first // 4} for first in (0, 2, 4, 6)],
        "caches": [{"level": 3, "type": "Unified", "size_kib": 16384, "shared_by": ["0-3", "4-7"]}],
        "nodes": [
            {"id": 0, "cpus": "0-3", "memory_kib": 16515072, "distances": [10, 21]},
            {"id": 1, "cpus": "4-7", "memory_kib": 16515072, "distances": [21, 10]},
        ],
    }


def test_the_hardwares_identity(machine):
    facts = facts_of(machine)
    signature = [facts["cpu"][key] for key in ("architecture", "vendor", "family", "model", "stepping", "microcode")]
    assert signature == ["x86_64", "GenuineIntel", 6, 85, 7, ["0x3c"]]
    dmi = {"product_name": "Lab", "bios_version": "1.0"}
    assert facts["fingerprint"] == {"present_cpus": "0-7", "ram": [[0, 32 * GIB]], "dmi": dmi}


def test_the_boot_entry(machine):
    boot = facts_of(machine)["boot"]
    assert (boot["loader"], boot["kernel_release"], boot["site_args"]) == ("grub2", RELEASE, SITE_ARGUMENTS.split())


def test_facts_survive_the_trip_to_the_controller(machine):
    facts = facts_of(machine)
    assert json.loads(json.dumps(facts)) == facts


def test_an_offline_cpu_is_in_no_core_or_node(machine):
    machine.write(f"{CPU}/online", "0-2,4-5")
    topology = facts_of(machine)["topology"]
    assert [core["cpus"] for core in topology["cores"]] == [[0, 1], [2], [4, 5]]
    assert [node["cpus"] for node in topology["nodes"]] == ["0-2", "4-5"]


def test_a_kernel_without_numa_has_one_node(machine):
    machine.remove(NODE)
    assert facts_of(machine)["topology"]["nodes"] == [
        {"id": 0, "cpus": "0-7", "memory_kib": 33030144, "distances": [10]}
    ]


def test_pages_lent_on_demand_are_not_part_of_a_pool(machine):
    machine.write(f"{NODE}/node1/hugepages/hugepages-2048kB/nr_hugepages", 10)
    machine.write(f"{NODE}/node1/hugepages/hugepages-2048kB/surplus_hugepages", 3)
    assert facts_of(machine)["hugepages"]["pools"] == [{"size_kib": 2048, "node": 1, "count": 7}]


def test_ram_is_read_from_iomem_where_the_firmware_has_no_map(machine):
    machine.remove("sys/firmware/memmap")
    machine.write(
        "proc/iomem", "09000000-09000fff : uart\n40000000-7fffffff : System RAM\n  40200000-40ffffff : Kernel"
    )
    assert facts_of(machine)["fingerprint"]["ram"] == [[GIB, 2 * GIB]]


def test_the_hybrid_cgroup_layout_counts_as_v1(machine):
    machine.write("proc/mounts", "cgroup2 /sys/fs/cgroup/unified cgroup2 rw 0 0\nc /sys/fs/cgroup/cpuset cgroup rw 0 0")
    assert facts_of(machine)["kernel"]["cgroup_version"] == 1


def test_the_configuration_is_that_of_the_kernel_that_boots_next(machine):
    machine.write("proc/sys/kernel/osrelease", "6.1.0-old")
    machine.set_kernel_options(without=["NO_HZ_FULL"], release="6.1.0-old")
    kernel = facts_of(machine)["kernel"]
    assert (kernel["release"], kernel["target_release"], kernel["config"]["NO_HZ_FULL"]) == ("6.1.0-old", RELEASE, "y")


def test_the_configuration_may_come_from_proc(machine):
    machine.remove(f"boot/config-{RELEASE}")
    machine.write("proc/config.gz", gzip.compress(b"CONFIG_NUMA=y\n# CONFIG_NUMA_EMU is not set\n"))
    assert facts_of(machine)["kernel"]["config"] == {"NUMA": "y"}


def test_a_missing_configuration_is_a_warning(machine):
    machine.remove(f"boot/config-{RELEASE}")
    assert plan_for(machine, profile="low_noise")["warnings"] == [
        "The plan could not be checked against what was not found: the kernel's configuration."
    ]


def test_a_directory_that_is_no_capture_is_refused(tmp_path):
    with pytest.raises(TuningError, match="needs a copy of /sys and /proc"):
        read_facts(Host(str(tmp_path)))
