"""Memory that is not a socket's own DIMMs: a GPU's, HBM or CXL, hot-pluggable, missing, or not captured."""

import base64

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.drivers.schedulers.scheduler import with_margin
from plugins.module_utils.operations.plan_summary import summary

from . import odd_machines
from .fake_kernel import pool_knob
from .fake_schedulers import FakeSlurm
from .machine import GIB, NODE, Machine
from .node_steps import not_passing, only, plan, tune
from .planned import KIB_PER_GIB, boot, facts_of, plan_for, pool_counts, refusal_for, sections_of
from .scheduled import SCHEDULED


def lines_for(machine, scheduler):
    return plan_for(machine, profile="low_noise", scheduler=scheduler)["scheduler"]["lines"]


def slurms(name, machine):
    return int(dict(word.split("=") for word in lines_for(machine, "slurm")[0]["line"].split())[name])


@pytest.mark.parametrize("gpu", ["0x2342", "0x2941"])
def test_no_scheduler_offers_a_gpus_memory_as_ram(tmp_path, gpu):
    machine = odd_machines.grace_hopper(tmp_path, gpu)
    assert 470 << 10 < slurms("RealMemory", machine) <= 480 << 10
    assert 95 << 10 < int(lines_for(machine, "htcondor")[1]["line"].partition("RESERVED_MEMORY = ")[2]) < 110 << 10
    assert "95.0 GiB of the node's memory is its GPUs'" in summary(plan_for(machine, scheduler="slurm"))


def test_cxl_memory_beside_an_ordinary_gpu_is_the_jobs(machine):
    odd_machines.add_memory_only_nodes(machine)
    odd_machines.add_pci_device(machine, "0x10de", "0x2330")
    assert slurms("RealMemory", machine) > 47 << 10


def test_a_scheduler_that_offers_gpu_memory_stops_only_a_node_that_is_not_tuned_yet(node):
    policy, slurm = {**SCHEDULED, "profile": "low_noise"}, FakeSlurm(node)
    slurm.agree()
    odd_machines.set_nodes_in_gib(node.machine, [*((cpus, 15.75) for cpus in node.machine.sockets), ([], 8)])
    odd_machines.add_pci_device(node.machine, "0x10de", "0x2342")
    slurm.fields["RealMemory"] += 8 << 10
    assert "Slurm expects RealMemory" in " ".join(plan(node, policy)["blockers"])
    boot(node.machine, plan(node, policy))
    again = plan(node, policy)
    assert (again["blockers"], again["scheduler"]["disagreements"]) == ([], [])
    assert "Slurm expects RealMemory" in " ".join(again["warnings"])


def test_a_gpus_node_holds_no_pool(tmp_path):
    message = refusal_for(odd_machines.grace_hopper(tmp_path), hugepages=[{"size": "2M", "per_node": {1: 1}}])
    assert message.endswith("use nodes 0")


def test_hbm_and_cxl_nodes_hold_pools_and_the_other_nodes_pools_stay(node):
    odd_machines.add_memory_only_nodes(node.machine)
    node.machine.write(pool_knob(0), 7)
    tune(node, only(hugepages=[{"size": "2M", "per_node": {2: 1024, 3: 512}}]))
    assert [node.read_int(pool_knob(each)) for each in range(4)] == [7, 0, 1024, 512]
    assert not_passing(node) == {}


def test_the_sites_pool_on_a_node_without_cpus_stays(node):
    odd_machines.add_memory_only_nodes(node.machine)
    node.machine.write(pool_knob(2), 1024)
    tune(node, only(hugepages=[{"size": "2M", "count": 8}]))
    assert [node.read_int(pool_knob(each)) for each in range(4)] == [4, 4, 1024, 0]
    assert not_passing(node) == {}


def test_a_pool_on_a_node_without_cpus_must_fit_and_stays_off_the_command_line(machine):
    odd_machines.add_memory_only_nodes(machine)
    assert "would starve node 2" in refusal_for(machine, hugepages=[{"size": "1G", "per_node": {2: 8}}])
    planned = plan_for(machine, hugepages=[{"size": "1G", "per_node": {0: 1, 2: 4}}])
    assert pool_counts(planned, KIB_PER_GIB) == {0: 1, 1: 0, 2: 4}
    assert planned["kernel_args"] == ["hugepagesz=1G", "hugepages=0:1"]


def test_the_sites_pool_on_hbm_does_not_block_a_split(machine):
    odd_machines.add_memory_only_nodes(machine)
    machine.write(pool_knob(2), 1024)
    assert plan_for(machine, profile="partitioned")["blockers"] == []


@pytest.mark.parametrize(
    "pools",
    [
        [{"size": "2M", "share": "80%", "overcommit": "100%"}],
        [{"size": "1G", "count": 20}, {"size": "2M", "overcommit": "100%"}],
        [{"size": "2M", "share": "80%", "overcommit": "20G"}],
    ],
)
def test_an_overcommit_is_of_what_the_pools_leave(machine, pools):
    planned = plan_for(machine, hugepages=pools)
    assert sections_of(planned)["hugepages"]["overcommit"][0]["count"] == planned["job_memory_kib"] // 2048
    assert ("is cut to that" in summary(planned)) == (pools[0].get("overcommit") == "20G")


def split_of(machine, **variables):
    return sections_of(plan_for(machine, profile="partitioned", virtual_numa="acpi", **variables))["virtual_numa"]


def test_hot_pluggable_memory_that_is_present_is_split(machine):
    expected = split_of(machine)["nodes"]
    odd_machines.set_srat(machine, [(0, 0, 16), (1, 16, 16)], odd_machines.HOT_PLUGGABLE)
    assert split_of(machine)["nodes"] == expected


def test_hot_pluggable_memory_that_is_absent_is_never_the_systems(machine):
    odd_machines.set_srat(machine, [(0, 0, 16), (1, 64, 16)], odd_machines.HOT_PLUGGABLE)
    assert "node 1 has 0 MiB of RAM" in refusal_for(machine, virtual_numa="acpi")


@pytest.fixture
def first_socket_empty(tmp_path):
    machine = Machine(tmp_path, cores=4)
    odd_machines.set_nodes_in_gib(machine, zip(machine.sockets, (0, 31.5)))
    odd_machines.set_srat(machine, [(1, 0, 32)])
    return machine


@pytest.mark.parametrize("cores", [1, 2])
def test_cpus_without_memory_are_nearest_to_their_own_sides_memory(first_socket_empty, cores):
    split = split_of(first_socket_empty, housekeeping_cores=cores)
    assert [(node["physical"], node["is_system"], node["cpus"]) for node in split["nodes"][:2]] == [
        (0, True, "0-1"),
        (0, False, "2-7"),
    ]
    assert {node["is_system"]: node["memory_kib"] * 1024 // GIB for node in split["nodes"][2:]} == {True: 3, False: 28}
    slit = base64.b64decode(split["early_files"]["kernel/firmware/acpi/slit.aml"])[44:]
    # Domains 0 and 1 are the jobs', and 2 and 3 the system's. Only 1 and 3 have memory.
    assert slit[0 * 4 + 1] < slit[0 * 4 + 3]
    assert slit[2 * 4 + 3] < slit[2 * 4 + 1]


def test_fake_nodes_are_refused_where_cpus_have_no_memory(first_socket_empty):
    assert "need memory on the CPUs' own nodes" in refusal_for(first_socket_empty, virtual_numa="fake")


def test_a_capture_of_one_numa_node_needs_only_the_machines_meminfo(tmp_path):
    machine = Machine(tmp_path, sockets=1)
    expected = plan_for(machine)["generation"]
    machine.remove(f"{NODE}/node0/meminfo")
    assert plan_for(machine)["generation"] == expected


@pytest.mark.parametrize("nodes", [(0, 1), (1,)])
def test_a_capture_of_several_is_told_which_files_it_lacks(machine, nodes):
    paths = [f"/{NODE}/node{node}/meminfo" for node in nodes]
    for path in paths:
        machine.remove(path)
    with pytest.raises(TuningError, match=f"lacks {', '.join(paths)}$"):
        facts_of(machine)


def test_the_jobs_limit_leaves_a_gpus_memory_out(tmp_path):
    planned = plan_for(odd_machines.grace_hopper(tmp_path), system_memory="8G")
    assert sections_of(planned)["slices"]["jobs_max_kib"] == 472 * KIB_PER_GIB


def test_a_pool_on_hbm_comes_out_of_the_schedulers_offer_and_not_of_the_cpus_own_memory(machine):
    odd_machines.add_memory_only_nodes(machine)
    planned = plan_for(
        machine, scheduler="pbs", system_memory="1536M", hugepages=[{"size": "2M", "per_node": {2: 2048}}]
    )
    assert planned["job_memory_kib"] == 30 * KIB_PER_GIB
    assert f"mem={with_margin(42 << 10)}mb" in summary(planned)
