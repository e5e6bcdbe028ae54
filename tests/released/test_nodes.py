"""A node that the release left, at rest or in the middle of a change, goes on with today's code."""

import pytest

from tests.unit.checkpoint import snapshot
from tests.unit.el_node import FIRST, NEWER, running
from tests.unit.fake_kernel import THP, pool_knob
from tests.unit.node_steps import LOW_NOISE, PARTITIONED, blockers_of_a_reboot, not_passing, plan, stage

from . import nodes
from .nodes import SITUATIONS, roll_out, settle
from .public import ModuleFailed, command, facts, module
from .recordings import load, without_gains

AT_REST = ("throughput", "partitioned", "other_daemons", "kernel_pinned")
KNOBS = ("/proc/sys/vm", "/sys/kernel/mm", "/sys/devices/virtual", "/sys/bus", "/sys/devices/system/cpu/cpu0")


@pytest.fixture
def left(tmp_path):
    return lambda name: nodes.restore_node(name, load(f"nodes/{name}"), tmp_path / "node")


def history(node):
    return facts(node)["state"]["history"]


def knobs(node):
    paths = [path for top in KNOBS for path in snapshot(node, top)]
    found = {path[len(node.root) :]: node.read(path[len(node.root) :]) for path in paths}
    return {**found, "numa_balancing": node.read("/proc/sys/kernel/numa_balancing")}


def promote(node, policy):
    module(node, "node_boot", generation=plan(node, policy)["generation"], state="promoted")


@pytest.mark.parametrize("name", SITUATIONS)
def test_a_node_is_seen_as_the_release_saw_it_and_looking_changes_nothing(left, name):
    node, released = left(name), load(f"nodes/{name}")["seen"]
    before = snapshot(node)
    assert without_gains(nodes.observe(node, SITUATIONS[name][2]), released) == released
    assert snapshot(node) == before


@pytest.mark.parametrize("name", AT_REST)
def test_a_tuned_node_needs_no_change_and_passes_after_a_reboot(left, name):
    node = left(name)
    booted = facts(node)["state"]["booted_id"]
    assert stage(node, SITUATIONS[name][2])[1] == []
    node.reboot()
    assert (facts(node)["state"]["booted_id"], not_passing(node)) == (booted, {})


@pytest.mark.parametrize("name", ["throughput", "partitioned", "gate_open"])
def test_disable_restores_the_original_values(left, name, tmp_path):
    node, untouched = left(name), nodes.untuned(name, tmp_path / "untouched")
    if name == "throughput":
        untouched.write_knob("/proc/sys/vm/swappiness", "35")
    assert knobs(node) != knobs(untouched)
    assert command(node, "disable")[0] == 0
    assert knobs(node) == knobs(untouched)
    assert (node.cpus_of("systemd"), node.cpus_of("kswapd0"), node.read_int(pool_knob(0))) == ("0-7", "0-7", 0)
    assert list(node.machine.root.glob("run/**/*node-tuning*.conf")) == []
    node.reboot()
    assert node.read("/proc/cmdline") == untouched.read("/proc/cmdline")


def test_a_replaced_tuned_starts_again_after_disable(left):
    node = left("other_daemons")
    assert "tuned.service" not in node.systemd.pids
    command(node, "disable")
    assert "tuned.service" in node.systemd.pids


def test_a_rollback_goes_to_the_policy_before(left):
    node = left("partitioned")
    earlier = history(node)["way_back"]
    assert earlier == LOW_NOISE
    settle(node, earlier)
    assert (len(node.nodes), not_passing(node), history(node)["current"]) == (2, {}, LOW_NOISE)
    assert [name for name in node.names("/boot") if name.endswith(".cpio")] == []


def test_the_next_policy_has_the_released_one_to_roll_back_to(left):
    node = left("throughput")
    settle(node, LOW_NOISE)
    assert history(node)["way_back"] == nodes.THROUGHPUT


def test_an_armed_trial_boots_and_is_promoted(left):
    node = left("trial_armed")
    node.reboot()
    promote(node, PARTITIONED)
    assert node.read("/proc/sys/kernel/panic") == "0"
    node.reboot()
    assert (len(node.nodes), not_passing(node), facts(node)["state"]["failed_trial"]) == (4, {}, None)


def test_an_armed_trial_that_panics_counts_as_failed(left):
    node = left("trial_armed")
    trial = facts(node)["boot"]["armed"]
    node.fatal_argument = f"node_tuning.generation={trial}"
    node.reboot()
    assert (facts(node)["state"]["failed_trial"]["generation"], not_passing(node)) == (trial, {})


def test_a_rejected_trial_is_left_and_not_tried_again(left):
    node = left("trial_rejected")
    node.reboot()
    assert (len(node.nodes), not_passing(node)) == (2, {})
    assert "no InfiniBand link" in blockers_of_a_reboot(node, PARTITIONED)
    assert blockers_of_a_reboot(node, PARTITIONED, retry_failed_trial=True) == ""


def test_an_open_gate_has_its_measurement_and_takes_the_change_back(left):
    node = left("gate_open")
    assert module(node, "node_gate", state="open")["before"] == nodes.MEASURED
    assert module(node, "node_gate", state="taken_back", reason="it is slower")["stays"] is None
    assert (node.read(f"{THP}/enabled"), node.read_int(pool_knob(0))) == ("[always] madvise never", 0)
    assert (stage(node, LOW_NOISE)[1], not_passing(node)) == ([], {})


def test_a_half_done_rollout_keeps_others_out_and_is_finished(left):
    node = left("rollout_half_done")
    assert (command(node, "resume")[0], node.scheduler.is_closed) == (2, True)
    assert module(node, "node_gate", state="open")["before"] == nodes.MEASURED
    promote(node, nodes.UNDER_SLURM)
    roll_out(node, "settle", "resume", releases=True, variables=nodes.UNDER_SLURM, is_rollback=False)
    assert (node.scheduler.is_closed, facts(node)["state"]["holder"], not_passing(node)) == (False, None, {})
    assert history(node)["way_back"]["profile"] == "throughput"
    with pytest.raises(ModuleFailed):
        module(node, "node_gate", state="open")


def test_a_confined_slurmd_has_not_drifted_and_sees_the_whole_node_from_the_next_boot(left):
    node = left("rollout_half_done")
    promote(node, nodes.UNDER_SLURM)
    assert module(node, "node_standing_info")["standing"]["faults"] == []
    node.reboot()
    assert node.systemd.settings["slurmd.service"]["Environment"] == "HWLOC_ALLOW=all"


def test_a_half_done_rollout_is_undone(left):
    node = left("rollout_half_done")
    assert roll_out(node, "restore")["needs_reboot"]
    node.reboot()
    roll_out(node, "conclude", "resume", releases=True)
    assert (len(node.nodes), node.scheduler.is_closed, not_passing(node)) == (2, False, {})
    assert (history(node)["current"]["profile"], history(node)["is_changing"]) == ("throughput", False)


@pytest.mark.parametrize(("is_promoted", "release"), [(True, NEWER), (False, FIRST)])
def test_a_kernel_on_trial_stays_only_if_it_is_promoted(left, is_promoted, release):
    node = left("kernel_on_trial")
    if is_promoted:
        promote(node, nodes.PINNED)
    node.reboot()
    assert running(node) == release
