"""How much time each source took from one CPU, and when."""

from array import array
from typing import Dict, NamedTuple, Optional

from .owners import Owner

SLOTS = 100
# Each costs about 1 kB. A job can give its threads any number of names.
MOST_ENTRIES = 65536
OTHERS = "other sources"


class Source(NamedTuple):
    kind: str
    # A function, an interrupt's handler, or nothing for a thread.
    what: str
    # The thread itself, or the one that sent the call, queued the work or waited for the timer.
    owner: Optional[Owner] = None
    # An interrupt's number, what keeps a tick running, or the kind of worker.
    detail: str = ""


class Entry:
    __slots__ = ("by_slot", "count", "longest_us", "stolen_us")

    def __init__(self) -> None:
        self.count = self.stolen_us = self.longest_us = 0
        self.by_slot = array("I", [0]) * SLOTS


class Ledger:
    def __init__(self, began_us: int, ended_us: int, most_entries: int) -> None:
        self._began_us, self._most_entries = began_us, most_entries
        self._slot_us = (ended_us - began_us) // SLOTS + 1
        self.entries: Dict[Source, Entry] = {}

    def charge(self, source: Source, until_us: int, stolen_us: int, count: int) -> None:
        entry = self.entries.get(source)
        if entry is None:
            if len(self.entries) >= self._most_entries:
                source = Source(source.kind, OTHERS)
            entry = self.entries.setdefault(source, Entry())
        entry.count += count
        entry.stolen_us += stolen_us
        if stolen_us > entry.longest_us:
            entry.longest_us = stolen_us
        slot, room = divmod(until_us - self._began_us, self._slot_us)
        slot = slot if 0 <= slot < SLOTS else max(0, min(slot, SLOTS - 1))
        while stolen_us > room and slot:
            entry.by_slot[slot] += room
            slot, stolen_us, room = slot - 1, stolen_us - room, self._slot_us
        entry.by_slot[slot] += stolen_us
