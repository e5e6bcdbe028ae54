"""The entries of a System Resource Affinity Table (ACPI 6.5, 5.2.16). Unknown kinds pass through untouched."""

import struct
from typing import List, NamedTuple, Optional

from ...common import TuningError
from .tables import Table

_PREAMBLE = 12
_LOCAL_APIC, _MEMORY, _X2APIC, _GICC, _INITIATOR = 0, 1, 2, 3, 5
_ENABLED, _HOT_PLUGGABLE, _NON_VOLATILE = 1, 2, 4


class _Layout(NamedTuple):
    """Offsets of the 32-bit fields, except that a local APIC's id and domain are single bytes."""

    length: int
    domain: int
    flags: int
    cpu_id: Optional[int]


_LAYOUTS = {
    _LOCAL_APIC: _Layout(length=16, domain=2, flags=4, cpu_id=3),
    _MEMORY: _Layout(length=40, domain=2, flags=28, cpu_id=None),
    _X2APIC: _Layout(length=24, domain=4, flags=12, cpu_id=8),
    _GICC: _Layout(length=18, domain=2, flags=10, cpu_id=6),
    _INITIATOR: _Layout(length=32, domain=4, flags=24, cpu_id=None),
}


class Entry(NamedTuple):
    data: bytes
    table_revision: int

    def _word(self, offset: int) -> int:
        return int.from_bytes(self.data[offset : offset + 4], "little")

    @property
    def _flags(self) -> int:
        return self._word(_LAYOUTS[self.data[0]].flags) if self.data[0] in _LAYOUTS else 0

    @property
    def is_enabled(self) -> bool:
        return bool(self._flags & _ENABLED)

    @property
    def is_memory(self) -> bool:
        return self.data[0] == _MEMORY

    @property
    def is_ram(self) -> bool:
        return self.is_memory and self._flags & (_ENABLED | _NON_VOLATILE) == _ENABLED

    @property
    def is_hot_pluggable(self) -> bool:
        return bool(self._flags & _HOT_PLUGGABLE)

    @property
    def domain(self) -> int:
        """In a table of revision 1, only the low byte counts for CPUs and memory."""
        if self.data[0] == _LOCAL_APIC:
            high = int.from_bytes(self.data[9:12], "little") if self.table_revision > 1 else 0
            return high << 8 | self.data[2]
        domain = self._word(_LAYOUTS[self.data[0]].domain)
        return domain & 0xFF if self.is_memory and self.table_revision <= 1 else domain

    @property
    def cpu_id(self) -> Optional[int]:
        offset = _LAYOUTS[self.data[0]].cpu_id if self.is_enabled else None
        if offset is None:
            return None
        return self.data[offset] if self.data[0] == _LOCAL_APIC else self._word(offset)

    @property
    def span(self) -> List[int]:
        start, length = struct.unpack_from("<QQ", self.data, 8)
        return [start, start + length]

    def in_domain(self, domain: int) -> "Entry":
        data = bytearray(self.data)
        if data[0] == _LOCAL_APIC:
            data[2], data[9:12] = domain, bytes(3)
        else:
            struct.pack_into("<I", data, _LAYOUTS[data[0]].domain, domain)
        return Entry(bytes(data), self.table_revision)

    def with_span(self, start: int, end: int) -> "Entry":
        return Entry(self.data[:8] + struct.pack("<QQ", start, end - start) + self.data[24:], self.table_revision)


def entries(table: Table) -> List[Entry]:
    found, rest = [], table.body[_PREAMBLE:]
    while rest:
        least = _LAYOUTS[rest[0]].length if rest[0] in _LAYOUTS else 2
        if len(rest) < 2 or not least <= rest[1] <= len(rest):
            raise TuningError("the firmware's SRAT has a damaged entry")
        found.append(Entry(rest[: rest[1]], table.revision))
        rest = rest[rest[1] :]
    return found


def with_entries(table: Table, new_entries: List[Entry]) -> Table:
    return table._replace(body=table.body[:_PREAMBLE] + b"".join(entry.data for entry in new_entries))


def domains_by_node(all_entries: List[Entry]) -> List[int]:
    """Linux numbers its nodes by each domain's first appearance, and reads the memory entries last."""
    enabled = [entry for entry in all_entries if entry.is_enabled]
    ordered = [entry.domain for entry in sorted(enabled, key=lambda entry: entry.is_memory)]
    return sorted(set(ordered), key=ordered.index)
