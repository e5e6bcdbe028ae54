"""TuneD, replaced or lived with. The fake one switches transparent huge pages off while it runs."""

from pathlib import Path

import pytest

from plugins.module_utils.areas.registry import NAMES
from plugins.module_utils.operations.apply import update_areas
from plugins.module_utils.operations.dry_run import survey
from plugins.module_utils.operations.installed import TUNED_CONDITION
from plugins.module_utils.operations.removal import uninstall
from plugins.module_utils.state.changes import Changes

from .fake_kernel import THP
from .node_steps import LOW_NOISE, not_passing, only, plan, tune

UNIT = "tuned.service"
CONDITION = Path(__file__).parents[2] / "roles/runtime/files/90-node-tuning.conf"


@pytest.fixture
def with_tuned(node):
    node.machine.write("etc/tuned/active_profile", "site")
    node.machine.write("etc/tuned/site/tuned.conf", "[vm]\ntransparent_hugepages=never")
    node.systemd.enable(UNIT, "tuned")
    return node


def test_a_conflict_is_named_before_any_change(with_tuned):
    (blocker,) = plan(with_tuned, {})["blockers"]
    assert "site sets vm/transparent_hugepages=never" in blocker


def test_a_replaced_tuned_stays_stopped_until_the_policy_gives_it_back(with_tuned):
    tune(with_tuned, {"tuned": "replace"})
    with_tuned.systemd.start(UNIT)
    assert (UNIT in with_tuned.systemd.pids, not_passing(with_tuned)) == (False, {})
    with_tuned.reboot()
    assert (UNIT in with_tuned.systemd.pids, not_passing(with_tuned)) == (False, {})
    tune(with_tuned, only())
    assert UNIT in with_tuned.systemd.pids


@pytest.fixture
def with_condition(with_tuned):
    with_tuned.machine.write(TUNED_CONDITION[1:], CONDITION.read_text())
    with_tuned.systemd.reload()
    return with_tuned


def test_the_installed_condition_keeps_tuned_out_without_a_reload(with_condition):
    node = with_condition
    tune(node, only(tuned="replace", disk_read_ahead_kb=4096))
    node.systemd.start(UNIT)
    assert UNIT not in node.systemd.pids
    tune(node, only())
    assert UNIT in node.systemd.pids
    assert "systemctl daemon-reload" not in node.commands


def test_a_condition_that_systemd_has_not_read_yet_is_made_known_to_it(with_tuned):
    with_tuned.machine.write(TUNED_CONDITION[1:], CONDITION.read_text())
    tune(with_tuned, only(tuned="replace"))
    with_tuned.systemd.start(UNIT)
    assert UNIT not in with_tuned.systemd.pids


def test_the_installed_condition_goes_with_the_program(with_condition):
    uninstall(Changes(with_condition))
    assert not with_condition.exists("/etc/systemd/system/tuned.service.d")


def test_the_untuned_entry_gets_tuned_back(with_tuned):
    tune(with_tuned, {**LOW_NOISE, "tuned": "replace"})
    assert UNIT not in with_tuned.systemd.pids
    with_tuned.reboot(chosen="0")
    assert UNIT in with_tuned.systemd.pids


def test_a_tuned_that_was_not_enabled_is_not_started(node):
    tune(node, only(tuned="replace"))
    tune(node, only())
    assert not [line for line in node.commands if line.startswith("systemctl start")]


def test_living_with_tuned_survives_its_restart(with_tuned):
    tune(with_tuned, {"tuned": "coexist"})
    with_tuned.systemd.systemctl("restart", UNIT)
    assert (with_tuned.read(f"{THP}/enabled"), not_passing(with_tuned)) == ("always madvise [never]", {})


def test_tuned_has_the_last_word_on_what_is_handed_back_to_it(with_tuned):
    tune(with_tuned, {"tuned": "replace"})
    tune(with_tuned, {"tuned": "coexist"})
    assert with_tuned.read(f"{THP}/enabled") == "always madvise [never]"


def test_what_tuned_takes_back_when_it_stops_is_applied_again(with_tuned):
    tune(with_tuned, only(thp="never"))
    replacing = plan(with_tuned, only(thp="never", tuned="replace"))["generation"]
    work = survey(with_tuned, replacing)["work"]
    for area in (name for name in NAMES if name in work):
        update_areas(Changes(with_tuned), replacing, [area])
    assert (UNIT in with_tuned.systemd.pids, not_passing(with_tuned)) == (False, {})
