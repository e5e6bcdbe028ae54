"""The system and job nodes of the acpi and fake methods."""

import re

import pytest

from plugins.module_utils.operations.plan_summary import summary

from .machine import GIB, Machine
from .planned import plan_for, refusal_for, sections_of


def test_acpi_gives_the_system_the_bottom_of_each_node(machine):
    plan = plan_for(machine, profile="partitioned", housekeeping_cores=1, system_memory="4G")
    nodes = sections_of(plan)["virtual_numa"]["nodes"]
    assert [(node["id"], node["physical"], node["is_system"], node["cpus"], node["ranges"]) for node in nodes] == [
        (0, 0, True, "0-1", [[0, 2 * GIB]]),
        (1, 0, False, "2-3", [[2 * GIB, 16 * GIB]]),
        (2, 1, False, "4-7", [[18 * GIB, 32 * GIB]]),
        (3, 1, True, "", [[16 * GIB, 18 * GIB]]),
    ]
    assert "CPUs 0-1 to the system (25.0% of 8)" in summary(plan)
    assert "4.0 GiB to the system" in summary(plan)
    assert "the NUMA tables change" in summary(plan)


def test_only_a_split_within_an_l3_is_warned_of(machine):
    (warning,) = plan_for(machine, profile="partitioned", housekeeping_cores=1)["warnings"]
    assert "in one L3 cache (CPUs 0-3)" in warning
    assert plan_for(machine, profile="partitioned", housekeeping_cpus="0-3")["warnings"] == []


@pytest.mark.parametrize(
    ("path", "content", "reason"),
    [
        ("sys/kernel/security/lockdown", "none [integrity] confidentiality", "integrity lockdown"),
        ("sys/firmware/acpi/tables/SRAT", b"", "no SRAT"),
        ("sys/firmware/acpi/tables/SRAT", b"SRAT", "cut short"),
        ("proc/cpuinfo", "processor: 0\nvendor_id: GenuineIntel\napicid: 7", "does not match the firmware's SRAT"),
    ],
)
def test_acpi_is_refused_where_it_cannot_work(machine, path, content, reason):
    machine.write(path, content)
    assert re.fullmatch(
        f"node_tuning_virtual_numa = 'acpi': .*{reason}.*write fake or none", refusal_for(machine, virtual_numa="acpi")
    )


def test_fake_nodes_have_the_size_of_the_systems_share_and_count_each_cpu_once(machine):
    plan = plan_for(machine, virtual_numa="fake", system_memory="4G")
    assert (plan["kernel_args"], plan["job_cpus"], plan["system_memory_kib"]) == (["numa=fake=2G"], "0-7", 4 << 20)


@pytest.mark.parametrize(("node_gib", "system_memory"), [(4, "50%"), (16, "50%"), (256, "1G")])
def test_the_sizes_that_a_refusal_of_fake_nodes_offers_do_work(tmp_path, node_gib, system_memory):
    machine = Machine(tmp_path, node_gib=node_gib)
    message = refusal_for(machine, virtual_numa="fake", system_memory=system_memory)
    for offered in re.search("system_memory to ([0-9]+M) to ([0-9]+M)", message).groups():
        assert plan_for(machine, virtual_numa="fake", system_memory=offered)["kernel_args"][0].startswith("numa=fake=")


def test_fake_nodes_must_hold_gigantic_pages(machine):
    message = refusal_for(machine, virtual_numa="fake", hugepages=[{"size": "1G", "count": 2}])
    assert "too small for 1G pages" in message
