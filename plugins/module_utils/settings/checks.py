"""The result of looking at one setting in the running kernel."""

from typing import Iterable, NamedTuple, Optional, Sequence, Set

from ..host.kernel import selected
from ..host.tree import Host
from ..values import cpulist

PASS, FAIL, PENDING_REBOOT, UNSUPPORTED, UNKNOWN = "pass", "fail", "pending_reboot", "unsupported", "unknown"
REAPPLY = "Something else changed it; find what, then run 'node-tuning apply' or tune-worker.yml."
NEEDS_ROOT = "Run the check as root."
_LISTED = 8


class Check(NamedTuple):
    id: str
    status: str
    wanted: str
    found: str
    hint: str = ""


def judged(check_id: str, holds: bool, wanted: object, found: object, hint: str = REAPPLY) -> Check:
    return Check(check_id, PASS if holds else FAIL, str(wanted), str(found), "" if holds else hint)


def equal(check_id: str, wanted: object, found: Optional[object], hint: str = REAPPLY) -> Check:
    return judged(check_id, str(wanted) == str(found), wanted, "missing" if found is None else found, hint)


def same_set(check_id: str, wanted: Set[int], found: Set[int], hint: str = REAPPLY) -> Check:
    return judged(check_id, wanted == found, cpulist.render(wanted) or "none", cpulist.render(found) or "none", hint)


def knob(check_id: str, host: Host, path: str, wanted: object) -> Check:
    return equal(check_id, wanted, selected(host.read(path)))


def none_of(check_id: str, wanted: str, offenders: Sequence[object], hint: str = REAPPLY) -> Check:
    return judged(check_id, not offenders, wanted, listing(offenders), hint)


def listing(things: Sequence[object]) -> str:
    more = f" and {len(things) - _LISTED} more" if len(things) > _LISTED else ""
    return ", ".join(str(thing) for thing in things[:_LISTED]) + more or "none"


def statuses(checks: Iterable[Check]) -> Set[str]:
    return {check.status for check in checks}
