"""A generation's way to the default, and the ways back."""

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.operations import cli, lifecycle
from plugins.module_utils.operations.facts import read_facts
from plugins.module_utils.planning.planner import awaits_reboot
from plugins.module_utils.state import store
from plugins.module_utils.state.changes import Changes

from .checkpoint import snapshot
from .fake_kernel import THP
from .machine import RELEASE, SITE_ARGUMENTS
from .node_steps import (
    LOW_NOISE,
    PARTITIONED,
    blockers_of_a_reboot,
    booted_arguments,
    checks,
    not_passing,
    only,
    plan,
    stage,
    try_out,
    tune,
)

AUDIT, QUIET = only(kernel_args=["audit=0"]), only(kernel_args=["quiet"])


def early_initrds(node):
    return [name for name in node.names("/boot") if name.endswith(".cpio")]


def initrds_with_tables(node):
    return [name for name in early_initrds(node) if b"SRAT" in node.read_bytes(f"/boot/{name}")]


def test_staging_arms_nothing(node):
    generation, _ = stage(node, PARTITIONED)
    assert early_initrds(node) == [f"node-tuning-{generation['id']}.cpio"]
    node.reboot()
    assert (booted_arguments(node), len(node.nodes), node.cpus_of("systemd")) == (SITE_ARGUMENTS, 2, "0-7")
    assert awaits_reboot(plan(node, PARTITIONED), read_facts(node))


def test_a_trial_that_is_not_promoted_lasts_one_boot_and_may_be_tried_again(node):
    generation = try_out(node, AUDIT)
    assert store.booted_id(node) == generation["id"]
    assert lifecycle.awaits_promotion(node, generation["id"])
    node.reboot()
    assert (booted_arguments(node), blockers_of_a_reboot(node, AUDIT)) == (SITE_ARGUMENTS, "")


def test_a_promoted_generation_is_every_boot_and_has_no_trial_arguments(node):
    node.machine.write("proc/sys/kernel/panic", 30)
    generation = tune(node, AUDIT)
    assert not lifecycle.awaits_promotion(node, generation["id"])
    assert node.read("/proc/sys/kernel/panic") == "30"
    node.reboot()
    assert booted_arguments(node) == f"{SITE_ARGUMENTS} audit=0 node_tuning.generation={generation['id']}"


def test_partitioning_takes_one_reboot_and_holds_after_another(partitioned):
    assert len(partitioned.boots) == 2
    partitioned.reboot()
    assert (not_passing(partitioned), plan(partitioned, PARTITIONED)["reboot_reasons"]) == ({}, [])


def test_an_unbootable_trial_returns_to_the_previous_generation_whole(partitioned):
    previous, fatal = store.booted_id(partitioned), {**LOW_NOISE, "thp": "never", "kernel_args": ["init=/none"]}
    partitioned.fatal_argument = "init=/none"
    try_out(partitioned, fatal)
    assert (store.booted_id(partitioned), not_passing(partitioned)) == (previous, {})
    assert partitioned.read(f"{THP}/enabled") == "[always] madvise never"
    assert f"did not come up, and the node returned to generation {previous}" in blockers_of_a_reboot(
        partitioned, fatal
    )
    assert not awaits_reboot(plan(partitioned, fatal), read_facts(partitioned))
    assert blockers_of_a_reboot(partitioned, fatal, retry_failed_trial=True) == ""
    assert blockers_of_a_reboot(partitioned, LOW_NOISE) == ""


def test_a_rejected_plan_gets_no_second_reboot(node):
    generation = try_out(node, AUDIT)
    lifecycle.reject(Changes(node), generation["id"], "no InfiniBand link")
    node.reboot()
    assert booted_arguments(node) == SITE_ARGUMENTS
    assert "has failed: no InfiniBand link" in blockers_of_a_reboot(node, AUDIT)


def test_rejecting_before_the_reboot_disarms(node):
    generation, _ = stage(node, AUDIT)
    lifecycle.arm(Changes(node), generation["id"])
    lifecycle.reject(Changes(node), generation["id"], "the reboot command failed")
    assert " ".join(node.grub.boot().arguments) == SITE_ARGUMENTS


@pytest.mark.parametrize(
    "call_off", [lambda node: stage(node, QUIET), lambda node: cli.main(["disable"], node)], ids=["stage", "disable"]
)
def test_a_trial_that_is_called_off_neither_boots_nor_counts_as_failed(node, call_off):
    lifecycle.arm(Changes(node), stage(node, AUDIT)[0]["id"])
    call_off(node)
    node.reboot()
    assert (booted_arguments(node), blockers_of_a_reboot(node, AUDIT)) == (SITE_ARGUMENTS, "")


@pytest.mark.parametrize(
    ("name", "cgroup", "reason"),
    [("solver", "/jobs.slice/job-1.scope", "Jobs run"), ("slurmd", "/system.slice/slurmd.service", "slurm runs")],
)
def test_a_node_that_got_busy_since_the_plan_is_not_armed(node, name, cgroup, reason):
    generation, _ = stage(node, AUDIT)
    node.systemd.spawn(name, cgroup)
    with pytest.raises(TuningError, match=reason):
        lifecycle.arm(Changes(node), generation["id"])
    assert node.grub.environment() == {}


def test_steps_out_of_order_are_refused(node):
    with pytest.raises(TuningError, match="is not staged"):
        lifecycle.arm(Changes(node), "abc")
    generation, _ = stage(node, AUDIT)
    with pytest.raises(TuningError, match="is not running"):
        lifecycle.promote(Changes(node), generation["id"])
    node.is_booted = False
    with pytest.raises(TuningError, match="cannot be rebooted"):
        lifecycle.arm(Changes(node), generation["id"])
    assert node.grub.environment() == {}


def test_a_trial_without_a_way_back_needs_consent(node):
    node.machine.write("proc/mounts", node.read("/proc/mounts").replace("/dev/sda1", "/dev/md0"))
    assert "could not return to the previous boot entry" in blockers_of_a_reboot(node, AUDIT)
    assert blockers_of_a_reboot(node, AUDIT, reboot_without_fallback=True) == ""


def test_only_a_plan_with_an_entry_needs_a_boot_loader(node):
    node.machine.remove("boot/grub")
    tune(node, {})
    assert not_passing(node) == {}
    assert "no grub.cfg" in plan(node, AUDIT)["blockers"][0]


def test_a_node_whose_entries_are_elsewhere_is_stopped_at_the_plan(node):
    node.grub.config.write_text(node.grub.config.read_text() + "blscfg\n")
    assert "/boot/loader/entries has no entry" in plan(node, AUDIT)["blockers"][0]


def test_a_new_generation_leaves_nothing_of_the_old(partitioned):
    old = store.booted_id(partitioned)
    new = tune(partitioned, LOW_NOISE)
    assert (store.generation_ids(partitioned), early_initrds(partitioned)) == ([new["id"]], [])
    assert old not in partitioned.grub.config.read_text()
    assert (len(partitioned.nodes), not_passing(partitioned)) == (2, {})


def test_going_back_to_base_restores_boot(node):
    node.grub.store("next_entry", None)
    before = snapshot(node, "/boot")
    tune(node, PARTITIONED)
    tune(node, {})
    assert (booted_arguments(node), not_passing(node)) == (SITE_ARGUMENTS, {})
    assert store.generation_ids(node) == ["base"]
    assert node.grub.environment() == {"next_entry": ""}
    node.grub.store("next_entry", None)
    assert snapshot(node, "/boot") == before


def test_the_untuned_entry_lifts_everything_for_one_boot(partitioned):
    partitioned.reboot(chosen="0")
    assert (len(partitioned.nodes), partitioned.cpus_of("systemd")) == (2, "0-7")
    assert not_passing(partitioned) == {"generation": "fail"}
    assert len(partitioned.grub.boot().initrds) == 2


def test_stale_tables_are_named_withdrawn_and_replaced(partitioned):
    partitioned.replace_hardware(node_gib=32)
    check = checks(partitioned)["virtual_numa.tables"]
    assert check.status == "fail"
    assert "stale SRAT: the RAM was 32" in check.found
    assert (initrds_with_tables(partitioned), partitioned.cpus_of("systemd")) == ([], "0-7")
    assert "stale" in plan(partitioned, PARTITIONED)["blockers"][0]
    partitioned.reboot()
    assert len(partitioned.nodes) == 2
    tune(partitioned, PARTITIONED)
    assert (len(partitioned.nodes), not_passing(partitioned)) == (4, {})


def test_staging_never_brings_back_withdrawn_tables_for_the_fallback(partitioned):
    partitioned.machine.write("sys/class/dmi/id/bios_version", "2.0")
    partitioned.reboot()
    partitioned.reboot()
    generation, _ = stage(partitioned, PARTITIONED)
    assert initrds_with_tables(partitioned) == [f"node-tuning-{generation['id']}.cpio"]
    partitioned.reboot()
    assert len(partitioned.nodes) == 2


def test_stale_tables_are_withdrawn_even_where_the_boot_path_is_unclear(partitioned):
    partitioned.grub.config.unlink()
    lifecycle.withdraw_tables(Changes(partitioned), store.running_generation(partitioned))
    assert initrds_with_tables(partitioned) == []


def test_an_untried_kernel_is_no_way_back(low_noise):
    low_noise.grub.config.write_text(low_noise.grub.config.read_text().replace(RELEASE, "6.13.0-new"))
    assert "the fallback too would start kernel 6.13.0-new" in blockers_of_a_reboot(low_noise, PARTITIONED)
    low_noise.reboot()
    assert blockers_of_a_reboot(low_noise, PARTITIONED) == ""


def test_the_sites_own_choice_for_the_next_boot_is_not_replaced(node):
    node.grub.store("next_entry", "firmware-update")
    assert "The site has chosen 'firmware-update'" in blockers_of_a_reboot(node, AUDIT)


def test_a_planned_panic_delay_holds_from_the_promotion(node):
    tune(node, only(kernel_args=["panic=60"]))
    assert (node.read("/proc/sys/kernel/panic"), not_passing(node)) == ("60", {})
