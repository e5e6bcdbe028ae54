"""The energy counter or the power reading of a node's chassis."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ...module_utils.common import Json
from ...module_utils.values.probe_catalog import BMC
from .identity import has_another_uuid
from .system import System

# An enclosure or a rack feeds other nodes too, and a card or a module is only a part of this one.
_ONE_NODE = ("RackMount", "StandAlone", "Blade", "Sled", "Cartridge", "Other")
_ENVIRONMENT, _OLDER_POWER = "EnvironmentMetrics", "Power"


class _Source(NamedTuple):
    resource: str
    field: str
    # What a counter's unit is in joules. A reading of power has none.
    joules: float | None = None


# In order of preference. A count of kilowatt-hours may move only a few times in an hour.
_SOURCES = (
    _Source(_ENVIRONMENT, "EnergyJoules", 1),
    _Source(_ENVIRONMENT, "PowerWatts"),
    _Source(_OLDER_POWER, "PowerConsumedWatts"),
    _Source(_ENVIRONMENT, "EnergykWh", 3.6e6),
)


def _value(source: _Source, body: Json) -> float | None:
    """A BMC gives null or 0 for a sensor that it lacks or has lost."""
    if source.resource == _ENVIRONMENT:
        value = (body.get(source.field) or {}).get("Reading")
    else:
        controls = body.get("PowerControl") or []
        whole = [each for each in controls if not str(each.get("PhysicalContext")).endswith("Subsystem")]
        value = whole[0].get(source.field) if whole else None
    return value * (source.joules or 1) if isinstance(value, int | float) and 0 < value < math.inf else None


class RedfishMeter:
    def __init__(self, values: Json, identity: Json) -> None:
        """Fails unless the BMC measures a chassis that holds this node and no other."""
        self._system = system = System(values, identity)
        if has_another_uuid(system.body, identity):
            raise system.mismatch("which is not this node")
        with system.expecting_redfish():
            found = next(self._working_sources(), None)
        if found is None:
            raise system.client.fault("it shows neither energy nor power for a chassis that holds this node alone")
        self._source, self._path = found
        self.name, self.is_counter = f"{BMC}:{self._source.field}", self._source.joules is not None

    def _working_sources(self) -> Iterator[tuple[_Source, str]]:
        client = self._system.client
        for link in self._system.body.get("Links", {}).get("Chassis", []):
            chassis = client.get(link["@odata.id"]).body
            is_shared = len(chassis.get("Links", {}).get("ComputerSystems", [])) > 1
            if is_shared or chassis.get("ChassisType", "Other") not in _ONE_NODE:
                continue
            for source in _SOURCES:
                path = chassis.get(source.resource, {}).get("@odata.id")
                if path and _value(source, client.get_if_there(path).body):
                    yield source, path

    def read(self) -> float:
        """Joules from a counter, and otherwise watts."""
        with self._system.expecting_redfish():
            value = _value(self._source, self._system.client.get(self._path).body)
        if value is None:
            raise self._system.client.fault(f"it gave no reading of {self._source.field}")
        return value
