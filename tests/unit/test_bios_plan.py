"""When a BIOS change reboots, and attributes through /sys/class/firmware-attributes."""

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.drivers.bios import portable
from plugins.module_utils.operations import bios_change
from plugins.module_utils.operations.facts import read_facts
from plugins.module_utils.operations.pins import read_pins, request_for
from plugins.module_utils.operations.plan import make_plan
from plugins.module_utils.operations.verify import verify
from plugins.module_utils.planning.planner import awaits_reboot
from plugins.module_utils.policy.variables import resolve
from plugins.module_utils.state import bios_attempt, history, store
from plugins.module_utils.state.changes import Changes

from .el_node import FIRST, NEWER, install_kernel, running
from .fake_kernel import THP
from .node_steps import LOW_NOISE, PARTITIONED, blockers_of_a_reboot, not_passing, only, plan, stage, tune

ATTRIBUTES = "sys/class/firmware-attributes/dell-wmi-sysman/attributes"


def with_attributes(node):
    for name, values in {
        "LogicalProc": "Enabled;Disabled;",
        "ProcCStates": "Enabled;Disabled;",
        "WakeOnLan": "On;Off",
        "Odd": "On;Off;Disabled",
    }.items():
        node.machine.write(f"{ATTRIBUTES}/{name}/current_value", values.partition(";")[0])
        node.machine.write(f"{ATTRIBUTES}/{name}/possible_values", values)
    node.machine.write(f"{ATTRIBUTES}/pending_reboot", 0)
    return node


def bios(**attributes):
    return {"bios": {"attributes": attributes}, "reboot": True}


def begin(node, policy):
    bios_change.begin(Changes(node), plan(node, policy)["steps"]["bios"])
    node.machine.write(f"{ATTRIBUTES}/pending_reboot", 1)


def reboot(node):
    node.machine.write(f"{ATTRIBUTES}/pending_reboot", 0)
    node.reboot()


def test_a_written_value_counts_only_after_the_reboot(node):
    policy = only(**bios(WakeOnLan=False))
    stage(with_attributes(node), policy)
    assert (node.read(f"{ATTRIBUTES}/WakeOnLan/current_value"), not_passing(node)) == (
        "On",
        {"bios.attribute.WakeOnLan": "fail"},
    )
    begin(node, policy)
    assert plan(node, policy)["reboot_reasons"] == ["the BIOS has WakeOnLan=Off with Off pending, not Off"]
    reboot(node)
    stage(node, policy)
    assert (plan(node, policy)["reboot_reasons"], not_passing(node)) == ([], {})


def test_a_change_that_does_not_take_gets_no_second_reboot(node):
    policy = only(**bios(c_states=False))
    begin(with_attributes(node), policy)
    node.machine.write(f"{ATTRIBUTES}/ProcCStates/current_value", "Enabled")
    reboot(node)
    assert "has had its reboot, and the BIOS has ProcCStates=Enabled, not Disabled" in blockers_of_a_reboot(
        node, policy
    )
    assert blockers_of_a_reboot(node, policy, retry_failed_trial=True) == ""
    bios_attempt.forget(Changes(node))
    assert blockers_of_a_reboot(node, policy) == ""


@pytest.mark.parametrize(
    ("policy", "has_own_reboot"),
    [(LOW_NOISE, False), ({**LOW_NOISE, "gate": True}, True), (only(), True)],
    ids=["shared", "gated", "alone"],
)
def test_a_change_that_keeps_the_topology_shares_a_trials_reboot(node, policy, has_own_reboot):
    planned = plan(with_attributes(node), {**policy, **bios(c_states=False)})
    assert (planned["steps"]["bios"]["has_own_reboot"], planned["steps"]["bios"]["boots_untuned"]) == (
        has_own_reboot,
        False,
    )
    assert "no automatic fallback" in " ".join(planned["warnings"])


def test_a_topology_change_boots_without_the_tables_on_the_same_kernel_and_is_then_planned(el):
    earlier = {**PARTITIONED, "kernel": FIRST}
    tune(with_attributes(el), earlier)
    install_kernel(el, NEWER)
    # These CPUs do not exist yet.
    policy = {**earlier, **bios(smt=False), "housekeeping_cpus": "0-1,8-9"}
    planned = plan(el, policy)
    assert (planned["steps"]["bios"]["has_own_reboot"], planned["blockers"]) == (True, [])
    assert planned["generation"]["id"] == store.booted_id(el)
    begin(el, policy)
    reboot(el)
    assert (len(el.nodes), running(el), store.booted_id(el)) == (2, FIRST, "base")
    el.replace_hardware(cores=4)
    tune(el, policy)
    assert (len(el.nodes), el.cpus_of("systemd"), running(el), not_passing(el)) == (4, "0-1,8-9", FIRST, {})


def test_a_rollback_after_the_untuned_boot_of_a_topology_change_goes_to_the_policy_that_it_left(node):
    tune(with_attributes(node), PARTITIONED)
    history.settle(Changes(node), PARTITIONED)
    begin(node, {**LOW_NOISE, **bios(smt=False)})
    reboot(node)
    assert history.overview(node)["way_back"] == PARTITIONED
    tune(node, LOW_NOISE)
    history.settle(Changes(node), LOW_NOISE)
    node.reboot("0")
    assert history.overview(node)["way_back"] == PARTITIONED


def test_someone_elses_pending_change_stops_any_reboot(node):
    with_attributes(node).machine.write(f"{ATTRIBUTES}/pending_reboot", 1)
    assert "Someone else's BIOS change is pending" in blockers_of_a_reboot(node, {**LOW_NOISE, **bios(smt=True)})


def test_a_topology_change_keeps_the_reboot_that_a_rollout_allows_by_itself(node):
    with_attributes(node).systemd.spawn("solver", "/jobs.slice/job-1.scope")
    written = only(bios={"attributes": {"smt": False}})
    policy, facts = resolve(written), read_facts(node)
    facts["pins"] = read_pins(node, request_for(policy.values, facts, None))
    planned = make_plan(policy._replace(values={**policy.values, "reboot": True}), facts, None)
    assert "Jobs run" in " ".join(planned["blockers"])


def test_a_busy_node_is_left_alone(node):
    policy = only(**bios(smt=False))
    with_attributes(node).systemd.spawn("solver", "/jobs.slice/job-1.scope")
    assert "Jobs run" in blockers_of_a_reboot(node, policy)
    with pytest.raises(TuningError, match="Jobs run"):
        begin(node, policy)
    assert node.read(f"{ATTRIBUTES}/LogicalProc/current_value") == "Enabled"


def test_another_version_fails_or_runs_the_sites_command_once(node):
    assert (
        "the BIOS is 1.0, not 1.00. Nothing here flashes" in plan(node, only(bios={"version": "1.00"}))["blockers"][0]
    )
    policy = only(bios={"version": "0.9", "command": "site-flash", "attributes": {"NewName": 1}}, reboot=True)
    step = plan(node, policy)["steps"]["bios"]
    assert (step["command"], step["boots_untuned"], step["has_own_reboot"]) == ("site-flash", True, True)
    bios_change.begin(Changes(node), step)
    node.reboot()
    assert "has had its reboot, and the BIOS is 1.0, not 0.9" in blockers_of_a_reboot(node, policy)


def test_a_version_that_drifts_fails_verify(node):
    tune(node, only(bios={"version": "1.0"}))
    assert not_passing(node) == {}
    node.machine.write("sys/class/dmi/id/bios_version", "1.1")
    assert not_passing(node) == {"bios.version": "fail"}


def test_lenovos_saves_are_made_as_one(node):
    with_attributes(node).machine.write(f"{ATTRIBUTES}/save_settings", "single")
    changes = Changes(node)
    bios_change.begin(changes, plan(node, only(**bios(smt=False)))["steps"]["bios"])
    assert [entry["after"].strip() for entry in changes.log[-4:]] == ["bulk", "Disabled", "save", "single"]


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ({"Odd": False}, "false could be Disabled or Off; quote"),
        ({"WakeOnLAM": True}, "the nearest is WakeOnLan"),
        ({"sub_numa": 2}, "no attribute that is known to mean"),
    ],
)
def test_what_cannot_be_mapped_is_refused(node, attributes, reason):
    with pytest.raises(TuningError, match=reason):
        plan(with_attributes(node), only(**bios(**attributes)))


def test_a_node_with_neither_way_says_so(node):
    with pytest.raises(TuningError, match="set node_tuning_bmc_url"):
        plan(node, only(**bios(smt=False)))


@pytest.mark.parametrize("change_of", [{"smt": False}, {"c_states": False}])
def test_the_bioss_own_reboot_tries_no_other_kernel(el, change_of):
    install_kernel(with_attributes(el), NEWER)
    begin(el, only(**bios(**change_of)))
    reboot(el)
    assert running(el) == FIRST


def test_no_policy_brings_the_tables_back_before_the_topology_has_changed(partitioned):
    begin(with_attributes(partitioned), {**PARTITIONED, **bios(smt=False)})
    for areas in (None, ["kernel_args"]):
        assert "awaits the next boot" in plan(partitioned, PARTITIONED, areas)["blockers"][0]
    assert plan(partitioned, {**PARTITIONED, **bios(smt=False)})["blockers"] == []


def test_the_role_alone_does_not_take_the_tuning_off(partitioned):
    planned = plan(with_attributes(partitioned), {**PARTITIONED, **bios(smt=False)}, ["bios"])
    assert "Run tune-worker.yml" in planned["blockers"][0]


def test_a_scheduler_that_would_start_between_the_reboots_is_named(node):
    with_attributes(node).machine.write("etc/systemd/system/multi-user.target.wants/slurmd.service", "")
    assert "slurm would start again" in blockers_of_a_reboot(node, only(**bios(smt=False)))
    assert blockers_of_a_reboot(node, only(**bios(c_states=False))) == ""


def test_a_pending_bios_change_excuses_no_other_check(node):
    policy = only(thp="never", **bios(c_states=False))
    generation, _ = stage(with_attributes(node), policy)
    node.write_knob(f"{THP}/enabled", "always")
    assert not awaits_reboot(plan(node, policy), read_facts(node))
    found = {check.id: check.status for check in verify(node, generation, awaits_bios=True)}
    assert (found["bios.attribute.ProcCStates"], found["thp.enabled"]) == ("pending_reboot", "fail")


def test_supermicros_number_is_no_part_of_a_name():
    assert [portable.may_change_topology(name) for name in ("SNC_3C6F", "CPUC6Report_3D22")] == [True, False]
