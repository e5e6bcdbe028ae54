"""Verdicts, the gate's decision, and when the gate is due."""

import pytest

from bench.gate_rates import SLOWER, worse_share
from plugins.module_utils.common import TuningError
from plugins.module_utils.policy.variables import resolve
from plugins.plugin_utils import measuring
from plugins.plugin_utils.comparison import compare
from plugins.plugin_utils.probe_tables import comparison_table
from plugins.plugin_utils.significance import judge

STEADY = [99, 100, 101, 100, 100]
SITE = {"benchmark_command": "run"}


def scaled(factor):
    return [sample * factor for sample in STEADY]


def measured(score, null_ns=STEADY, job_cpus=8, **site):
    def probe(metric, samples, better):
        metrics = {metric: {"unit": "", "better": better, "samples": samples}}
        return {"status": "ok", "message": "", "program": "p", "cpus": "2-7", "metrics": metrics}

    probes = {"site": {**probe("score", score, "higher"), **site}, "syscalls": probe("null_ns", null_ns, "lower")}
    return {"cpus": "2-7", "capacity": {"cpus": job_cpus, "memory_kib": 1 << 20}, "probes": probes}


def decided(after, kind="gate", **variables):
    return compare(kind, measured(STEADY), after, resolve({**SITE, **variables}).values)


@pytest.mark.parametrize(
    ("before", "after", "better", "verdict"),
    [
        (STEADY, scaled(0.8), "higher", "worse"),
        (STEADY, scaled(0.8), "lower", "better"),
        (STEADY, scaled(0.97), "higher", "same"),
        (STEADY, scaled(0.95), "higher", "inconclusive"),
        (STEADY, [40, 130, 60, 120, 50], "higher", "inconclusive"),
        ([100], [50], "higher", "inconclusive"),
        ([0, 0], [0, 0], "lower", "same"),
        ([0, 0], [3, 3], "lower", "worse"),
    ],
)
def test_verdicts(before, after, better, verdict):
    assert judge(before, after, better, 0.05).verdict == verdict


def test_the_interval_is_welchs():
    """Both variances are 1, so there are 4 degrees of freedom and a standard error of 0.8165."""
    found = judge([9, 10, 11], [11, 12, 13], "higher", 0.05)
    assert (found.change, found.low, found.high) == pytest.approx((0.2, 0.0259, 0.3741), abs=1e-4)


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_an_unchanged_node_is_seldom_called_worse(better):
    assert worse_share(better, 1) <= 0.02


@pytest.mark.parametrize(("better", "factor"), SLOWER)
def test_a_fifth_slower_is_caught(better, factor):
    assert worse_share(better, factor) >= 0.95


def test_only_a_named_metric_decides():
    after = measured(STEADY, null_ns=scaled(2))
    assert decided(after)["outcome"] == "passed"
    assert decided(after, gate_metrics="site.score, syscalls.null_ns")["reason"].startswith(
        "syscalls.null_ns is 100.0%"
    )


def test_the_tolerance_is_the_sites():
    outcomes = [decided(measured(scaled(0.8)), gate_tolerance=share)["outcome"] for share in ("15%", "25 %")]
    assert outcomes == ["rejected", "passed"]


def test_an_accepted_cost_is_on_the_record():
    found = decided(measured(scaled(0.8)), accept_cost="CVE-2017-5715")
    assert (found["outcome"], found["accepted"]) == ("accepted", "CVE-2017-5715")
    assert "20.0% worse" in found["reason"]
    assert decided(measured(STEADY), accept_cost="CVE-2017-5715")["accepted"] is None


def test_lost_capacity_is_reported_apart():
    found = decided(measured(STEADY, job_cpus=6))
    assert found["outcome"] == "passed"
    assert "jobs had 8 CPUs and 1.0 GiB, and have 6 CPUs" in comparison_table(found)


@pytest.mark.parametrize(
    ("difference", "words"),
    [
        ({"status": "timeout", "message": "too long", "metrics": {}}, "timeout: too long"),
        ({"program": "another"}, "another program"),
        ({"cpus": "4-7"}, "on CPUs 2-7 before"),
    ],
)
def test_a_gate_that_cannot_compare_rejects(difference, words):
    after = measured(STEADY, **difference)
    found = decided(after)
    assert (found["outcome"], words in found["reason"]) == ("rejected", True)
    assert decided(after, accept_cost="nosmt")["outcome"] == ("rejected" if "status" in difference else "accepted")
    assert words in decided(after, "baseline")["reason"]


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"gate_tolerance": 5}, "with its sign"),
        ({"gate_tolerance": 0.05}, "with its sign"),
        ({"gate_repeats": 1}, "from 2 to 100"),
        ({"gate_metrics": "triad"}, "bandwidth.triad_mb_s"),
        ({"gate_metrics": "site.score"}, "needs node_tuning_benchmark_command"),
        ({"probes": "io"}, "needs node_tuning_probe_path"),
        ({"probe_path": "scratch"}, "absolute path"),
        ({"benchmark_score": "score: ([0-9"}, "not a regular expression"),
        ({"benchmark_score": "score"}, "one pair of parentheses"),
        ({"accept_cost": True}, "the reason in words"),
        ({"noise_seconds": 600}, "more than node_tuning_noise_seconds"),
    ],
)
def test_settings_that_cannot_work_are_refused(variables, words):
    with pytest.raises(TuningError, match=words):
        measuring.require_settings(resolve(variables))


def test_each_purpose_has_its_probes():
    values = resolve({**SITE, "probe_path": "/scratch"}).values
    assert measuring.chosen_probes(values, "gate") == ["site"]
    assert measuring.chosen_probes(values, "audit") == ["bandwidth", "syscalls", "throughput", "io", "site"]
    assert len(measuring.chosen_probes(values, "benchmark")) == 11
    assert measuring.chosen_probes(resolve({"probes": "Noise"}).values, "gate") == ["noise", "bandwidth", "throughput"]


def is_due(reasons=(), work=(), is_under_way=False, trial=None, default="base", steps=(), **variables):
    """During a trial, which is "booted" or "passed", the node runs the plan's generation."""
    running = "abc" if trial else "base"
    plan = {"blockers": [], "steps": steps, "reboot_reasons": reasons, "generation": {"id": "abc"}}
    gate = {"is_under_way": is_under_way, "has_passed": trial == "passed"}
    survey = {"work": work, "awaits_promotion": bool(trial), "gate": gate}
    facts = {"is_booted": True, "boot": {"default": default}, "state": {"running_id": running, "booted_id": running}}
    return measuring.gate_is_due(resolve({"gate": True, **variables}).values, plan, facts, survey)


def test_the_gate_waits_for_a_bios_change_and_ignores_a_pin_that_changes_nothing():
    assert not is_due(["a reason"], steps=["bios"], reboot=True)
    assert not is_due(work=["kernel", "microcode", "bios"])


def test_the_gate_is_due_only_for_a_change_that_takes_effect():
    assert [is_due(work=["thp"]), is_due(["a reason"], reboot=True), is_due(is_under_way=True)] == [True] * 3
    assert is_due(["a reason"], work=["thp"])
    assert [is_due(), is_due(work=["boot"]), is_due(["a reason"]), is_due(work=["thp"], gate=False)] == [False] * 4


def test_a_running_trial_is_not_promoted_past_the_gate():
    assert is_due(trial="booted", is_under_way=True)
    with pytest.raises(TuningError, match="has not become its default"):
        is_due(trial="booted")


def test_the_gate_lets_a_promotion_that_was_cut_short_finish():
    assert not is_due(trial="passed")
    assert not is_due(trial="booted", default="abc")


def test_a_trial_needs_the_running_generation_as_its_way_back():
    with pytest.raises(TuningError, match="has not become its default"):
        is_due(["a reason"], reboot=True, default="abc")


@pytest.mark.parametrize("outlier", [900, 20])
def test_g5_an_outlier_hides_no_loss_and_makes_none(outlier):
    assert judge(STEADY, [200, 201, 199, 200, outlier], "lower", 0.05).verdict == "worse"
    assert judge(STEADY, [*STEADY[:4], outlier], "lower", 0.05).verdict == "same"


def test_but_runs_that_stall_so_often_are_no_outliers():
    judged = judge(STEADY, [100, 101, 99, 300, 300], "lower", 0.05)
    assert (judged.verdict, round(judged.change, 1)) == ("inconclusive", -0.8)


def booted(score, boot_id):
    return {**measured(score), "boot_id": boot_id}


def outcome(factor, boot_id, nodes=1, first=None, **variables):
    values = resolve({**SITE, **variables}).values
    return compare("gate", booted(STEADY, "a"), booted(scaled(factor), boot_id), values, nodes, first)["outcome"]


def test_g4_drift_is_allowed_for_only_between_boots():
    assert [outcome(0.92, "a"), outcome(0.92, "b"), outcome(0.8, "b")] == ["rejected", "passed", "rejected"]
    assert outcome(0.92, "b", gate_drift="0.5%") == "rejected"


def test_g4_among_many_nodes_a_loss_must_be_clearer():
    assert [outcome(0.86, "b", nodes) for nodes in (1, 2000)] == ["rejected", "passed"]


def test_a_loss_must_come_again_in_the_second_measurement():
    first = booted(scaled(0.5), "a")
    assert [outcome(factor, "a", first=first) for factor in (1, 0.5)] == ["passed", "rejected"]
