"""Rollouts of several fake nodes through the real steps: no drain, reservations, cron, orders and the status."""

import json
import time
from unittest import mock

import pytest
from ansible.errors import AnsibleConnectionFailure

from plugins.module_utils.common import TuningError
from plugins.module_utils.drivers.schedulers.scheduler import NoAnswer
from plugins.module_utils.drivers.schedulers.slurm import Slurm
from plugins.plugin_utils import documents
from plugins.plugin_utils.rollout import control, identity, node_change, status, turn
from plugins.plugin_utils.rollout.directory import Directory
from plugins.plugin_utils.rollout.times import Calendar
from tests.unit.conftest import prepared_node
from tests.unit.fake_kernel import FakeKernel
from tests.unit.fake_schedulers import FakeSlurm
from tests.unit.job_hooks import start_job
from tests.unit.node_steps import only
from tests.unit.scheduled import SCHEDULED

from .simulated_rollout import Connection, Killed, Rollout, an_ended_controller

__all__ = ["prepared_node"]
DIRTY, LIMIT, OVERCOMMIT, PRESSURE = "vm.dirty_ratio", "fs.file-max", "vm.overcommit_memory", "vm.vfs_cache_pressure"
REBOOT, SYSCTL = only(kernel_args=["audit=0"]), only(sysctl={DIRTY: 13})


@pytest.fixture
def nodes(tmp_path, prepared_node, monkeypatch):
    """n1 is idle, and n2 and n3 have a job with an hour left. Each has a Slurm of its own."""
    monkeypatch.setattr(node_change, "_FIRST_PAUSE_S", 0.01)
    nodes = {host: FakeKernel(tmp_path / host) for host in ("n1", "n2", "n3")}
    for host, node in nodes.items():
        for name, value in ((DIRTY, 20), (LIMIT, 1000), (OVERCOMMIT, 0), (PRESSURE, 100)):
            node.machine.write(f"proc/sys/{name.replace('.', '/')}", value)
        slurm = FakeSlurm(node)
        slurm.agree()
        slurm.config["ClusterName"], slurm.time_left = host, "1:00:00"
        if host != "n1":
            slurm.start_job()
    return nodes


@pytest.fixture
def roll(tmp_path, nodes):
    def run(policy, hosts=(), at_stage=None, is_rollback=False, **variables):
        run.last = Rollout(tmp_path, nodes, {"max_out": 2, **policy, **variables}, is_rollback, at_stage)
        return list(run.last.run(hosts).values())

    return run


def closed(nodes):
    return [host for host, node in nodes.items() if node.scheduler.is_closed]


def ever_drained(nodes):
    return [host for host, node in nodes.items() if any("State=DRAIN" in command for command in node.commands)]


def ending_jobs(node, stage):
    if stage == "waited" and (node.scheduler.is_closed or node.scheduler.reservations):
        node.scheduler.end_jobs()


def failing(node, stage):
    if stage == "promoted":
        raise TuningError("no Lustre")


def test_after_the_canary_a_sysctl_reaches_busy_nodes_with_no_drain(nodes, roll):
    assert (roll(SYSCTL), ever_drained(nodes)) == (["done"] * 3, ["n1"])
    assert [node.read("/proc/sys/vm/dirty_ratio") for node in nodes.values()] == ["13"] * 3
    assert all(nodes["n2"].exists(f"/proc/{pid}") for pid in nodes["n2"].scheduler.jobs)
    assert (roll(SYSCTL, is_rollback=True, at_stage=ending_jobs), closed(nodes)) == (["done"] * 3, [])


def test_presets_alone_need_no_drain_and_no_job_loses_its_own(nodes, roll):
    for host in ("n2", "n3"):
        nodes[host].scheduler.end_jobs()
    roll(SYSCTL)
    for node in nodes.values():
        node.commands.clear()
    offering = {**SYSCTL, "presets": {"small": {"dirty_ratio": 5}}}
    assert roll(offering) == ["done"] * 3
    start_job(nodes["n2"], OVERSUBSCRIBE="NO")
    assert roll(offering) == ["complies"] * 3
    assert (roll({**SYSCTL, "presets": {"other": {"thp": "never"}}}), ever_drained(nodes)) == (["done"] * 3, [])
    assert roll(SYSCTL, one_pass=True) == ["done", "draining", "done"]
    assert nodes["n2"].read("/proc/sys/vm/dirty_ratio") == "5"


@pytest.mark.parametrize(
    ("variables", "is_safe"),
    [
        ({"sysctl": {LIMIT: 2000}}, True),
        ({"sysctl": {LIMIT: ">2000"}}, True),
        ({"sysctl": {LIMIT: 500}}, False),
        ({"sysctl": {OVERCOMMIT: 2}}, False),
        ({"sysctl": {OVERCOMMIT: 0, DIRTY: 5}}, True),
        ({"sysctl": {OVERCOMMIT: 1}, "safe_under_jobs": "vm.overcommit_*"}, True),
        ({"sysctl": {DIRTY: 5}, "always_drain": True}, False),
        ({"sysctl": {PRESSURE: 50}}, True),
        ({"sysctl": {PRESSURE: 0}}, False),
        ({"swappiness": 10}, True),
        ({"swappiness": 0}, False),
        ({"thp": "never"}, False),
        ({"swappiness": 10, "job_swap": False}, False),
        ({"hugepages": [{"size": "2M", "count": 16}]}, False),
        ({"kernel_args": ["audit=0"]}, False),
    ],
)
def test_only_what_cannot_harm_a_job_goes_without_a_drain(tmp_path, nodes, variables, is_safe):
    text = Rollout(tmp_path, {"n2": nodes["n2"]}, only(**variables)).survey()
    assert ("needs work: 1" in text, "harmless to jobs" in text) == (True, is_safe)


def test_a_limit_that_returns_to_its_lower_original_needs_a_drain(tmp_path, nodes, roll):
    roll(only(sysctl={LIMIT: 2000, DIRTY: 5}))
    for later in ({DIRTY: 5}, {DIRTY: 5, LIMIT: ">1500"}):
        assert "harmless to jobs" not in Rollout(tmp_path, nodes, only(sysctl=later)).survey()


def test_a_row_of_limits_that_is_shortened_needs_a_drain_since_its_rest_falls_back(tmp_path, nodes, roll):
    for node in nodes.values():
        node.machine.write("proc/sys/kernel/sem", "250 32000 32 128")
    assert (roll(only(sysctl={"kernel.sem": "500 64000 100 4096"})), ever_drained(nodes)) == (["done"] * 3, ["n1"])
    assert roll(only(sysctl={"kernel.sem": "500 64000"}), one_pass=True) == ["done", "draining", "draining"]


def test_power_saving_blocks_a_rollout_and_no_rollback(nodes, roll):
    roll(SYSCTL, ["n1"])
    nodes["n1"].scheduler.config.update(SuspendProgram="/usr/sbin/off", SuspendTime="600 sec")
    assert (roll(REBOOT, ["n1"]), roll(REBOOT, ["n1"], is_rollback=True)) == (["blocked"], ["done"])


def test_a_change_under_jobs_that_fails_is_taken_back_and_stops_it(nodes, roll):
    at_n2 = lambda node, stage: failing(node, stage) if node is nodes["n2"] else None  # noqa: E731
    assert roll(SYSCTL, at_stage=at_n2, max_out=1) == ["done", "rolled back", "not reached"]
    assert (nodes["n2"].read("/proc/sys/vm/dirty_ratio"), ever_drained(nodes)) == ("20", ["n1"])


def test_a_reservation_begins_when_the_last_job_must_end_and_becomes_a_drain(nodes, roll):
    assert roll(REBOOT, drain_method="reservation", one_pass=True) == ["done", "reserved", "reserved"]
    (reservation,) = nodes["n2"].scheduler.reservations.values()
    assert (int(reservation["StartTime"].removeprefix("now+")), closed(nodes)) == (pytest.approx(3600, abs=30), [])
    assert roll(REBOOT, drain_method="reservation", at_stage=ending_jobs) == ["complies", "done", "done"]
    assert (nodes["n2"].scheduler.reservations, len(nodes["n2"].boots), closed(nodes)) == ({}, 2, [])


def test_a_job_without_a_limit_is_drained_for(nodes, roll):
    nodes["n2"].scheduler.time_left = "UNLIMITED"
    assert roll(REBOOT, drain_method="reservation", one_pass=True) == ["done", "draining", "reserved"]


def test_under_cron_a_failure_stands_and_a_person_may_try_again(nodes, roll):
    policy = only(thp="never")
    stopped = ["rolled back", "not reached", "not reached"]
    assert [roll(policy, at_stage=at_stage, one_pass=True) for at_stage in (failing, None)] == [stopped] * 2
    assert roll(policy, one_pass=True, retry_failed_trial=True) == ["done", "draining", "draining"]


def test_another_policy_needs_another_canary_though_its_nodes_are_closed_already(nodes, roll):
    assert roll(only(thp="never"), one_pass=True) == ["done", "draining", "draining"]
    for host in ("n2", "n3"):
        nodes[host].scheduler.end_jobs()
    assert roll(only(thp="madvise"), at_stage=failing) == ["not reached", "rolled back", "not reached"]
    assert closed(nodes) == []


def test_g3_a_closed_node_that_has_become_blocked_still_counts(nodes, roll):
    assert roll(SCHEDULED, max_out=1, one_pass=True) == ["done", "draining", "not reached"]
    nodes["n2"].scheduler.fields["MemSpecLimit"] = 0
    assert (roll(SCHEDULED, max_out=1), closed(nodes)) == (["complies", "blocked", "not reached"], ["n2"])


def test_a_scheduler_that_is_silent_for_a_while_ends_no_wait_and_one_for_long_gives_up_no_drain(
    nodes, roll, monkeypatch
):
    roll(REBOOT, one_pass=True)
    waits = []

    def falter(node, stage):
        if stage == "waited" and node is nodes["n2"]:
            waits.append(stage)
            node.scheduler.answers = not 3 < len(waits) < 30
            node.scheduler.end_jobs() if len(waits) == 30 else None

    assert roll(REBOOT, ["n2"], falter) == ["done"]
    assert "state is unknown" in " ".join(roll.last.shown)
    monkeypatch.setattr(turn, "_PATIENCE_S", 0)
    nodes["n3"].scheduler.answers = False
    assert (roll(REBOOT), closed(nodes)) == (["complies", "complies", "scheduler silent"], ["n3"])


def test_a_node_that_crashes_while_it_drains_is_no_failure_of_the_change(nodes, roll, monkeypatch):
    monkeypatch.setattr(turn, "_PATIENCE_S", 0)

    def crash(node, stage):
        node.is_off = getattr(node, "is_off", False) or (stage == "drained" and node is nodes["n2"])
        ending_jobs(node, stage)

    assert roll(REBOOT, at_stage=crash) == ["done", "already down", "done"]
    assert (roll.last.book.load()["n2"]["is_out"], roll.last.ended["faults"]) == (True, {})


def test_a_window_that_closes_before_the_reboot_leaves_the_node_drained_for_the_next(nodes, roll, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(node_change, "Calendar", lambda windows: Calendar(["2020-01-01"]))
        roll(REBOOT, ["n1"], one_pass=True)
    assert (roll.last.detail(), len(nodes["n1"].boots)) == ("its window closed before the reboot", 1)
    assert (nodes["n1"].grub.boot(), roll(REBOOT, ["n1"])) == (nodes["n1"].boots[0], ["done"])


def test_g6_an_advisory_failure_rejects_nothing_and_is_not_drained_for_again(nodes, roll):
    def spoil(node, stage):
        if stage == "promoted":
            node.machine.write("proc/sys/vm/dirty_ratio", 20)

    assert (roll(SYSCTL, ["n1"], spoil), "Advisory: The value of vm.dirty_ratio" in roll.last.detail()) == (
        ["done"],
        True,
    )
    assert roll(SYSCTL, ["n1"]) == ["complies"]


def test_a_tuned_node_has_the_feature_also_after_slurm_has_forgotten_it_until_a_rollback(nodes, roll):
    fields = nodes["n1"].scheduler.fields
    fields.update(AvailableFeatures="ib,knl", ActiveFeatures="ib")
    for _ in range(2):
        roll(SYSCTL, ["n1"], slurm_feature="tuned")
        assert (fields["AvailableFeatures"], fields["ActiveFeatures"]) == ("ib,knl,tuned", "ib,tuned")
        fields.update(AvailableFeatures="ib,knl", ActiveFeatures="ib")
    roll(SYSCTL, ["n1"], slurm_feature="tuned")
    roll(SYSCTL, ["n1"], is_rollback=True, slurm_feature="tuned")
    assert (fields["AvailableFeatures"], fields["ActiveFeatures"]) == ("ib,knl", "ib")


def test_a_stop_holds_its_own_rollout_but_no_rollback_and_a_pause_holds_both(tmp_path, nodes, roll):
    directory = Directory(str(tmp_path))
    roll(REBOOT, one_pass=True)
    control.give_order(directory, "stop", "wrong week")
    assert (roll(REBOOT), closed(nodes)) == (["complies", "not reached", "not reached"], [])
    assert ("wrong week" in roll.last.ended["text"], roll.last.ended["faults"]) == (True, {})
    assert roll(REBOOT, is_rollback=True) == ["done", "complies", "complies"]
    control.give_order(directory, "pause", "")
    assert (roll(SYSCTL, one_pass=True), "It is paused" in roll.last.ended["text"]) == (["not reached"] * 3, True)
    control.give_order(directory, "resume", "")
    assert roll(SYSCTL) == ["done"] * 3


def test_a_stop_does_not_open_a_node_that_has_come_to_fail_a_blocking_check(tmp_path, nodes, roll):
    roll(only(swappiness=10))
    roll(only(swappiness=10, thp="never"), one_pass=True)
    nodes["n2"].machine.write("proc/sys/vm/swappiness", 60)
    control.give_order(Directory(str(tmp_path)), "stop", "")
    roll(only(swappiness=10, thp="never"))
    assert (closed(nodes), nodes["n2"].scheduler.reason) == (["n2"], "node-tuning: it fails a blocking check")


def test_the_status_has_counts_reasons_ages_and_an_end_and_writes_nothing(tmp_path, nodes, roll, monkeypatch):
    roll(REBOOT, max_out=1, one_pass=True)
    before = {path: path.stat().st_mtime_ns for path in (tmp_path / "rollout").rglob("*")}
    monkeypatch.setattr(time, "time", lambda later=time.time() + 600: later)  # noqa: B008
    found = status.read_status(Directory(str(tmp_path)))
    assert found["counts"] == {"draining": 1, "not reached": 1, "done": 1}
    assert (found["ends_at"] - time.time(), found["samples"][-1][1:]) == (pytest.approx(6600, abs=60), [1, 0, 0, 1, 1])
    assert "\n  n2  draining  for 10 minutes  its jobs end by 20" in status.in_words(found)
    assert {path: path.stat().st_mtime_ns for path in (tmp_path / "rollout").rglob("*")} == before


def test_a_node_that_passed_another_change_and_is_down_now_is_no_canary_for_this_one(nodes, roll):
    roll(SYSCTL)
    nodes["n1"].is_off = True
    assert roll(only(sysctl={DIRTY: 14}), one_pass=True) == ["already down", "draining", "not reached"]


@pytest.mark.parametrize(
    "mishap",
    [{"is_closed": True, "reason": "a look at it"}, {"answers": False}, {"is_off": True}],
    ids=["drained", "silent", "unreachable"],
)
def test_under_cron_a_canarys_failure_outlasts_whatever_befalls_the_node(nodes, roll, monkeypatch, mishap):
    policy = only(thp="never", one_pass=True)
    roll(policy, at_stage=failing)
    with monkeypatch.context() as patch:
        for name, value in mishap.items():
            patch.setattr(nodes["n1"] if name == "is_off" else nodes["n1"].scheduler, name, value, raising=False)
        roll(policy)
        assert ("the canary n1 failed: no Lustre" in roll.last.ended["text"], [*roll.last.ended["faults"]]) == (
            True,
            ["n1"],
        )
    assert (roll(policy), ever_drained(nodes)) == (["rolled back", "not reached", "not reached"], ["n1"])


def test_a_node_whose_change_can_never_begin_does_not_keep_the_run_for_ever(nodes, roll, monkeypatch):
    def break_the_offer(node, stage):
        monkeypatch.setattr(Slurm, "read_offer", mock.Mock(side_effect=NoAnswer("no configuration")))
        monkeypatch.setattr(turn, "_PATIENCE_S", 0 if stage == "waited" else 600)

    assert roll(REBOOT, ["n1"], break_the_offer) == ["scheduler silent"]


def test_one_failed_look_ends_no_wait_and_a_drain_that_gets_no_answer_is_retried_after_a_pause(
    nodes, roll, monkeypatch
):
    call, faults = Connection.call, {"look": 1, "drain": 2}

    def faltering(connection, module, arguments, *more):
        step = arguments["request"]["steps"][0] if module == "node_turn" and arguments["request"]["steps"] else None
        if faults.get(step):
            faults[step] -= 1
            raise TuningError("MODULE FAILURE") if step == "look" else AnsibleConnectionFailure("timed out")
        tries.extend([roll.last.waited_s] * (step == "drain"))
        return call(connection, module, arguments, *more)

    tries = []
    monkeypatch.setattr(Connection, "call", faltering)
    assert (roll(REBOOT, ["n2"], ending_jobs), faults, tries[0] >= 120) == (["done"], {"look": 0, "drain": 0}, True)


def test_a_stop_ends_our_reservation_on_a_node_that_someone_has_drained_since(tmp_path, nodes, roll):
    roll(REBOOT, drain_method="reservation", one_pass=True)
    vars(nodes["n2"].scheduler).update(is_closed=True, reason="bad DIMM")
    control.give_order(Directory(str(tmp_path)), "stop", "")
    assert roll(REBOOT, one_pass=True) == ["complies", "already down", "not reached"]
    assert (nodes["n2"].scheduler.reservations, nodes["n2"].scheduler.reason) == ({}, "bad DIMM")


def test_a_node_that_release_0_1_0_left_draining_counts_outside_the_limit(tmp_path, nodes, roll):
    documents.write(tmp_path / "rollout/unfinished/n3.json", {"state": "draining", "hardware": "a class"})
    assert (roll(REBOOT, ["n1"], max_out=1), roll(REBOOT, ["n1"])) == (["not reached"], ["done"])


def test_a_node_that_release_0_1_0_lost_still_stops_the_next_run(tmp_path, nodes, roll):
    documents.write(tmp_path / "rollout/unfinished/n1.json", {"state": "lost", "hardware": "a class"})
    nodes["n1"].is_off = True
    assert [roll(REBOOT) for _ in range(2)] == [["lost", "not reached", "not reached"]] * 2
    assert json.loads((tmp_path / "rollout/summary.json").read_text())["nodes"]["n1"]["is_out"]


@pytest.mark.parametrize("is_done", [False, True], ids=["before", "after"])
def test_a_kill_around_each_call_on_a_node_in_turn_exceeds_no_cap_and_loses_nothing(nodes, roll, monkeypatch, is_done):
    """Each run is killed one call later than the last, until one finishes."""
    call, allowed = Connection.call, 0

    def mortal(connection, module, *more):
        nonlocal left
        left -= module == "node_turn"
        result = call(connection, module, *more) if left >= 0 or is_done else None
        out = [node for node in nodes.values() if node.scheduler.is_closed or node.scheduler.reservations]
        assert len(out) <= 1
        if left < 0:
            raise Killed
        return result

    monkeypatch.setattr(Connection, "call", mortal)
    while True:
        left, allowed = allowed, allowed + 1
        monkeypatch.setattr(identity, "own", lambda owner=an_ended_controller(): owner)  # noqa: B008
        try:
            roll(REBOOT, at_stage=ending_jobs, max_out=1, drain_method="reservation")
            break
        except Killed:
            assert allowed < 30
    assert ([len(node.boots) for node in nodes.values()], closed(nodes), allowed > 5) == ([2, 2, 2], [], True)
