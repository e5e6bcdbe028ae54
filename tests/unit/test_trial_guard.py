"""What brings a hung trial back, and that none of it outlasts the trial."""

import os
import signal
import time

import pytest

from plugins.module_utils.host.tree import Output
from plugins.module_utils.operations import cli, lifecycle
from plugins.module_utils.operations.facts import read_facts
from plugins.module_utils.state import trial
from plugins.module_utils.state.changes import Changes

from .node_steps import DEADLINE_S, blockers_of_a_reboot, booted_arguments, only, plan, stage, try_out, tune

AUDIT = only(kernel_args=["audit=0"])
REBOOT = "systemctl --force reboot"


def panics(node):
    return [node.read(path) for path in trial.LOCKUP_PANICS.values()]


def add_watchdog(node, name="watchdog0", **attributes):
    usable = {"nowayout": 0, "state": "inactive", "identity": "TCO", "timeout": 30}
    for attribute, value in {**usable, **attributes}.items():
        node.machine.write(f"sys/class/watchdog/{name}/{attribute}", value)
    device = node.machine.root / "dev" / name
    device.parent.mkdir(exist_ok=True)
    device.touch()
    return device


@pytest.fixture
def guard(node, monkeypatch):
    """Runs the guard of a trial for 20 simulated seconds, with an event after its first pause."""
    clock, handlers = [0], {}
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(signal, "signal", handlers.__setitem__)
    try_out(node, AUDIT)

    def run(state="starting", event=None, refuses=()):
        def pause(seconds):
            if event and not clock[0]:
                event(handlers)
            clock[0] += seconds

        monkeypatch.setattr(time, "sleep", pause)
        node.programs["systemctl"] = lambda node, argv, stdin: Output(int(" ".join(argv) in refuses), state)
        return cli.main(["guard-trial", "--deadline", "20"], node)

    return run


def test_only_the_trial_boot_is_guarded(node):
    generation = try_out(node, AUDIT)
    assert booted_arguments(node).endswith(" ".join(trial.GUARD_ARGUMENTS))
    assert f"guard-trial --deadline {DEADLINE_S}" in node.read(trial.GUARD_FILE)
    assert (panics(node), plan(node, AUDIT)["reboot_reasons"]) == (["1", "1"], [])
    node.reboot(chosen=f"node-tuning-{generation['id']}")
    assert booted_arguments(node).endswith(generation["id"])


@pytest.mark.parametrize(
    "end",
    [
        lambda node, name: lifecycle.promote(Changes(node), name),
        lambda node, name: lifecycle.reject(Changes(node), name, "too slow"),
        lambda node, name: cli.main(["disable"], node),
    ],
    ids=["promoted", "rejected", "disabled"],
)
def test_nothing_of_the_guard_outlasts_the_trial(node, end):
    generation = try_out(node, AUDIT)
    node.systemd.pids[trial.GUARD_UNIT] = node.systemd.spawn("node-tuning", f"/system.slice/{trial.GUARD_UNIT}")
    end(node, generation["id"])
    assert f"systemctl stop {trial.GUARD_UNIT}" in node.commands
    assert (panics(node), node.exists(trial.GUARD_FILE)) == (["0", "0"], False)
    node.reboot()
    assert not set(node.boots[-1].arguments) & set(trial.GUARD_ARGUMENTS)


def test_a_verdict_takes_the_guard_out_of_the_menu(node):
    lifecycle.reject(Changes(node), try_out(node, AUDIT)["id"], "too slow")
    assert trial.GUARD_UNIT not in node.grub.config.read_text()
    tune(node, only(kernel_args=["audit=1"]))
    assert trial.GUARD_UNIT not in node.grub.config.read_text()


@pytest.mark.parametrize(
    "policy",
    [
        only(kernel_args=["softlockup_panic=0", "nmi_watchdog=0", "systemd.wants=site.service"]),
        dict(AUDIT, sysctl={"kernel.softlockup_panic": 0, "kernel.hardlockup_panic": 0}),
    ],
    ids=["arguments", "sysctls"],
)
def test_what_the_policy_says_of_lockups_stands(node, policy):
    try_out(node, policy)
    assert set(node.boots[-1].arguments) & set(trial.GUARD_ARGUMENTS) == {trial.GUARD_ARGUMENT}
    assert plan(node, policy)["reboot_reasons"] == []


def test_a_site_whose_lockups_panic_anyway_keeps_that(node):
    path = trial.LOCKUP_PANICS["softlockup_panic=1"]
    node.machine.write(path, 1)
    generation = try_out(node, AUDIT)
    node.machine.write(path, 1)
    lifecycle.promote(Changes(node), generation["id"])
    assert panics(node) == ["1", "0"]


def test_a_stalled_boot_is_rebooted_with_the_watchdog_left_on(node, guard):
    device = add_watchdog(node)
    guard()
    assert (node.commands[-1], device.read_text()) == (REBOOT, "...")


def test_a_systemd_that_does_not_answer_is_passed_over(node, guard):
    guard(state="", refuses=[REBOOT])
    assert node.commands[-1] == "systemctl --force --force reboot"


@pytest.mark.parametrize(
    ("state", "event"),
    [
        ("degraded", None),
        ("starting", lambda node: node.machine.write("run/node-tuning-trial/reached", "")),
        ("starting", lambda node: node.systemd.spawn("solver", "/jobs.slice/job-1.scope")),
    ],
    ids=["the boot has ended", "the playbook has logged in", "a job runs"],
)
def test_the_deadline_only_ends_the_guard_of_a_node_that_is_up(node, guard, state, event):
    device = add_watchdog(node)
    guard(state, event and (lambda handlers: event(node)))
    assert REBOOT not in node.commands
    assert (device.read_text(), panics(node)) == ("...V", ["0", "0"])


def test_stopping_the_guard_stops_the_watchdog(node, guard):
    device = add_watchdog(node)
    with pytest.raises(SystemExit):
        guard(event=lambda handlers: handlers[signal.SIGTERM](signal.SIGTERM, None))
    assert device.read_text() == "V"


def test_a_watchdog_whose_driver_loads_late_is_used(node, guard):
    guard("running", lambda handlers: add_watchdog(node))
    assert node.read("/dev/watchdog0") == "..V"


@pytest.mark.parametrize("unfit", [{"nowayout": 1}, {"state": "active"}, {"identity": "iamt_wdt"}, {"timeout": 4}])
def test_a_watchdog_that_is_unfit_is_left_for_the_next(node, guard, unfit):
    first, second = add_watchdog(node, **unfit), add_watchdog(node, "watchdog1")
    guard("running")
    assert (first.read_text(), second.read_text()) == ("", "...V")


def test_the_watchdog_of_a_site_that_feeds_it_is_left_alone(node, guard):
    device = add_watchdog(node)
    node.systemd.enable("sbd.service", "sbd")
    guard("running")
    assert os.path.getsize(str(device)) == 0


def test_the_guard_refuses_any_other_boot(node, capsys):
    assert cli.main(["guard-trial", "--deadline", "0"], node) == cli.EXIT_ERROR
    assert "not a trial boot" in capsys.readouterr().err
    assert REBOOT not in node.commands


def test_a_trial_that_the_loader_ignored_is_told_from_one_that_failed(node):
    generation, _ = stage(node, AUDIT)
    lifecycle.arm(Changes(node), generation["id"], DEADLINE_S)
    node.reboot(chosen="0")
    assert "did not take place: the boot loader never started it" in blockers_of_a_reboot(node, AUDIT)
    lifecycle.reject(Changes(node), generation["id"], "as the playbook found")
    assert "did not take place: as the playbook found" in blockers_of_a_reboot(node, AUDIT)
    assert not read_facts(node)["state"]["failed_trial"]["may_be_power_cut"]
    node.fatal_argument = "audit=0"
    try_out(node, AUDIT)
    assert "has failed: it did not come up" in blockers_of_a_reboot(node, AUDIT)


def test_a_trial_that_hangs_after_our_units_have_run_has_failed(node):
    for may_be_power_cut in (True, False):
        try_out(node, AUDIT)
        node.reboot(is_orderly=False)
        assert "hung or crashed, and the node returned to generation base" in blockers_of_a_reboot(node, AUDIT)
        assert read_facts(node)["state"]["failed_trial"]["may_be_power_cut"] == may_be_power_cut


@pytest.mark.parametrize(("state", "has_failed"), [("starting", True), ("running", False)])
def test_only_a_reboot_at_the_deadline_counts_against_the_trial(node, guard, state, has_failed):
    programs = dict(node.programs)
    guard(state)
    node.programs = programs
    node.reboot(is_orderly=False)
    assert bool(blockers_of_a_reboot(node, AUDIT)) == has_failed
