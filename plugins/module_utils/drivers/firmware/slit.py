"""The System Locality Information Table (ACPI 6.5, 5.2.17): distances between proximity domains."""

import struct
from typing import Dict, List, Optional

from ...common import TuningError
from .tables import Table

_LOCAL, _REMOTE, _UNREACHABLE = 10, 20, 255
Matrix = List[List[int]]


def distances(table: Optional[Table], domain_count: int) -> Matrix:
    """The matrix as Linux uses it: 10 and 20 stand in for a table that is missing or invalid."""
    rows: Matrix = []
    if table:
        count = int.from_bytes(table.body[:8], "little")
        if len(table.body) < 8 + count * count:
            raise TuningError("the firmware's SLIT is cut short")
        rows = [list(table.body[8 + row * count : 8 + (row + 1) * count]) for row in range(count)]
    if not all(cell == _LOCAL if a == b else cell > _LOCAL for a, row in enumerate(rows) for b, cell in enumerate(row)):
        rows = []
    known, size = len(rows), max(len(rows), domain_count)
    return [
        [rows[a][b] if max(a, b) < known else _LOCAL if a == b else _REMOTE for b in range(size)] for a in range(size)
    ]


def widened(matrix: Matrix, parents: Dict[int, int]) -> Matrix:
    """Add the system domains, each at its parent's distances.

    As on Fugaku, the two sides are further apart than any two sockets. The kernel's own allocations,
    which no cpuset holds, then use up one side before they spill into the other.
    """
    gap = max(matrix[a][b] for a in parents.values() for b in parents.values())

    def distance(a: int, b: int) -> int:
        physical = matrix[parents.get(a, a)][parents.get(b, b)]
        if (a in parents) == (b in parents) or physical == _UNREACHABLE:
            return physical
        return min(physical + gap, _UNREACHABLE - 1)

    size = len(matrix) + len(parents)
    return [[distance(a, b) for b in range(size)] for a in range(size)]


def with_distances(table: Table, matrix: Matrix) -> Table:
    return table._replace(body=struct.pack("<Q", len(matrix)) + b"".join(bytes(row) for row in matrix))
