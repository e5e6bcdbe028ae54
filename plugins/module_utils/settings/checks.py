"""What must be true of a tuned node, and the result of looking for it in the running kernel."""

from typing import Iterable, NamedTuple, Optional, Sequence, Set

from ..common import Record
from ..host.kernel import running_arguments, selected
from ..host.tree import Host
from ..values import cmdline, cpulist

PASS, FAIL, PENDING_REBOOT, UNSUPPORTED, UNKNOWN = "pass", "fail", "pending_reboot", "unsupported", "unknown"
REAPPLY = "Something else changed it. Find out what, then run 'node-tuning apply' or tune-worker.yml."
OTHER_ENTRY = "Another boot entry was started, or this one was edited at the menu. Run tune-worker.yml."
NEEDS_ROOT = "Run the check as root."
_LISTED = 8


class CheckRecord(Record):
    """A check as 'verify --json', the modules and HOST.json give it."""

    id: str
    status: str
    wanted: str
    found: str
    hint: str


class Rule(NamedTuple):
    """One thing that must be true of a node. Its methods compare what is wanted with what was found."""

    id: str
    # Sentences with no full stop, for when it holds and for when it does not.
    right: str
    wrong: str
    # What to do when it does not hold.
    hint: str = REAPPLY
    # Whether a failure at boot closes the node to jobs.
    blocks: bool = False
    # Whether nothing on the node could make the answer known, so that a drain or a reboot would be in vain.
    is_unknowable: bool = False

    def result(self, status: str, wanted: object, found: object, hint: str = "") -> "Check":
        return Check(self, status, str(wanted), str(found), hint or ("" if status == PASS else self.hint))

    def unknown(self, why: str, wanted: object, found: object, hint: str = NEEDS_ROOT) -> "Check":
        """why is a sentence on what could not be seen, since neither of the rule's own is known to be true."""
        return self._replace(wrong=why).result(UNKNOWN, wanted, found, hint)

    def judged(self, holds: bool, wanted: object, found: object) -> "Check":
        return self.result(PASS if holds else FAIL, wanted, found)

    def equal(self, wanted: object, found: Optional[object]) -> "Check":
        return self.judged(str(wanted) == str(found), wanted, "missing" if found is None else found)

    def same_set(self, wanted: Set[int], found: Set[int]) -> "Check":
        return self.judged(wanted == found, cpulist.render(wanted) or "none", cpulist.render(found) or "none")

    def knob(self, host: Host, path: str, wanted: object) -> "Check":
        return self.equal(wanted, selected(host.read(path)))

    def none_of(self, wanted: str, offenders: Sequence[object]) -> "Check":
        return self.judged(not offenders, wanted, listing(offenders))

    def kernel_arguments(self, host: Host, wanted: Sequence[str]) -> "Check":
        absent = cmdline.not_in_effect(wanted, running_arguments(host))
        return self.judged(not absent, " ".join(wanted), f"no {' '.join(absent)}" if absent else " ".join(wanted))


class Check(NamedTuple):
    rule: Rule
    status: str
    wanted: str
    found: str
    hint: str
    # That of its area, which verify adds.
    heading: str = ""

    @property
    def id(self) -> str:
        return self.rule.id

    @property
    def sentence(self) -> str:
        return self.rule.right if self.status == PASS else self.rule.wrong

    @property
    def is_fault(self) -> bool:
        return self.status == FAIL or (self.status == UNKNOWN and not self.rule.is_unknowable)

    def record(self) -> CheckRecord:
        return CheckRecord(id=self.id, status=self.status, wanted=self.wanted, found=self.found, hint=self.hint)


def listing(things: Sequence[object]) -> str:
    more = f" and {len(things) - _LISTED} more" if len(things) > _LISTED else ""
    return ", ".join(str(thing) for thing in things[:_LISTED]) + more or "none"


def statuses(checks: Iterable[Check]) -> Set[str]:
    return {check.status for check in checks}
