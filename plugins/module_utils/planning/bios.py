"""What a BIOS pin means for the rest of a plan."""

from typing import Optional

from ..drivers.bios import portable
from ..values.pins import BiosPin
from .facts import Facts, for_pin


def has_version(pin: BiosPin, facts: Facts) -> bool:
    """Some vendors write it one way in DMI and another in Redfish."""
    return pin["version"] in (None, facts["dmi"].get("bios_version"), for_pin(facts["pins"]["bios"])["version"])


def may_change_topology(pin: Optional[BiosPin], facts: Facts) -> bool:
    if not pin:
        return False
    state = for_pin(facts["pins"]["bios"])
    return any(map(portable.may_change_topology, [*state["changes"], *state["forced"]])) or not has_version(pin, facts)
