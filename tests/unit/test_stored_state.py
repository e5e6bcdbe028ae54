"""Where a rollback goes, what the rescue entry starts, and what a damaged file costs."""

from typing import Dict, List, Optional

import pytest

from plugins.module_utils.areas.registry import NAMES
from plugins.module_utils.common import Record, TuningError
from plugins.module_utils.operations import cli, lifecycle, verify
from plugins.module_utils.operations.apply import update_areas
from plugins.module_utils.operations.dry_run import survey
from plugins.module_utils.operations.facts import read_facts
from plugins.module_utils.settings import checks
from plugins.module_utils.settings.claims import Claims
from plugins.module_utils.state import changes, files, history, store
from plugins.module_utils.state.changes import Changes
from plugins.module_utils.values.records import fits

from .checkpoint import snapshot
from .fake_schedulers import FakeCondor, FakeSlurm
from .node_steps import LOW_NOISE, not_passing, only, plan, stage, try_out, tune
from .scheduled import partition_under

THROUGHPUT = {"profile": "throughput", "scheduler": "none"}
SWAPPINESS = "/proc/sys/vm/swappiness"
UNTUNED_ENTRY = "0"
DAMAGE = ["", '{"format": 1, "cur', "[]", '{"format": 1}', '{"format": 99}', "[" * 100000]
STATE_FILES = [each.path for each in (*history.FILES, *files.ALL) if each not in (files.IMAGE, files.IMAGE_BOOT)]


def settle(node, policy):
    tune(node, policy)
    history.settle(Changes(node), policy)


def rollback_target(node):
    return read_facts(node)["state"]["history"]["way_back"]


@pytest.mark.parametrize("policies", [(THROUGHPUT, LOW_NOISE), (LOW_NOISE, THROUGHPUT)])
def test_a_rollback_after_disable_goes_to_the_policy_before(node, policies):
    for policy in policies:
        settle(node, policy)
    assert cli.main(["disable"], node) == 0
    assert rollback_target(node) == policies[0]
    node.reboot()
    assert rollback_target(node) == policies[0]


def test_so_does_one_from_the_rescue_entry(node):
    settle(node, THROUGHPUT)
    settle(node, LOW_NOISE)
    node.reboot(UNTUNED_ENTRY)
    assert rollback_target(node) == THROUGHPUT


@pytest.mark.parametrize("unfinished", [only(), {**THROUGHPUT, "thp": "never"}])
def test_a_rollback_after_a_run_that_did_not_finish_goes_to_the_last_one_that_did(node, unfinished):
    settle(node, only(swappiness=5))
    settle(node, THROUGHPUT)
    stage(node, unfinished)
    assert rollback_target(node) == THROUGHPUT


def _reject_its_trial(node):
    lifecycle.reject(Changes(node), try_out(node, THROUGHPUT)["id"], "no Lustre")


def _lose_its_trial(node):
    lifecycle.arm(Changes(node), stage(node, THROUGHPUT)[0]["id"])
    node.reboot(f"node-tuning-{lifecycle.default_id(node)}")


@pytest.mark.parametrize(
    "leave",
    [lambda node: stage(node, THROUGHPUT), lambda node: try_out(node, THROUGHPUT), _reject_its_trial, _lose_its_trial],
)
def test_the_rescue_entry_stays_untuned_beside_a_policy_that_has_not_become_the_default(low_noise, leave):
    leave(low_noise)
    low_noise.reboot(UNTUNED_ENTRY)
    assert (low_noise.read(SWAPPINESS), low_noise.names("/run/sysctl.d")) == ("60", [])
    low_noise.reboot()
    assert not_passing(low_noise) == {}


def test_what_a_playbook_has_applied_in_a_rescue_boot_survives_apply(low_noise):
    low_noise.reboot(UNTUNED_ENTRY)
    stage(low_noise, THROUGHPUT)
    assert cli.main(["apply"], low_noise) == 0
    assert low_noise.read(SWAPPINESS) == "1"


def test_the_trial_of_such_a_policy_gets_it_and_so_does_each_boot_after_its_promotion(low_noise):
    generation = try_out(low_noise, THROUGHPUT)
    assert low_noise.read(SWAPPINESS) == "1"
    lifecycle.promote(Changes(low_noise), generation["id"])
    low_noise.reboot()
    assert (low_noise.read(SWAPPINESS), not_passing(low_noise)) == ("1", {})


@pytest.mark.parametrize("order", [("one", "other"), ("other", "one")])
@pytest.mark.parametrize("value", ["1", "2"])
def test_a_setting_that_moves_to_another_area_keeps_its_original(node, order, value):
    def run(area, wanted):
        claims = Claims(Changes(node), area)
        claims.set_knobs(wanted)
        claims.finish()

    run("one", {SWAPPINESS: "1"})
    for area in order:
        run(area, {SWAPPINESS: value} if area == "other" else {})
    assert (node.read(SWAPPINESS), Claims(Changes(node), "third").original(SWAPPINESS)) == (value, "60")
    run("other", {})
    assert node.read(SWAPPINESS) == "60"


@pytest.mark.parametrize("path", [*STATE_FILES, store.generation_file("0123456789").path])
def test_reading_and_live_changes_go_on_past_a_damaged_file_and_name_it(low_noise, path):
    for number, content in enumerate(DAMAGE):
        low_noise.machine.write(path, content)
        planned = plan(low_noise, {**LOW_NOISE, "swappiness": number + 2})
        assert [warning.split()[0] for warning in planned["warnings"] if "/var/lib" in warning] == [path]
        assert (planned["blockers"], "memory" in survey(low_noise, planned["generation"])["work"]) == ([], True)
        update_areas(Changes(low_noise), planned["generation"], ["memory"])
        assert (low_noise.read_int(SWAPPINESS), not_passing(low_noise)) == (number + 2, {})


def test_the_facts_go_on_past_a_damaged_running_generation(low_noise):
    path = store.generation_file(store.booted_id(low_noise)).path
    low_noise.machine.write(path, '{"format": 1, "id": "x", "sections": []}')
    assert [fault.split()[0] for fault in read_facts(low_noise)["state"]["unreadable_files"]] == [path]
    assert cli.main(["disable"], low_noise) == 0
    assert low_noise.read(SWAPPINESS) == "60"


def test_a_trial_needs_the_history_and_does_not_replace_a_damaged_one(low_noise):
    generation = stage(low_noise, THROUGHPUT)[0]
    low_noise.machine.write(history.FILES[0].path, "{")
    with pytest.raises(TuningError, match=r"history\.json is damaged"):
        lifecycle.arm(Changes(low_noise), generation["id"])
    assert (read_facts(low_noise)["boot"]["armed"], low_noise.read(history.FILES[0].path)) == (None, "{")


def test_damaged_originals_stop_their_own_area_alone(node):
    node.machine.write("/run/node-tuning/claims/thp.json", "{")
    with pytest.raises(TuningError, match=r"^thp: \S+/thp\.json is damaged[^;]*; [^;]*$"):
        update_areas(Changes(node), plan(node, THROUGHPUT)["generation"], NAMES)
    assert node.read(SWAPPINESS) == "1"


def test_a_damaged_generation_costs_only_its_own_boot_entry(low_noise):
    low_noise.machine.write(store.generation_file("0123456789").path, "{")
    assert cli.main(["refresh-menu"], low_noise) == 0
    low_noise.reboot()
    assert not_passing(low_noise) == {}


def test_but_the_entry_that_the_node_boots_is_not_dropped(low_noise, capsys):
    path, before = store.generation_file(store.booted_id(low_noise)).path, snapshot(low_noise, "/boot")
    low_noise.machine.write(path, "{")
    assert cli.main(["refresh-menu"], low_noise) == 2
    assert "first drain the node, run 'node-tuning disable' and reboot" in capsys.readouterr().err
    with pytest.raises(TuningError, match=path):
        lifecycle.hold_running_kernel(Changes(low_noise), "7.0")
    assert (snapshot(low_noise, "/boot"), files.KNOWN_GOOD.load(low_noise)) == (before, None)


def test_a_damaged_history_does_not_fail_a_boot(low_noise):
    low_noise.machine.write(history.FILES[0].path, "{")
    assert cli.main(["apply"], low_noise) == 0


def takes_jobs(scheduler):
    return scheduler.is_running and not scheduler.is_closed


def _fill_var(node, monkeypatch):
    replace_file = changes.replace_file

    def unless_in_var(host, path, data):
        if path.startswith("/var/"):
            raise TuningError(f"cannot write {path}: No space left on device")
        replace_file(host, path, data)

    monkeypatch.setattr(changes, "replace_file", unless_in_var)


def _spoil(path, content):
    return lambda node, monkeypatch: node.machine.write(path, content)


@pytest.mark.parametrize("kind", [FakeSlurm, FakeCondor])
@pytest.mark.parametrize(
    "harm",
    [
        _fill_var,
        _spoil(files.DRAIN.path, ""),
        _spoil(files.DRAIN.path, '{"format": 1, "settings": 5, "reason": null}'),
        _spoil(history.FILES[0].path, '{"format": 1, "name": "another program"}'),
    ],
)
def test_a_failed_check_at_boot_closes_the_node_whatever_state_its_files_are_in(node, kind, harm, monkeypatch):
    scheduler = partition_under(kind, node)
    node.machine.remove(f"boot/node-tuning-{store.booted_id(node)}.cpio")
    harm(node, monkeypatch)
    node.reboot()
    assert not takes_jobs(scheduler)
    assert "virtual_numa" in node.journal.rpartition("closed to jobs")[2]


@pytest.mark.parametrize("kind", [FakeSlurm, FakeCondor])
@pytest.mark.parametrize("spoil", [None, "[]", '{"format": 1, "name": "another program"}'])
def test_a_node_that_cannot_be_checked_is_closed_until_a_boot_passes(node, kind, spoil):
    scheduler = partition_under(kind, node)
    path = store.generation_file(store.booted_id(node)).path
    whole = node.read(path)
    node.machine.write(path, spoil) if spoil else node.machine.remove(path)
    node.reboot()
    assert not takes_jobs(scheduler)
    assert "boot check failed" in files.DRAIN.load(node)["reason"]
    node.machine.write(path, whole)
    node.reboot()
    assert takes_jobs(scheduler)


def test_so_is_one_whose_checks_crash(node, monkeypatch):
    scheduler = partition_under(FakeSlurm, node)
    monkeypatch.setattr(verify, "verify_running", lambda host, reads_menu: 1 / 0)
    node.reboot()
    assert (takes_jobs(scheduler), "division by zero" in scheduler.reason) == (False, True)


def test_a_blocking_check_without_an_answer_neither_closes_a_node_nor_opens_one(node, monkeypatch):
    scheduler, rule = partition_under(FakeSlurm, node), checks.Rule("a.check", "It holds", "It does not", "", True)
    is_open = []
    for status in (checks.UNKNOWN, checks.FAIL, checks.UNKNOWN, checks.PASS):
        monkeypatch.setattr(
            verify, "verify_running", lambda host, reads_menu, status=status: [rule.result(status, "", "")]
        )
        node.reboot()
        is_open.append(takes_jobs(scheduler))
    assert is_open == [True, False, False, True]


def test_a_damaged_file_that_the_check_does_not_need_leaves_the_node_open(node):
    scheduler = partition_under(FakeSlurm, node)
    for path in STATE_FILES:
        node.machine.write(path, "[]")
    node.reboot()
    assert takes_jobs(scheduler)


class _Extras(Record, total=False):
    note: Optional[str]


class _Example(_Extras):
    counts: Dict[str, List[int]]


@pytest.mark.parametrize(
    ("value", "is_whole"),
    [
        ({"counts": {"a": [1]}}, True),
        ({"counts": {}, "note": None, "from a later release": 1}, True),
        ({"note": "no counts"}, False),
        ({"counts": {"a": ["1"]}}, False),
        ({"counts": []}, False),
        ({"counts": {}, "note": 5}, False),
        (None, False),
    ],
)
def test_a_stored_file_is_held_to_its_record(value, is_whole):
    assert fits(value, _Example) is is_whole
