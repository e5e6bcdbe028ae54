"""What auto and the profiles give machines of unusual shapes, and what a tuned node keeps."""

import pytest

from plugins.module_utils.operations.plan_summary import summary

from . import odd_machines
from .machine import Machine
from .planned import KIB_PER_GIB, add_site_arguments, boot, facts_of, plan_for, plan_from, sections_of


def housekeeping_of(machine, **variables):
    return plan_for(machine, profile="low_noise", **variables)["housekeeping_cpus"]


def test_the_cores_that_the_vendor_set_aside_are_the_systems(tmp_path):
    plan = plan_for(odd_machines.a64fx(tmp_path), profile="low_noise")
    assert plan["housekeeping_cpus"] == "0-1"
    assert "set aside by the firmware" in summary(plan)


def test_a_socket_that_merely_has_less_memory_is_not_set_aside(tmp_path):
    machine = Machine(tmp_path, cores=8, threads=1)
    odd_machines.set_nodes_in_gib(machine, zip(machine.sockets, (2, 16)))
    assert housekeeping_of(machine) == "0,8"


@pytest.mark.parametrize("argument", ["nohz_full=6-31", "isolcpus=managed_irq,6-31", "irqaffinity=0-5"])
def test_the_cores_that_the_site_set_aside_are_the_systems(tmp_path, argument):
    machine = Machine(tmp_path, cores=8)
    add_site_arguments(machine, argument)
    plan = plan_for(machine, profile="low_noise")
    assert (plan["housekeeping_cpus"], plan["blockers"]) == ("0-5", [])
    assert "contradicts" in plan_for(machine, profile="low_noise", housekeeping_cores=1)["blockers"][0]


@pytest.mark.parametrize("isolated", ["5-31", "0-29", "30-31"])
def test_half_a_core_most_of_the_machine_or_cores_without_the_boot_cpu_are_not_adopted(tmp_path, isolated):
    machine = Machine(tmp_path, cores=8)
    add_site_arguments(machine, f"nohz_full={isolated}")
    assert housekeeping_of(machine) == "0-1,16-17"


@pytest.mark.parametrize(
    ("sockets", "cores", "nodes", "cpus"), [(8, 2, 1, "0"), (8, 2, 8, "0"), (4, 8, 2, "0,16"), (4, 4, 4, "0,4,8,12")]
)
def test_auto_follows_the_numa_nodes_and_spares_small_sockets(tmp_path, sockets, cores, nodes, cpus):
    machine, width = Machine(tmp_path, sockets=sockets, cores=cores, threads=1), sockets * cores // nodes
    odd_machines.set_nodes_in_gib(machine, [(range(n * width, (n + 1) * width), 8) for n in range(nodes)])
    assert housekeeping_of(machine) == cpus


def test_a_tuned_node_keeps_the_cores_that_the_first_release_chose_and_no_others(tmp_path):
    for cores, kept in ((8, "0,2,4,6,8,10,12,14"), (3, "0")):
        machine = Machine(tmp_path / str(cores), sockets=8, cores=2, threads=1)
        boot(machine, plan_for(machine, profile="low_noise", housekeeping_cores=cores))
        plan = plan_for(machine, profile="low_noise")
        assert (plan["housekeeping_cpus"], bool(plan["reboot_reasons"])) == (kept, cores == 3)
        assert ("An untuned node would get 0;" in summary(plan)) == (cores == 8)


def test_so_does_a_node_whose_cores_only_its_numa_tables_record(machine):
    variables = {"profile": "partitioned", "cpu_isolation": False, "slices": False}
    tuned = plan_for(machine, housekeeping_cores=2, **variables)
    boot(machine, tuned)
    assert plan_for(machine, **variables)["generation"] == tuned["generation"]


@pytest.mark.parametrize(
    ("variables", "node_gib", "system_gib"),
    [
        ({"profile": "partitioned"}, 768, 32),
        ({"profile": "throughput"}, 3072, 32),
        ({"virtual_numa": "fake"}, 2048, 126),
    ],
)
def test_the_systems_default_memory_has_a_ceiling(tmp_path, variables, node_gib, system_gib):
    plan = plan_for(Machine(tmp_path, node_gib=node_gib), **variables)
    assert plan["system_memory_kib"] == system_gib * KIB_PER_GIB


def test_a_share_that_the_site_wrote_has_no_ceiling(tmp_path):
    plan = plan_for(Machine(tmp_path, node_gib=768), profile="partitioned", system_memory="10%")
    assert plan["system_memory_kib"] // KIB_PER_GIB == 151


@pytest.mark.parametrize("node_gib", [163, 164, 165, 1024])
@pytest.mark.parametrize("is_from_the_first_release", [True, False])
@pytest.mark.parametrize(
    ("variables", "share"), [({"profile": "partitioned"}, "10%"), ({"virtual_numa": "fake"}, "10%"), ({}, "2%")]
)
def test_a_tuned_node_keeps_its_system_memory(tmp_path, variables, share, is_from_the_first_release, node_gib):
    machine = Machine(tmp_path, node_gib=node_gib)
    tuned = plan_for(machine, system_memory=share if is_from_the_first_release else None, **variables)
    boot(machine, tuned)
    assert plan_for(machine, **variables)["generation"] == tuned["generation"]


@pytest.mark.parametrize(("thp_kib", "mode"), [(524288, "madvise"), (2048, "always")])
def test_transparent_huge_pages_of_512_mib_are_only_for_programs_that_ask(machine, thp_kib, mode):
    odd_machines.make_arm(machine, thp_kib)
    plan = plan_for(machine)
    assert sections_of(plan)["thp"]["enabled"] == mode
    assert ("thp=madvise here" in summary(plan)) == (mode == "madvise")
    assert sections_of(plan_for(machine, thp="always"))["thp"]["enabled"] == "always"


def test_the_page_size_is_that_of_the_kernel_that_will_boot(machine):
    odd_machines.make_arm(machine, 2048)
    facts = facts_of(machine)
    facts["kernel"]["target_release"] = "6.12.0+64k"
    facts["kernel"]["config"]["ARM64_64K_PAGES"] = "y"
    assert sections_of(plan_from(facts))["thp"]["enabled"] == "madvise"


@pytest.mark.parametrize(("device", "value"), [("0x74a0", 20), ("0x74a1", 0)])
def test_an_mi300a_keeps_compacting_and_an_mi300x_does_not(machine, device, value):
    odd_machines.add_pci_device(machine, "0x1002", device, "0x120000")
    plan = plan_for(machine, profile="low_noise")
    assert sections_of(plan)["memory"]["sysctls"]["vm.compaction_proactiveness"] == value
    assert ("MI300A" in summary(plan)) == bool(value)


def test_fake_nodes_on_a_machine_with_gpu_nodes_are_warned_of(tmp_path):
    assert "and so the GPU's memory" in summary(plan_for(odd_machines.grace_hopper(tmp_path), virtual_numa="fake"))
