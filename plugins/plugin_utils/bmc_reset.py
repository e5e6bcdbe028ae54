"""When a node that stays silent in its trial boot may be reset through its BMC, and what becomes of it."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from ..module_utils.common import PREFIX, Json, TuningError
from ..module_utils.drivers.schedulers import drain
from ..module_utils.operations.pins import request_for
from ..module_utils.planning.facts import Facts
from ..module_utils.planning.plan import Plan
from .redfish.power import RedfishPower

_NOT_IN_THIS_REBOOT = "so the node will not be reset if it stays silent in that reboot."


class Readiness(NamedTuple):
    # The node's UUID and serial number, if it may be reset in its next boot.
    identity: Json | None = None
    warning: str | None = None


class Outcome(NamedTuple):
    message: str
    is_reset: bool = False


class Node(Protocol):
    def answers(self) -> bool: ...

    def comes_back(self, seconds: int) -> bool: ...


def check(values: Json, facts: Facts, plan: Plan, call: Callable[[str, Json], Json], is_rollback: bool) -> Readiness:
    """Before any drain. A BMC stands in the way only of a reboot, and never of a rollback."""
    if not values["bmc_reset"] or not plan["reboot_reasons"] or facts["is_capture"] or facts["boot"]["is_diskless"]:
        return Readiness()
    identity = _read_identity(values, facts, call)
    try:
        has_bios_change = RedfishPower(values, identity).has_pending_bios_change()
    except TuningError as error:
        fault = f"{PREFIX}bmc_reset is true, but the node could not be reset. {error}."
        if values["reboot"] and not is_rollback:
            raise TuningError(f"{fault} Put that right, or write false.") from None
        return Readiness(warning=fault)
    if "bios" in plan["steps"]:
        return Readiness(warning=f"A reset could damage a BIOS while it changes, {_NOT_IN_THIS_REBOOT}")
    if has_bios_change:
        return Readiness(warning=f"Someone else's BIOS change awaits the next boot, {_NOT_IN_THIS_REBOOT}")
    # The node may be silent to ssh alone. A scheduler that is running has had to be drained already.
    enabled = [name for name, state in sorted(facts["services"]["schedulers"].items()) if state == "enabled"]
    if enabled and not (facts["scheduler"] and facts["scheduler"]["state"] == drain.DRAINED):
        cause = f"The node is not drained, and {' or '.join(enabled)} could start jobs once it has booted"
        return Readiness(warning=f"{cause}, {_NOT_IN_THIS_REBOOT}")
    return Readiness(identity)


def _read_identity(values: Json, facts: Facts, call: Callable[[str, Json], Json]) -> Json:
    """It is read along with a BIOS pin, and an empty pin costs nothing more."""
    empty_pin: Json = {"version": None, "command": None, "attributes": {}}
    request = request_for({**values, "kernel": None, "bios": empty_pin}, facts, ["bios"])
    return dict(call("node_pins_info", {"request": request})["pins"]["bios"]["identity"])


def recover(values: Json, identity: Json, node: Node, has_booted: bool) -> Outcome:
    """After the time-out. has_booted is for a node that answered from its new kernel, and did not finish booting."""
    seconds = values["reboot_timeout"]
    spared = Outcome(f"the node had not finished its reboot after {seconds} s; it answers, so it was not reset")
    if node.answers():
        return spared
    # Its own deadline has just passed, so it is silent because it is rebooting itself.
    if has_booted and node.comes_back(seconds):
        return Outcome(f"the node had not finished its boot after {seconds} s, and came back without a reset")
    try:
        power = RedfishPower(values, identity)
        has_bios_change = power.has_pending_bios_change()
        if node.answers():
            return spared
        if has_bios_change:
            outcome = Outcome("was not reset, since a BIOS change is under way")
        else:
            outcome = Outcome(f"was reset through its BMC ({power.reset()})", is_reset=True)
    except TuningError as error:
        # The BMC may have acted all the same, and the node's own deadline is still to come.
        outcome = Outcome(f"its reset failed or was not confirmed ({error})")
    ending = "it has come back" if node.comes_back(seconds) else f"it has not come back in another {seconds} s"
    return outcome._replace(message=f"the node was silent for {seconds} s, and {outcome.message}; {ending}")
