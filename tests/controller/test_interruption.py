"""Each operation that changes a node can be killed before any of its writes, and then run again or undone."""

import random
import re
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest

from plugins.module_utils.operations import gate, kernel_install, lifecycle
from plugins.module_utils.operations.apply import update_areas
from plugins.module_utils.operations.dry_run import survey
from plugins.module_utils.operations.facts import read_facts
from plugins.module_utils.state import history, lease
from plugins.module_utils.state.changes import Changes
from tests.unit.checkpoint import Checkpoint
from tests.unit.conftest import node, prepared_node
from tests.unit.el_node import FIRST, OLDER, install_kernel, make_el
from tests.unit.fake_kernel import FakeKernel, cli
from tests.unit.fake_schedulers import FakeCondor, FakeSlurm
from tests.unit.node_steps import LOW_NOISE, PARTITIONED, not_passing, own_mount, plan
from tests.unit.test_microcode import FILE, show, update

from .interruption import Writes, differences, kill, state_of
from .simulated_rollout import PROGRAM_FILES, Rollout, install_program

__all__ = ["node", "prepared_node"]
# These repeat each operation once for every write, and measuring coverage doubles their time.
pytestmark = pytest.mark.no_cover
NONE = {"profile": "none", "scheduler": "none"}
THROUGHPUT = {"profile": "throughput", "scheduler": "none"}
WITH_PAGES = {
    **THROUGHPUT,
    "tuned": "replace",
    "swappiness": 7,
    "hugepages": [{"size": "2M", "count": 16}],
    "hugetlbfs_mounts": [own_mount()],
}
QUIET = {**LOW_NOISE, "tuned": "replace"}
SPLIT = {**PARTITIONED, "tuned": "replace"}
OLDER_KERNEL = {**QUIET, "kernel": OLDER}
OLDER_MICROCODE = {**THROUGHPUT, "microcode": [{"signature": "06-55-07", "revision": 0x3A}]}
UNTUNED_ENTRY = "0"


@pytest.fixture(autouse=True)
def stopped_clock(monkeypatch):
    """A lease is written again whenever a second has passed, which would change the number of writes."""
    monkeypatch.setattr(lease, "time", SimpleNamespace(time=lambda: 0))


def playbook(policy, reboot=True, is_healthy=True):
    """The steps of tune-worker.yml, which does only what a dry run finds left to do."""
    policy = {"tuned": "replace", **policy} if policy != NONE else policy

    def run(node):
        planned = plan(node, {**policy, "retry_failed_trial": True})
        assert planned["blockers"] == []
        if planned["generation"]["sections"]:
            install_program(node)
        if step := planned["steps"].get("kernel"):
            kernel_install.prepare(Changes(node), step["pin"], None, installs=False)
        generation, is_due = planned["generation"], bool(planned["reboot_reasons"])
        left = survey(node, generation)
        areas = [name for name in left["work"] if name not in ("boot", "job_software")]
        # TuneD stops first, and comes back last.
        for name in sorted(areas, key=lambda name: name == "tuned" and name not in generation["sections"]):
            update_areas(Changes(node), generation, [name])
        if "boot" in left["work"]:
            lifecycle.stage(Changes(node), generation)
        if is_due and not reboot:
            return
        if is_due:
            lifecycle.arm(Changes(node), generation["id"], deadline_s=1800)
            node.reboot()
        if (is_due or left["awaits_promotion"]) and not is_healthy:
            lifecycle.reject(Changes(node), generation["id"], "no Lustre")
            return
        if is_due or left["awaits_promotion"]:
            lifecycle.promote(Changes(node), generation["id"])
        history.settle(Changes(node), policy)

    return run


def command(*words):
    def run(node):
        assert cli.main(words, node) == 0

    return run


def rollout(policy, is_rollback=False):
    def run(node):
        with tempfile.TemporaryDirectory() as directory:
            ended = Rollout(Path(directory), {"n1": node}, policy, is_rollback=is_rollback)
            assert ended.run()["n1"] in ("done", "complies"), ended.detail()

    return run


def reboot(node):
    node.reboot()


def rescue_boot(node):
    node.reboot(UNTUNED_ENTRY)


def boot_without_our_units(node):
    with mock.patch.object(FakeKernel, "_run_boot_service"):
        node.reboot()


def equip(node):
    node.add_power_drivers()
    node.systemd.enable("irqbalance.service", "irqbalance")
    node.reboot()


def with_tuned(node):
    node.systemd.enable("tuned.service", "tuned")


def with_slurm(node):
    FakeSlurm(node).agree()


def with_htcondor(node):
    FakeCondor(node).agree()


def with_two_bls_kernels(node):
    make_el(node)
    for release in (OLDER, FIRST):
        install_kernel(node, release)


def with_older_microcode(node):
    show(node, 0x3C, bios=0x30)
    node.machine.write(FILE, update(0x3A))


SITE_SETUP = (with_tuned, with_slurm, with_htcondor, with_two_bls_kernels, with_older_microcode)


def on_trial(policy):
    def run(node):
        playbook(policy, reboot=False)(node)
        arm(policy)(node)
        node.reboot()

    return run


def _step(function, policy, *more):
    return lambda node: function(Changes(node), plan(node, policy)["generation"]["id"], *more)


def arm(policy):
    return _step(lifecycle.arm, policy)


def open_gate(node):
    gate.open_record(Changes(node), {"cpus": "2-7"})


SCHEDULED = {"scheduler": "auto"}
# What has happened before, and the operation.
OPERATIONS = {
    "apply": ([with_tuned], playbook(WITH_PAGES)),
    "apply another policy": ([playbook(WITH_PAGES)], playbook({**THROUGHPUT, "thp": "never", "governor": "keep"})),
    "apply no policy": ([with_tuned, playbook(WITH_PAGES)], playbook(NONE)),
    "apply at boot": ([playbook(SPLIT), boot_without_our_units], command("apply")),
    "stage": ([playbook(QUIET)], playbook(SPLIT, reboot=False)),
    "stage over an armed trial": (
        [playbook(THROUGHPUT), playbook(SPLIT, reboot=False), arm(SPLIT)],
        playbook(QUIET, reboot=False),
    ),
    "arm": ([playbook(QUIET), playbook(SPLIT, reboot=False)], arm(SPLIT)),
    "promote": ([playbook(SPLIT), open_gate, on_trial(QUIET)], playbook(QUIET)),
    "reject": ([playbook(QUIET), on_trial(SPLIT)], _step(lifecycle.reject, SPLIT, "no Lustre")),
    "reject before the boot": ([playbook(SPLIT, reboot=False), arm(SPLIT)], _step(lifecycle.reject, SPLIT, "stopped")),
    "disable": ([playbook(SPLIT)], command("disable")),
    "stage pinned microcode": ([with_older_microcode], playbook(OLDER_MICROCODE, reboot=False)),
    "stage a pinned kernel": ([with_two_bls_kernels], playbook(OLDER_KERNEL, reboot=False)),
    "arm a pinned kernel": ([with_two_bls_kernels, playbook(OLDER_KERNEL, reboot=False)], arm(OLDER_KERNEL)),
    "promote a pinned kernel": ([with_two_bls_kernels, on_trial(OLDER_KERNEL)], playbook(OLDER_KERNEL)),
    "reject a pinned kernel": (
        [with_two_bls_kernels, on_trial(OLDER_KERNEL)],
        _step(lifecycle.reject, OLDER_KERNEL, "no Lustre"),
    ),
    "disable a pinned kernel": ([with_two_bls_kernels, playbook(OLDER_KERNEL)], command("disable")),
    "roll back": (
        [with_slurm, rollout({**THROUGHPUT, **SCHEDULED}), rollout({**PARTITIONED, **SCHEDULED})],
        rollout(SCHEDULED, is_rollback=True),
    ),
    "roll back to untuned": ([with_slurm, rollout({**THROUGHPUT, **SCHEDULED})], rollout(SCHEDULED, True)),
    # HTCondor forgets a drain when it restarts, so there the drain is a file of ours.
    "roll back under HTCondor": (
        [with_htcondor, rollout({**THROUGHPUT, **SCHEDULED}), rollout({**PARTITIONED, **SCHEDULED})],
        rollout(SCHEDULED, is_rollback=True),
    ),
}


def tuning_of(node):
    """What an undo must give back: the kernel's settings, the site's files, the running daemons and the next boot."""
    # systemd keeps a slice that has been started, with no limits, and the kernel numbers its boots.
    ours = r"(var/lib|run)/node-tuning/(history.json|claims/|lock|generations/base)|sys/fs/cgroup|.*(boot_id|~\w+$)"
    # A kernel that never passed stays barred, and the seed for later kernels goes only with the program.
    for_later_kernels = r"var/lib/node-tuning/(known-good|seeded-cmdline).json|etc/kernel/cmdline"
    found = {key: value for key, value in state_of(node).items() if not re.match(f"{ours}|{for_later_kernels}", key)}
    environment = {name: value for name, value in node.grub.environment().items() if value}
    return {**found, f"boot/{node.grub.stem}/grubenv": environment, "next boot": node.grub.boot()}


def undo(node):
    if node.scheduler:
        rollout({**SCHEDULED, "rollback_to": "untuned"}, is_rollback=True)(node)
    else:
        playbook(NONE)(node)
        # The profile none leaves the program and its units.
        for path in filter(node.exists, PROGRAM_FILES):
            node.machine.remove(path)


def prepare(node, name):
    """Returns the untuned node's state."""
    equip(node)
    steps = list(OPERATIONS[name][0])
    while steps and steps[0] in SITE_SETUP:
        steps.pop(0)(node)
    original = tuning_of(node)
    for step in steps:
        step(node)
    return original


@pytest.mark.parametrize("name", OPERATIONS)
def test_after_a_kill_before_any_write_a_rerun_finishes_and_an_undo_restores(node, name):
    operation, original = OPERATIONS[name][1], prepare(node, name)
    start = Checkpoint(node)
    node = start.restore()
    writes, finished = Writes(node).during(operation), state_of(node)
    assert writes
    for number in range(len(writes)):
        node = start.restore()
        missed = kill(node, operation, number)
        killed = Checkpoint(node)
        node = killed.restore()
        operation(node)
        assert differences(state_of(node), finished) == {}, f"run again after a kill before {missed}"
        node = killed.restore()
        undo(node)
        assert differences(tuning_of(node), original) == {}, f"undone after a kill before {missed}"


@pytest.mark.parametrize("name", ["arm", "promote", "stage over an armed trial"])
def test_a_kill_and_then_a_power_cut_is_not_taken_for_a_failed_trial(node, name):
    prepare(node, name)
    start, operation = Checkpoint(node), OPERATIONS[name][1]
    for number in range(len(Writes(start.restore()).during(operation))):
        node = start.restore()
        missed = kill(node, operation, number)
        node.reboot()
        assert (read_facts(node)["state"]["failed_trial"], not_passing(node)) == (None, {}), missed


def test_the_gate_never_claims_to_take_back_a_trial_that_has_become_the_default(node):
    prepare(node, "promote")
    start, operation = Checkpoint(node), OPERATIONS["promote"][1]
    previous, outcomes = lifecycle.default_id(node), set()
    for number in range(len(Writes(start.restore()).during(operation))):
        node = start.restore()
        kill(node, operation, number)
        outcomes.add(gate.state(node)["is_under_way"])
        if gate.state(node)["is_under_way"]:
            assert gate.take_back(Changes(node), "it is slower", True)["needs_reboot"]
            node.reboot()
            assert read_facts(node)["state"]["running_id"] == previous
        else:
            assert (
                gate.state(node)["has_passed"] or not survey(node, plan(node, QUIET)["generation"])["awaits_promotion"]
            )
    assert outcomes == {True, False}


POLICIES = [NONE, THROUGHPUT, WITH_PAGES, QUIET, {**QUIET, "thp": "never", "swappiness": 30}, SPLIT]


def random_operation(dice):
    policy = dice.choice(POLICIES)
    choices = {
        f"tune {policy}": playbook(policy),
        f"stage {policy}": playbook(policy, reboot=False),
        f"try and reject {policy}": playbook(policy, is_healthy=False),
        "disable": command("disable"),
        "apply": command("apply"),
        "roll back": rollout({"scheduler": "none"}, is_rollback=True),
        "reboot": reboot,
        "rescue boot": rescue_boot,
    }
    return dice.choices(list(choices.items()), weights=[6, 2, 2, 1, 1, 2, 1, 1])[0]


@pytest.mark.parametrize("seed", range(12))
def test_the_same_holds_for_random_sequences_of_policies_and_operations(node, seed):
    dice, story = random.Random(seed), []
    to_untuned = rollout({"scheduler": "none", "rollback_to": "untuned"}, is_rollback=True)
    equip(node)
    original = tuning_of(node)
    for _ in range(8):
        name, operation = random_operation(dice)
        start = Checkpoint(node)
        node = start.restore()
        writes, finished = Writes(node).during(operation), state_of(node)
        if writes:
            node = start.restore()
            story.append(f"{name}, killed before {kill(node, operation, dice.randrange(len(writes)))}")
            killed = Checkpoint(node)
            node = killed.restore()
            to_untuned(node)
            assert differences(tuning_of(node), original) == {}, story
            node = killed.restore()
            operation(node)
            assert differences(state_of(node), finished) == {}, story
            # One in four is left as the kill left it, for the next operation to find.
            if dice.random() >= 0.75:
                node = killed.restore()
    to_untuned(node)
    assert differences(tuning_of(node), original) == {}, story
