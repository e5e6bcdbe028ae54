"""Verify's result in the text format that node_exporter's textfile collector reads."""

from typing import Dict, List, Optional, Sequence, Tuple

from ..settings import checks
from ..settings.checks import Check
from ..state.presets import JobPreset
from .verify import blocking_failures, is_blocking

_STATUSES = (checks.PASS, checks.FAIL, checks.PENDING_REBOOT, checks.UNSUPPORTED, checks.UNKNOWN)
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})


def render(found: Optional[List[Check]], exit_code: int, now: float, preset: Optional[JobPreset] = None) -> bytes:
    """found is None if verify could not run. The file is still replaced, or an earlier pass would remain."""
    lines = _gauge("verify_exit_code", "0 all pass, 1 a check fails, 2 could not run, 3 unproven.", [({}, exit_code)])
    lines += _gauge("verify_timestamp_seconds", "When verify last ran.", [({}, int(now))])
    if found is not None:
        failures = len(blocking_failures(found))
        counts = [({"status": status}, sum(check.status == status for check in found)) for status in _STATUSES]
        lines += _gauge("blocking_failures", "Failed checks of job placement and memory.", [({}, failures)])
        lines += _gauge("checks", "Checks with each status.", counts)
        lines += _gauge("check_passed", "1 if the check passes, and 0 for any other status.", _each_check(found))
    if preset:
        lines += _gauge("preset", "1 for the preset that a job has put on.", [({"name": preset["name"]}, 1)])
    return "".join(f"{line}\n" for line in lines).encode(errors="replace")


def _each_check(found: List[Check]) -> List[Tuple[Dict[str, str], int]]:
    """The collector refuses a series that comes twice, so the worse of two with one id is kept."""
    worst = {check.id: check for check in sorted(found, key=lambda check: check.status != checks.PASS)}
    return [
        ({"check": name, "blocking": str(is_blocking(check)).lower()}, int(check.status == checks.PASS))
        for name, check in sorted(worst.items())
    ]


def _gauge(name: str, meaning: str, series: Sequence[Tuple[Dict[str, str], int]]) -> List[str]:
    lines = [f"# HELP node_tuning_{name} {meaning}", f"# TYPE node_tuning_{name} gauge"]
    for labels, value in series:
        pairs = ",".join(f'{key}="{text.translate(_ESCAPES)}"' for key, text in labels.items())
        lines.append(f"node_tuning_{name}{{{pairs}}} {value}" if pairs else f"node_tuning_{name} {value}")
    return lines
