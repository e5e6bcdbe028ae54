"""Sizing huge page pools, and the arguments that take them at boot."""

import re

import pytest

from .machine import GIB, Machine
from .odd_machines import add_pci_device
from .planned import KIB_PER_GIB, facts_of, plan_for, plan_from, pool_counts, refusal_for, sections_of

FOUR_GIGANTIC = [{"size": "1G", "count": 4}]


@pytest.fixture
def machine(tmp_path):
    """With exactly 256 GiB of MemTotal."""
    machine = Machine(tmp_path, node_gib=130)
    machine.set_nodes([(cpus, 128 * KIB_PER_GIB, node * 130 * GIB) for node, cpus in enumerate(machine.sockets)])
    return machine


@pytest.mark.parametrize(
    ("amount", "counts"),
    [
        ({"count": 512}, {0: 256, 1: 256}),
        ({"count": 5}, {0: 3, 1: 2}),
        ({"count": 0}, {0: 0, 1: 0}),
        ({"per_node": {1: 7}}, {0: 0, 1: 7}),
        ({"share": "1G"}, {0: 256, 1: 256}),
        ({"share": "50%"}, {0: 31744, 1: 31744}),
    ],
)
def test_small_pages_are_spread_and_need_no_reboot(machine, amount, counts):
    plan = plan_for(machine, system_memory="8G", hugepages=[{"size": "2M", **amount}])
    assert (pool_counts(plan), plan["reboot_reasons"]) == (counts, [])


def test_each_count_follows_its_size(machine):
    plan = plan_for(machine, hugepages=[{"size": "2M", "count": 1024}, {"size": "1G", "count": 32}])
    assert plan["kernel_args"] == ["hugepagesz=1G", "hugepages=32", "hugepagesz=2M", "hugepages=1024"]


@pytest.mark.parametrize(("release", "count"), [("5.16.0", ["hugepages=1:4"]), ("5.15.0", [])])
def test_only_a_kernel_that_knows_the_syntax_is_given_nodes(machine, release, count):
    facts = facts_of(machine)
    facts["kernel"]["target_release"] = release
    plan = plan_from(facts, hugepages=[{"size": "1G", "per_node": {1: 4}}])
    assert plan["kernel_args"] == ["hugepagesz=1G", *count]


def test_after_a_split_the_arguments_name_the_job_nodes_and_the_plan_the_physical_ones(machine):
    plan = plan_for(machine, profile="partitioned", housekeeping_cores=2, hugepages=FOUR_GIGANTIC)
    assert plan["kernel_args"][-2:] == ["hugepagesz=1G", "hugepages=1:2,3:2"]
    assert pool_counts(plan, KIB_PER_GIB) == {0: 2, 1: 2}


def test_gpu_nodes_get_no_pages(tmp_path):
    machine = Machine(tmp_path, sockets=4, cores=1)
    machine.set_nodes([(cpus, 16 * KIB_PER_GIB, 0) for cpus in machine.sockets + [[]] * 32])
    add_pci_device(machine, "0x10de", "0x2342")
    plan = plan_for(machine, hugepages=FOUR_GIGANTIC)
    assert plan["kernel_args"] == ["hugepagesz=1G", "hugepages=0:1,1:1,2:1,3:1"]
    assert refusal_for(machine, hugepages=[{"size": "2M", "per_node": {4: 1}}]).endswith("use nodes 0-3")


def test_pools_and_the_systems_share_are_not_offered_to_jobs(machine):
    plan = plan_for(machine, system_memory="8G", hugepages=[{"size": "1G", "count": 64}])
    assert plan["job_memory_kib"] == sections_of(plan)["slices"]["jobs_max_kib"] == 184 * KIB_PER_GIB


@pytest.mark.parametrize("profile", ["none", "throughput", "partitioned"])
def test_pools_that_fit_the_dimms_but_starve_the_node_are_refused_with_the_most_that_fits(tmp_path, profile):
    machine = Machine(tmp_path, sockets=1, node_gib=128)
    message = refusal_for(machine, profile=profile, hugepages=[{"size": "1G", "count": 120}])
    most = int(re.search("or ([0-9]+) pages of 1G", message).group(1))
    assert pool_counts(plan_for(machine, profile=profile, hugepages=[{"size": "1G", "count": most}]), KIB_PER_GIB) == {
        0: most
    }
    assert "would starve" in refusal_for(machine, profile=profile, hugepages=[{"size": "1G", "count": most + 1}])


def test_one_small_node_is_named(machine):
    machine.set_nodes([(machine.sockets[0], 16 * KIB_PER_GIB, 0), (machine.sockets[1], 7 * KIB_PER_GIB, 16 * GIB)])
    assert "would starve node 1" in refusal_for(machine, hugepages=[{"size": "1G", "count": 24}])


def test_a_kernel_with_64k_pages_has_other_sizes(machine):
    for directory in ("kernel/mm", "devices/system/node/node0", "devices/system/node/node1"):
        machine.remove(f"sys/{directory}/hugepages/hugepages-1048576kB")
    for size_kib in (524288, 16777216):
        machine.write(f"sys/kernel/mm/hugepages/hugepages-{size_kib}kB/nr_hugepages", 0)
    assert refusal_for(machine, hugepages=FOUR_GIGANTIC).endswith("no 1G pages; it offers 2M, 512M, 16G")


def test_partitioned_lends_all_of_the_jobs_memory_on_demand(machine):
    plan = plan_for(machine, profile="partitioned")
    assert plan["hugepages"] == []
    assert sections_of(plan)["hugepages"]["overcommit"] == [{"size_kib": 2048, "count": plan["job_memory_kib"] // 2048}]


@pytest.mark.parametrize(
    ("pool", "advice"),
    [({"size": "1G", "overcommit": 1}, "give that pool a count"), ({"size": "2M", "overcommit": "1T"}, "holds 126976")],
)
def test_an_overcommit_that_cannot_work_is_refused(machine, pool, advice):
    assert advice in refusal_for(machine, system_memory="8G", hugepages=[pool])
