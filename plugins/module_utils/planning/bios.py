"""What a BIOS pin means for the rest of a plan."""

from ..common import Json
from ..drivers.bios import portable


def has_version(pin: Json, facts: Json) -> bool:
    """Some vendors write it one way in DMI and another in Redfish."""
    return pin["version"] in (None, facts["dmi"].get("bios_version"), facts["pins"]["bios"]["version"])


def may_change_topology(values: Json, facts: Json) -> bool:
    pin = values["bios"]
    if not pin:
        return False
    return any(map(portable.may_change_topology, facts["pins"]["bios"]["changes"])) or not has_version(pin, facts)
