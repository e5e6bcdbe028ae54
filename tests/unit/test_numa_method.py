"""partitioned takes the best method of virtual NUMA that the node allows, unless the site named one."""

import pytest

from plugins.module_utils.operations.plan_summary import summary

from .fake_kernel import FakeKernel
from .machine import GIB
from .node_steps import PARTITIONED, not_passing, plan, tune
from .planned import add_site_arguments, boot, plan_for, refusal_for, sections_of

LOCKDOWN, SECURE_BOOT = "sys/kernel/security/lockdown", "none [integrity] confidentiality"


def method_of(planned):
    return sections_of(planned).get("virtual_numa", {}).get("method", "none")


@pytest.mark.parametrize(
    ("lacks", "method", "loss"), [((), "fake", "list all CPUs"), (("NUMA_EMU",), "none", "can fragment the memory")]
)
def test_under_secure_boot_the_plan_is_that_of_the_next_best_method_and_says_what_is_lost(machine, lacks, method, loss):
    machine.write(LOCKDOWN, SECURE_BOOT)
    machine.set_kernel_options(without=lacks)
    chosen, named = plan_for(machine, **PARTITIONED), plan_for(machine, virtual_numa=method, **PARTITIONED)
    assert (method_of(chosen), chosen["blockers"], chosen["generation"]) == (method, [], named["generation"])
    assert all(words in summary(chosen) for words in ("Secure Boot", f"virtual_numa={method}", loss, *lacks))
    assert "in place of acpi" not in summary(named)


def test_a_method_that_the_site_named_is_not_replaced(machine):
    machine.write(LOCKDOWN, SECURE_BOOT)
    assert "lockdown" in refusal_for(machine, virtual_numa="acpi", **PARTITIONED)


@pytest.mark.parametrize(
    "obstacle",
    [
        lambda machine: machine.remove("sys/firmware/acpi/tables/SRAT"),
        lambda machine: machine.set_kernel_options(without=["ACPI_TABLE_UPGRADE"]),
        lambda machine: add_site_arguments(machine, "lockdown=confidentiality"),
    ],
)
def test_whatever_else_rules_the_tables_out_leads_to_fake_nodes_too(machine, obstacle):
    obstacle(machine)
    assert method_of(plan_for(machine, **PARTITIONED)) == "fake"


def test_fake_nodes_are_passed_over_where_they_could_not_hold_the_sites_pages(machine):
    machine.write(LOCKDOWN, SECURE_BOOT)
    planned = plan_for(machine, hugepages=[{"size": "1G", "count": 2}], **PARTITIONED)
    assert (method_of(planned), len(planned["hugepages"])) == ("none", 2)


def test_fake_nodes_are_passed_over_where_they_would_hide_a_gpus_node(machine):
    machine.write(LOCKDOWN, SECURE_BOOT)
    machine.set_nodes([(range(4), 15 << 20, 0), (range(4, 8), 15 << 20, 16 * GIB), ([], 0, 0)])
    planned = plan_for(machine, **PARTITIONED)
    assert method_of(planned) == "none"
    assert "such as a GPU's" in summary(planned)


@pytest.mark.parametrize("lacks", [(), ("NUMA_EMU",)])
def test_a_small_secure_boot_node_is_tuned_and_then_gets_the_same_plan(prepared_node, tmp_path, lacks):
    node = FakeKernel(tmp_path, node_gib=3)
    node.machine.write(LOCKDOWN, SECURE_BOOT)
    node.machine.set_kernel_options(without=lacks)
    generation = tune(node, PARTITIONED)
    assert not_passing(node) == {}
    for areas in (None, ["hugepages"], ["slices"]):
        again = plan(node, PARTITIONED, areas)
        assert (again["generation"], again["reboot_reasons"], again["blockers"]) == (generation, [], [])


def test_a_lockdown_that_began_after_the_boot_leaves_the_tables_in_use(partitioned):
    partitioned.machine.write(LOCKDOWN, SECURE_BOOT)
    again = plan(partitioned, PARTITIONED)
    assert (method_of(again), again["reboot_reasons"]) == ("acpi", [])


def test_a_lockdown_argument_that_the_kernel_has_ignored_leaves_them_in_use_too(machine):
    boot(machine, plan_for(machine, **PARTITIONED))
    assert method_of(plan_for(machine, kernel_args=["lockdown=integrity"], **PARTITIONED)) == "fake"
    add_site_arguments(machine, "lockdown=integrity")
    assert method_of(plan_for(machine, **PARTITIONED)) == "acpi"
