"""The settings that a diagnosis points to. No profile sets them, so no tuned node changes unasked."""

import os

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.operations import cli
from plugins.module_utils.settings import under_jobs
from plugins.module_utils.settings.paths import MACHINE_CHECK_INTERVAL, NMI_WATCHDOG

from .fake_kernel import RCU_PATIENCE
from .node_steps import LOW_NOISE, booted_arguments, checks, not_passing, plan, tune
from .planned import add_site_arguments, facts_of, plan_for, plan_from, refusal_for

ARGUMENT = "rcutree.nohz_full_patience_delay"
PATIENT = {**LOW_NOISE, "rcu_patience_ms": 1000}


def test_the_poll_and_the_watchdog_change_without_a_boot_and_come_back(low_noise):
    files, boots = {MACHINE_CHECK_INTERVAL: "300", NMI_WATCHDOG: "1"}, len(low_noise.boots)
    for path, value in files.items():
        low_noise.machine.write(path, value)
    tune(low_noise, {**LOW_NOISE, "machine_check_interval": 0, "nmi_watchdog": False})
    assert ([low_noise.read(path) for path in files], not_passing(low_noise)) == (["0", "0"], {})
    tune(low_noise, LOW_NOISE)
    assert ({path: low_noise.read(path) for path in files}, len(low_noise.boots)) == (files, boots)
    assert all(under_jobs.is_safe(path, value, "0", []) for path, value in files.items())


@pytest.mark.parametrize("policy", [{"nmi_watchdog": True}, {"sysctl": {"kernel.nmi_watchdog": 1}}])
def test_a_watchdog_that_the_node_lacks_is_refused_before_any_drain(node, policy):
    node.machine.write(NMI_WATCHDOG, 0)
    os.chmod(node.path(NMI_WATCHDOG), 0o444)
    with pytest.raises(TuningError, match="is read-only"):
        plan(node, {"profile": "none", **policy})
    assert plan(node, {"profile": "none", "nmi_watchdog": False})["blockers"] == []


def test_patience_comes_only_on_request_and_needs_a_boot(low_noise):
    assert ARGUMENT not in " ".join(booted_arguments(low_noise))
    tune(low_noise, PATIENT)
    assert f"{ARGUMENT}=1000" in booted_arguments(low_noise)
    assert checks(low_noise)["cpu_isolation.rcu_patience"].status == "pass"
    assert plan(low_noise, PATIENT)["kernel_args"].count(f"{ARGUMENT}=1000") == 1


def test_a_kernel_without_the_parameter_does_not_fail(low_noise):
    tune(low_noise, PATIENT)
    low_noise.machine.remove(RCU_PATIENCE)
    assert checks(low_noise)["cpu_isolation.rcu_patience"].status == "unsupported"


@pytest.mark.parametrize(("release", "warns"), [("6.10.3", True), ("6.11.0", False)])
def test_an_older_kernel_gets_a_warning(machine, release, warns):
    facts = facts_of(machine)
    facts["kernel"]["target_release"] = release
    assert ("rcu_patience_ms needs" in " ".join(plan_from(facts, **PATIENT)["warnings"])) == warns


@pytest.mark.parametrize("policy", [{**PATIENT, "nohz_full": False}, {"profile": "none", "rcu_patience_ms": 1}])
def test_patience_without_tickless_cpus_is_left_out_with_a_warning(machine, policy):
    planned = plan_for(machine, **policy)
    assert ARGUMENT not in " ".join(planned["kernel_args"])
    assert "rcu_patience_ms has no effect" in " ".join(planned["warnings"])


def test_patience_past_the_kernels_limit_is_refused(machine):
    assert "5000" in refusal_for(machine, **{**PATIENT, "rcu_patience_ms": 5001})


def test_the_sites_own_patience_is_in_the_way_only_of_the_variable(machine):
    add_site_arguments(machine, f"{ARGUMENT}=5")
    assert plan_for(machine, **LOW_NOISE)["blockers"] == []
    assert "contradicts node_tuning_rcu_patience_ms" in plan_for(machine, **PATIENT)["blockers"][0]


def queue_lengths_written(node, monkeypatch):
    """By 'node-tuning apply', on a node with a card that is up, one that is down and a bond."""
    for card, state in (("eth0", "up"), ("eth1", "down"), ("bond0", "up")):
        node.machine.write(f"sys/class/net/{card}/operstate", state)
        node.machine.write(f"sys/class/net/{card}/tx_queue_len", 256)
    for card in ("eth0", "eth1"):
        node.machine.write(f"sys/class/net/{card}/device/vendor", "0x8086")
    written, write = [], node.write_knob
    monkeypatch.setattr(node, "write_knob", lambda *words: (written.append(words), write(*words)))
    assert cli.main(["apply"], node) == 0
    return [(path.split("/")[4], value) for path, value in written if path.endswith("tx_queue_len")]


def test_a_cards_timer_is_restarted_from_the_housekeeping_cpus(low_noise, monkeypatch):
    assert queue_lengths_written(low_noise, monkeypatch) == [("eth0", "257"), ("eth0", "256")]
    assert low_noise.own_cpus == {0, 1}


def test_no_cards_queue_is_touched_under_a_job(low_noise, monkeypatch):
    low_noise.systemd.spawn("solver", "/jobs.slice/job-1.scope")
    assert queue_lengths_written(low_noise, monkeypatch) == []


def test_no_cards_queue_is_touched_without_isolation(node, monkeypatch):
    tune(node, {"profile": "throughput"})
    assert queue_lengths_written(node, monkeypatch) == []
