"""The gate's record, and taking a change back."""

from plugins.module_utils.operations import gate, lifecycle
from plugins.module_utils.state.changes import Changes

from .fake_kernel import THP, pool_knob
from .node_steps import LOW_NOISE, PARTITIONED, not_passing, plan, stage, try_out

BEFORE = {"cpus": "2-7"}
POOL = {"thp": "never", "hugepages": [{"size": "2M", "count": 16}]}


def take_back(node):
    return tuple(gate.take_back(Changes(node), "it is slower", may_reboot=True).values())


def test_a_change_that_a_killed_run_left_is_found_with_its_measurement(node):
    assert gate.state(node) == {"is_open": False, "is_under_way": False, "has_passed": False}
    gate.open_record(Changes(node), BEFORE)
    assert gate.state(node) == {"is_open": True, "is_under_way": False, "has_passed": False}
    try_out(node, LOW_NOISE)
    assert gate.state(node) == {"is_open": True, "is_under_way": True, "has_passed": False}
    assert gate.open_record(Changes(node), None) == BEFORE


def test_a_first_live_change_is_taken_back_for_good(node):
    gate.open_record(Changes(node), BEFORE)
    stage(node, POOL)
    assert take_back(node) == (False, None)
    for _boot in range(2):
        assert (node.read(f"{THP}/enabled"), node.read_int(pool_knob(0))) == ("always [madvise] never", 0)
        node.reboot()
    assert not gate.state(node)["is_open"]


def test_a_tuned_node_gets_its_earlier_settings_back(low_noise):
    gate.open_record(Changes(low_noise), BEFORE)
    stage(low_noise, {**LOW_NOISE, **POOL})
    assert take_back(low_noise) == (False, None)
    assert (low_noise.read(f"{THP}/enabled"), low_noise.cpus_of("systemd")) == ("[always] madvise never", "0-1")
    assert (low_noise.read_int(pool_knob(0)), not_passing(low_noise)) == (0, {})


def test_a_trial_is_left_by_a_reboot_but_not_under_a_job(low_noise):
    gate.open_record(Changes(low_noise), BEFORE)
    try_out(low_noise, PARTITIONED)
    assert take_back(low_noise) == (True, None)
    low_noise.systemd.spawn("job", "/jobs.slice/job.scope")
    needs_reboot, stays = take_back(low_noise)
    assert (needs_reboot, "a reboot would kill them" in stays) == (False, True)
    assert "the gate found that it is slower" in plan(low_noise, PARTITIONED)["blockers"][0]
    assert plan(low_noise, {**PARTITIONED, "accept_cost": "a fix"})["blockers"] == []
    low_noise.reboot()
    assert (gate.state(low_noise)["is_under_way"], not_passing(low_noise)) == (False, {})


def test_mended_drift_is_not_said_to_be_taken_back(low_noise):
    low_noise.write_knob(f"{THP}/enabled", "never")
    gate.open_record(Changes(low_noise), BEFORE)
    stage(low_noise, LOW_NOISE)
    assert take_back(low_noise)[1].startswith("It stays")


def test_the_promotion_closes_the_record(node):
    gate.open_record(Changes(node), BEFORE)
    lifecycle.promote(Changes(node), try_out(node, LOW_NOISE)["id"])
    assert not gate.state(node)["is_open"]


def test_an_accepted_cost_does_not_retry_a_trial_that_failed_otherwise(node):
    generation, _ = stage(node, LOW_NOISE)
    lifecycle.reject(Changes(node), generation["id"], "a panic")
    assert "a panic" in plan(node, {**LOW_NOISE, "reboot": True, "accept_cost": "a fix"})["blockers"][0]
