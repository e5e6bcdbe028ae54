"""Which BMC may reset a node, and with what."""

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.policy.variables import resolve
from plugins.plugin_utils import bmc_reset
from plugins.plugin_utils.redfish.power import RedfishPower
from tests.unit.machine import needs_data

from .fake_bmc import DELL, HPE, LENOVO, PASSWORD, RESET, SUPERMICRO, UUID, FakeBmc

OWN = {"uuid": UUID, "serial": "B0T4N03"}
NEIGHBOUR = UUID[:-1] + "4"


@pytest.fixture
def bmc(request, tmp_path):
    with FakeBmc(getattr(request, "param", None), tmp_path) as running:
        yield running


def power(bmc, identity=OWN):
    return RedfishPower(resolve(bmc.variables).values, identity)


class Node:
    """It is silent, but for the looks that are given."""

    def __init__(self, *looks):
        self.looks, self.waits = list(looks), 0

    def answers(self):
        return bool(self.looks) and self.looks.pop(0)

    def comes_back(self, seconds):
        self.waits += 1
        return False


def recover(bmc, node, has_booted=False):
    return bmc_reset.recover(resolve({**bmc.variables, "bmc_timeout": 2}).values, OWN, node, has_booted).message


@pytest.mark.parametrize("is_in_action_info", [False, True])
@pytest.mark.parametrize(
    ("state", "allowed", "sent"),
    [
        ("On", ["GracefulRestart", "PowerCycle", "ForceRestart"], ["ForceRestart"]),
        ("On", ["On", "ForceOff", "PowerCycle"], ["PowerCycle"]),
        ("On", ["On", "ForceOff", "GracefulRestart"], ["ForceOff", "On"]),
        ("Off", ["On", "ForceRestart"], ["On"]),
        ("Off", ["ForceOn", "ForceOff"], ["ForceOn"]),
    ],
)
def test_a_reset_has_a_type_that_the_bmc_allows(bmc, state, allowed, sent, is_in_action_info):
    bmc.power, bmc.reset_types[:] = state, allowed
    if is_in_action_info:
        bmc.reset_action = {"target": RESET, "@Redfish.ActionInfo": "/redfish/v1/Systems/1/ResetActionInfo"}
    power(bmc).reset()
    assert (bmc.resets, bmc.power) == (sent, "On")


def test_a_bmc_that_lists_no_types_gets_the_usual_one(bmc):
    bmc.reset_action = {"target": RESET}
    assert power(bmc).reset() == "ForceRestart"


def test_a_bmc_that_could_only_ask_the_kernel_or_leave_the_node_off_will_not_do(bmc):
    bmc.reset_types[:] = ["GracefulRestart", "ForceOff", "Nmi"]
    with pytest.raises(TuningError, match="allows only GracefulRestart, ForceOff, Nmi"):
        power(bmc)


@pytest.mark.parametrize("status", [429, 500, 502, 503, 504])
def test_a_reset_that_gets_an_error_is_not_sent_again_and_the_node_is_awaited(bmc, status):
    bmc.reset_status, node = status, Node()
    message = recover(bmc, node)
    assert (bmc.resets, node.waits) == (["ForceRestart"], 1)
    assert f"was not confirmed (The BMC at {bmc.variables['bmc_url']}: POST {RESET} gave {status}" in message
    assert PASSWORD.strip() not in message


def test_a_reset_that_gets_no_answer_is_not_sent_again(bmc):
    bmc.on_reset = lambda kind: bmc.closing.wait(10)
    assert "no answer in 2 s" in recover(bmc, Node())
    assert bmc.resets == ["ForceRestart"]


@pytest.mark.parametrize(
    ("identity", "uuid", "serial"),
    [
        ({"uuid": None, "serial": None}, UUID, "B0T4N03"),
        (OWN, None, None),
        ({"uuid": "0" * 32, "serial": "Default string"}, "0" * 32, "Default string"),
        (OWN, NEIGHBOUR, "B0T4N03"),
    ],
    ids=["unread", "not-shown", "placeholders", "same-chassis"],
)
def test_a_bmc_that_is_not_proven_to_be_the_nodes_will_not_do(bmc, identity, uuid, serial):
    bmc.uuid, bmc.serial = uuid, serial
    with pytest.raises(TuningError, match="does not prove it to be this node"):
        power(bmc, identity)


@pytest.mark.parametrize("identity", [{"uuid": UUID, "serial": "OTHER"}, {"uuid": "0" * 32, "serial": "B0T4N03"}])
def test_a_uuid_is_proof_and_so_is_a_serial_number_where_there_is_no_uuid(bmc, identity):
    assert power(bmc, identity).reset() == "ForceRestart"


def test_an_address_that_has_passed_to_another_machine_since_the_check_resets_nothing(bmc):
    bmc.uuid, bmc.serial = NEIGHBOUR, "B0T4N04"
    assert "which is not this node" in recover(bmc, Node())
    assert bmc.resets == []


def test_a_node_that_answers_while_its_bmc_is_read_is_not_reset(bmc):
    assert "it answers, so it was not reset" in recover(bmc, Node(False, True))
    assert bmc.resets == []


def test_a_node_that_hangs_in_its_own_reboot_is_reset_after_a_further_wait(bmc):
    node = Node()
    bmc.on_reset = lambda kind: bmc.resets.append(node.waits)
    assert "it has not come back in another 1800 s" in recover(bmc, node, has_booted=True)
    assert (bmc.resets, node.waits) == (["ForceRestart", 1], 2)


@needs_data
@pytest.mark.parametrize("bmc", [DELL, HPE, LENOVO, SUPERMICRO], indirect=True)
def test_a_pending_bios_change_prevents_the_reset(bmc):
    assert not power(bmc).has_pending_bios_change()
    bmc.schedule(BootMode="Other")
    assert "was not reset, since a BIOS change is under way" in recover(bmc, Node())
    assert bmc.resets == []


@needs_data
@pytest.mark.parametrize("bmc", [SUPERMICRO], indirect=True)
def test_a_bmc_without_the_licence_for_its_bios_still_resets(bmc):
    recorded = bmc.get
    bmc.get = lambda path: (403, {}) if "Bios" in path else recorded(path)
    assert "was reset through its BMC (ForceRestart)" in recover(bmc, Node())


@pytest.mark.parametrize(
    ("unit", "state", "may_reset"),
    [("enabled", "open", False), ("enabled", None, False), ("enabled", "drained", True), ("installed", "open", True)],
)
def test_a_node_whose_scheduler_could_start_jobs_after_the_boot_is_not_reset(bmc, monkeypatch, unit, state, may_reset):
    """Its silence may be no more than sshd's."""
    monkeypatch.setattr(bmc_reset, "_read_identity", lambda values, facts, call: OWN)
    facts = {
        "is_capture": False,
        "boot": {"is_diskless": False},
        "services": {"schedulers": {"slurm": unit}},
        "scheduler": state and {"state": state},
    }
    values = resolve({**bmc.variables, "bmc_reset": True, "reboot": True}).values
    ready = bmc_reset.check(values, facts, {"reboot_reasons": ["arguments"], "steps": {}}, None, is_rollback=False)
    assert (ready.identity == OWN, "slurm could start jobs" in (ready.warning or "")) == (may_reset, not may_reset)
