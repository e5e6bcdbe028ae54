"""Reset a node through its BMC."""

import time

from ...module_utils.common import Json
from .bios import RedfishBios
from .client import Refused
from .identity import is_proven
from .system import System

# In order of preference. A graceful restart would ask the very kernel that hangs.
_RESTARTS, _STARTS, _STOP = ("ForceRestart", "PowerCycle"), ("On", "ForceOn"), "ForceOff"
_POWER_POLL_S = 2
_NOT_OFFERED = (403, 404, 405, 501)


class RedfishPower:
    def __init__(self, values: Json, identity: Json) -> None:
        """Fails unless the BMC is proven to be the node's, and can reset it."""
        self._system = system = System(values, identity)
        self._values = values
        if not is_proven(system.body, identity):
            raise system.mismatch(
                f"which does not prove it to be this node, with serial number {identity.get('serial')} and UUID "
                f"{identity.get('uuid')} (only root can read those)"
            )
        with system.expecting_redfish():
            action = system.body["Actions"]["#ComputerSystem.Reset"]
            self._target, allowed = action["target"], self._allowed_types(action)
        self._restart = next((kind for kind in _RESTARTS if kind in allowed), None)
        self._start = next((kind for kind in _STARTS if kind in allowed), None)
        if not self._restart and not (self._start and _STOP in allowed):
            raise system.client.fault(f"it allows only {', '.join(allowed)}, and none of those resets a hung node")

    def _allowed_types(self, action: Json) -> list[str]:
        """Redfish has two places for the list, and requires neither."""
        listed, info = action.get("ResetType@Redfish.AllowableValues"), action.get("@Redfish.ActionInfo")
        if not listed and info:
            parameters = self._system.client.get_if_there(info).body.get("Parameters", [])
            listed = next((each.get("AllowableValues") for each in parameters if each["Name"] == "ResetType"), None)
        return list(listed or (_RESTARTS[0], _STARTS[0]))

    def has_pending_bios_change(self) -> bool:
        """Some BMCs show the BIOS only with a licence, and then take no change to it either."""
        if "Bios" not in self._system.body:
            return False
        try:
            return RedfishBios(self._values, self._system.identity).has_pending_change()
        except Refused as error:
            if error.status not in _NOT_OFFERED:
                raise
            return False

    def reset(self) -> str:
        """Returns the types that were sent."""
        if self._start and self._is_off():
            return self._send(self._start)
        if self._restart:
            return self._send(self._restart)
        self._send(_STOP)
        deadline = time.monotonic() + self._system.client.timeout_s
        while not self._is_off() and time.monotonic() < deadline:
            time.sleep(_POWER_POLL_S)
        return f"{_STOP}, then {self._send(str(self._start))}"

    def _is_off(self) -> bool:
        return self._system.read().get("PowerState") == "Off"

    def _send(self, kind: str) -> str:
        self._system.client.post_once(self._target, {"ResetType": kind})
        return kind
