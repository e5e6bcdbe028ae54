"""A trial boot that hangs, through the playbooks, Ansible's own reboot action and the test BMC."""

import base64

import pytest

from plugins.module_utils.state import store, trial
from tests.unit.conftest import node, prepared_node
from tests.unit.machine import needs_data
from tests.unit.node_steps import booted_arguments

from .fake_bmc import DELL, PASSWORD, USER, UUID, FakeBmc
from .fake_fleet import FakeFleet

__all__ = ["node", "prepared_node"]
TUNE, ROLL_OUT = "playbooks/tune_worker.yml", "playbooks/rollout.yml"
DISTRIBUTION = {"ansible_distribution": "Debian", "ansible_distribution_version": "13", "ansible_os_family": "Debian"}
UP, SILENT, SLOW, NO_LOGIN = "up", "silent", "slow", "no login"


class RebootingFleet(FakeFleet):
    """One node, which answers the commands of a reboot as its state says."""

    def __init__(self, directory, node, bmc):
        policy = {"profile": "none", "scheduler": "none", "gate": False, "kernel_args": ["audit=0"], "reboot": True}
        super().__init__(directory, {"n1": node}, **policy, **bmc.variables, bmc_reset=True, reboot_timeout=1)
        self.node, self.bmc, self.state = node, bmc, UP
        self.on_shutdown, bmc.on_reset = self.hang, lambda kind: self.boot(UP)
        self.on_command = lambda line: None
        node.machine.write("sys/class/dmi/id/product_uuid", UUID)

    def hang(self):
        """GRUB has used up the entry for one boot, and the kernel gets nowhere."""
        self.node.grub.boot()
        self.state = SILENT

    def boot(self, state):
        self.node.reboot()
        self.state = state

    def _answer(self, host, name, arguments, check_mode):
        if name == "command_line":
            self.on_command(arguments["line"])
        if self.state in (SILENT, NO_LOGIN):
            return None if self.state == SILENT else {"unreachable": "admin@n1: Permission denied (publickey)."}
        if name == "command_line":
            return self._command(arguments["line"])
        own = {
            "reboot": {"runs_itself": True},
            "setup": {"ansible_facts": DISTRIBUTION},
            "find": {"files": [{"path": "/sbin/shutdown"}]},
        }
        return own.get(name) or super()._answer(host, name, arguments, check_mode)

    def _command(self, line):
        boot_id = self.node.read("/proc/sys/kernel/random/boot_id")
        if "/sbin/shutdown" in line:
            self.on_shutdown()
        is_refused = "list-jobs" in line and (self.state == SLOW or boot_id in line)
        return {"rc": int(is_refused), "stdout": boot_id}

    def run(self, playbook, *options):
        # The fake node has no sudo.
        return super().run(playbook, "-e", "ansible_become=false", *options)


@pytest.fixture
def fleet(request, tmp_path, node):
    with FakeBmc(getattr(request, "param", None), tmp_path) as bmc:
        yield RebootingFleet(tmp_path, node, bmc)


def rejection(node):
    last = trial.last(node)
    assert last["stage"] == trial.REJECTED
    return last["reason"]


@pytest.mark.parametrize(("playbook", "ending"), [(TUNE, "still starts generation base"), (ROLL_OUT, "rolled back: 1")])
def test_a_silent_node_is_reset_once_and_its_trial_has_failed(fleet, node, playbook, ending):
    status, output = fleet.run(playbook, "-vvv")
    assert (status, fleet.bmc.resets, ending in output) == (2, ["ForceRestart"], True), output[-3000:]
    assert (store.booted_id(node), "audit=0" in booted_arguments(node)) == ("base", False)
    reason = "the node was silent for 1 s, and was reset through its BMC (ForceRestart); it has come back"
    assert rejection(node) == reason
    written = output + "".join(path.read_text() for path in fleet.reports.rglob("*") if path.is_file())
    assert "bmc_username" in written
    assert PASSWORD.strip() not in written
    assert base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode() not in written


def test_a_node_that_stays_silent_gets_no_second_reset_from_this_rollout_or_the_next(fleet):
    fleet.bmc.on_reset = lambda kind: None
    status, output = fleet.run(ROLL_OUT)
    assert (status, "was reset through its BMC (ForceRestart); it has not come back" in output) == (2, True), output
    assert (fleet.run(ROLL_OUT)[0], fleet.bmc.resets) == (2, ["ForceRestart"])


def test_the_reboot_that_takes_a_trial_back_is_not_reset(fleet):
    """The node hangs while it shuts down, so the reset starts the trial. It hangs again on its way back."""
    fleet.on_shutdown = lambda: setattr(fleet, "state", SILENT)
    status, output = fleet.run(ROLL_OUT)
    assert (status, fleet.state, fleet.bmc.resets) == (2, SILENT, ["ForceRestart"]), output[-3000:]
    assert "was reset through its BMC" in rejection(fleet.node)


@pytest.mark.parametrize("state", [None, SLOW, NO_LOGIN], ids=["never-down", SLOW, NO_LOGIN])
def test_a_node_that_answers_is_not_reset(fleet, state):
    fleet.on_shutdown = lambda: state and fleet.boot(state)
    status, output = fleet.run(TUNE)
    assert (status != 0, fleet.bmc.resets) == (True, [])
    assert "it answers, so it was not reset" in output


def test_a_node_that_its_own_deadline_is_rebooting_is_awaited(fleet, node):
    def pass_the_deadline(line):
        if fleet.state == SLOW and "list-jobs" not in line and "boot_id" not in line:
            fleet.state = SILENT
        elif fleet.state == SILENT and "list-jobs" in line:
            fleet.boot(UP)

    fleet.on_shutdown, fleet.on_command = lambda: fleet.boot(SLOW), pass_the_deadline
    assert (fleet.run(TUNE)[0], fleet.bmc.resets, store.booted_id(node)) == (2, [], "base")
    assert "came back without a reset" in rejection(node)


def test_a_good_trial_and_check_mode_reset_nothing_and_a_tuned_node_needs_no_bmc(fleet, node):
    fleet.on_shutdown = lambda: fleet.boot(UP)
    assert (fleet.run(TUNE, "--check")[0], len(node.boots)) == (0, 1)
    assert (fleet.run(TUNE)[0], "audit=0" in booted_arguments(node), fleet.bmc.resets) == (0, True, [])
    fleet.bmc.busy_answers = 99
    assert (fleet.run(ROLL_OUT)[0], fleet.bmc.busy_answers) == (0, 99)
    status, output = fleet.run("playbooks/rollback.yml")
    assert (status, store.booted_id(node), "the node could not be reset" in output) == (0, "base", True), output


def test_without_consent_the_bmc_is_left_alone(fleet):
    fleet.variables["bmc_reset"], fleet.bmc.busy_answers = False, 99
    status, output = fleet.run(TUNE)
    assert (status != 0, "Timed out waiting" in output, fleet.bmc.busy_answers) == (True, True, 99)


@pytest.mark.parametrize("playbook", [TUNE, ROLL_OUT])
@pytest.mark.parametrize("cause", ["needs node_tuning_bmc_url", "no answer in 1 s", "which is not this node"])
def test_a_bmc_that_could_not_reset_the_node_is_named_before_any_drain_or_change(fleet, playbook, cause):
    fleet.bmc.is_silent, fleet.bmc.uuid = "answer" in cause, UUID[:-1] + "4"
    fleet.variables.update({"bmc_url": ""} if "bmc_url" in cause else {"bmc_timeout": 1} if "answer" in cause else {})
    status, output = fleet.run(playbook)
    assert (status, "node_tuning_bmc_reset is true, but" in output, cause in output) == (2, True, True), output
    assert [name for name in fleet.calls if not name.endswith(("_info", "_facts"))] == []


@needs_data
@pytest.mark.parametrize("fleet", [DELL], indirect=True)
@pytest.mark.parametrize(
    "attributes", [{"ProcHwPrefetcher": False}, {"smt": False}, {}], ids=["shared", "own", "someone-elses"]
)
def test_a_reboot_that_carries_a_bios_change_is_not_reset(fleet, attributes):
    fleet.variables["bios"] = {"attributes": attributes}
    if not attributes:
        fleet.bmc.schedule(BootMode="Other")
    # The BMC shows nothing as pending once the firmware has begun.
    fleet.on_shutdown = lambda: (fleet.hang(), fleet.bmc.reboot())
    _, output = fleet.run(TUNE)
    assert (fleet.state, fleet.bmc.resets, "will not be reset" in output) == (SILENT, [], True), output[-3000:]
