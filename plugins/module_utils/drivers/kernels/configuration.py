"""Configuration fragments, and whether each of their options took."""

import re
from typing import Dict, List

from ...common import TuningError

_SETTING = re.compile(r"(CONFIG_\w+) *= *(.+)|# *(CONFIG_\w+) is not set")


def options(text: str, name: str) -> Dict[str, str]:
    found = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        match = _SETTING.fullmatch(line)
        if match:
            found[match.group(1) or match.group(3)] = match.group(2) or "n"
        elif line and not line.startswith("#"):
            raise TuningError(f"{name}, line {number}: write CONFIG_NAME=value, not {line[:60]!r}")
    return found


def render(settings: Dict[str, str]) -> str:
    return "".join(
        f"# {name} is not set\n" if value == "n" else f"{name}={value}\n" for name, value in settings.items()
    )


def not_taken(wanted: Dict[str, str], final: Dict[str, str]) -> List[str]:
    """Kconfig drops, in silence, an option that it does not know or whose dependencies are unmet."""
    return [
        f"{name}={value} ({'it is ' + final[name] if name in final else 'unknown, or its dependencies are unmet'})"
        for name, value in sorted(wanted.items())
        if final.get(name, "n") != value
    ]
