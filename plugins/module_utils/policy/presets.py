"""node_tuning_presets: named settings that one job may ask for."""

import difflib
import re
from typing import Dict

from ..common import PREFIX, BadValue
from ..settings import table
from . import scalars

# Each needs no boot, is undone by writing the old value back, and guards nothing. Pages that ksm has merged stay merged
# after the job, and tell one process of another's memory. sysctl and sysfs could name anything.
_NOT_FOR_JOBS = ("ksm", "machine_check_interval", "nmi_watchdog")
PRESET_VARIABLES = (*(name for name in table.WITH_VARIABLES if name not in _NOT_FOR_JOBS), "idle_latency_us")
_MOST_PRESETS = 64
_EXAMPLE = "{no_thp: {thp: never}}"


def presets(value: object, parsers: Dict[str, scalars.Parser[object]]) -> Dict[str, Dict[str, object]]:
    """parsers has that of every variable of a node."""
    if not isinstance(value, dict):
        raise BadValue(f"write a mapping of names to settings, such as {_EXAMPLE}")
    if len(value) > _MOST_PRESETS:
        raise BadValue(f"this has more than {_MOST_PRESETS} presets")
    return {_name(name): _settings(name, given, parsers) for name, given in value.items()}


def _name(name: object) -> str:
    """It is a feature in slurm.conf, and part of a file's name."""
    if not isinstance(name, str):
        raise BadValue(f"YAML read a preset's name as {name!r}; quote it, and begin it with a letter")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_.-]{0,63}", name):
        raise BadValue(f"{name[:70]!r} will not do as a name; write a letter and up to 63 letters, digits, _, . or -")
    return name


def _settings(name: str, given: object, parsers: Dict[str, scalars.Parser[object]]) -> Dict[str, object]:
    written = {key: item for key, item in given.items() if item not in (None, "")} if isinstance(given, dict) else {}
    if not written:
        raise BadValue(f"the preset {name} needs a mapping of variables to values, as in {_EXAMPLE}")
    settings: Dict[str, object] = {}
    for key, item in written.items():
        variable = re.sub(f"^{PREFIX}", "", str(key))
        if variable in settings:
            raise BadValue(f"the preset {name} has {variable} twice; keep one")
        if variable not in PRESET_VARIABLES:
            raise BadValue(f"the preset {name} cannot set {variable[:60]}, {_why_not(variable, variable in parsers)}")
        try:
            settings[variable] = parsers[variable](item)
        except BadValue as error:
            reason = re.sub(f",( or)? {scalars.KEEP}$", "", str(error))
            raise BadValue(f"the preset {name} has {variable}: {str(item)[:60]}; {reason}") from None
        if settings[variable] == scalars.KEEP:
            raise BadValue(f"the preset {name} has {variable}: {scalars.KEEP}; give a value, or leave it to the policy")
    return settings


def _why_not(variable: str, is_known: bool) -> str:
    if is_known:
        return "which is not safe to change for one job; see docs/how-to/offer-presets.md for those that are"
    nearest = difflib.get_close_matches(variable.lower()[:60], PRESET_VARIABLES, n=1, cutoff=0)[0]
    return f"which is no setting of a node; the nearest is {nearest}"
