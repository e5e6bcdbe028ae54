"""dnf5's file of version locks. It is edited as text, so that the site's entries and comments stay as they are."""

import operator
import re
from typing import List, NamedTuple, Sequence, Tuple

from ...common import TuningError
from ...values import versions
from .dnf import without_zero_epoch

PATH = "/etc/dnf/versionlock.toml"
_VERSION = "1.0"
_COMMENT = "Pinned by node-tuning"
_ENTRY = re.compile(r"(?m)^[ \t]*\[\[ *packages *\]\]")
# A key with a string, or else a comment.
_PAIR = re.compile(r"""(\w+) *= *(?:"((?:\\.|[^"\\])*)"|'([^']*)')|#.*""")
# What 'dnf5 versionlock clear' leaves. TOML allows no entry to follow it.
_EMPTY_LIST = re.compile(r"(?m)^packages *= *\[\s*\][ \t\r]*\n?")
_COMPARATORS = {
    **dict.fromkeys(("=", "=="), operator.eq),
    **dict.fromkeys(("!=", "<>"), operator.ne),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Condition(NamedTuple):
    key: str
    comparator: str
    value: str


class Lock(NamedTuple):
    name: str
    conditions: List[Condition]

    def __str__(self) -> str:
        return " ".join([self.name, *(word for condition in self.conditions for word in condition)])

    def allows(self, version: str) -> bool:
        """A kernel's release does not tell its epoch, and dnf5 itself reports a lock on another architecture."""
        return all(
            _COMPARATORS[comparator](_order(version), _order(value))
            for key, comparator, value in self.conditions
            if key == "evr" and comparator in _COMPARATORS
        )


def _order(version: str) -> List[List[Tuple[int, int, str]]]:
    return [versions.order(part) for part in version.rpartition(":")[2].split("-")]


def _strings(text: str, wanted: str) -> List[str]:
    return [basic or literal for key, basic, literal in _PAIR.findall(text) if key == wanted]


def _split(text: str) -> List[str]:
    """What comes before the first entry, and then each entry."""
    starts = [0, *(match.start() for match in _ENTRY.finditer(text))]
    return [text[start:end] for start, end in zip(starts, [*starts[1:], len(text)])]


def _lock(entry: str) -> Lock:
    rows = zip(*(_strings(entry, key) for key in Condition._fields))
    conditions = [Condition(key, comparator, without_zero_epoch(value)) for key, comparator, value in rows]
    return Lock("".join(_strings(entry, "name")), conditions)


def read(text: str) -> List[Lock]:
    """None from a file that dnf5 would ignore."""
    head, *entries = _split(text)
    return [_lock(entry) for entry in entries] if _strings(head, "version") == [_VERSION] else []


def without(text: str, locks: Sequence[str]) -> str:
    head, *entries = _split(text)
    for lock in set(locks):
        # The site may have written the same lock since.
        same = [place for place, entry in enumerate(entries) if str(_lock(entry)) == lock]
        ours = max(same, key=lambda place: _COMMENT in entries[place])
        # A comment after one entry is about the next.
        entries[ours] = "".join(re.findall(r"(?m)^[ \t]*#.*\n?", entries[ours]))
    return head + "".join(entries)


def adding(text: str, locks: Sequence[str]) -> str:
    if not locks:
        return text
    text = _EMPTY_LIST.sub("", text)
    head, *entries = _split(text)
    if re.search(r"(?m)^[ \t]*packages *=", head):
        raise TuningError(
            f"{PATH} has its locks in one list, to which nothing can be appended; give each a [[packages]] table, "
            "as 'dnf5 versionlock add' does"
        )
    if not entries and not _strings(head, "version"):
        text = f'version = "{_VERSION}"\n{text}'
    elif _strings(head, "version") != [_VERSION]:
        raise TuningError(
            f'{PATH} does not begin with version = "{_VERSION}", so dnf5 ignores it and nothing would keep the pin; '
            "put that line first"
        )
    return text + "\n" * (not text.endswith("\n")) + "".join(_entry(*lock.split()) for lock in locks)


def _entry(name: str, key: str, comparator: str, value: str) -> str:
    return (
        f'[[packages]]\nname = "{name}"\ncomment = "{_COMMENT}"\n'
        f'[[packages.conditions]]\nkey = "{key}"\ncomparator = "{comparator}"\nvalue = "{value}"\n'
    )
