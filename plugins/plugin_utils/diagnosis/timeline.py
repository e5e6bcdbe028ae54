"""Draw when each CPU of a node lost time, and to which kind of cause."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ...module_utils.common import TuningError
from .. import documents
from ..fleet.fields import Fields
from .node import Diagnosed

UNLISTED = "unlisted"
# The shares of a slot at which a mark gets stronger.
STRENGTHS = (0.001, 0.01, 0.1)
MOST_CPUS = 256
# A kind of cause, and a strength.
Look = tuple[str, int]


class Row(NamedTuple):
    cpu: int
    loss: float


class Timeline(NamedTuple):
    slots: int
    rows: list[Row]
    # Each is an SVG path, in which a slot is one unit wide and a row one unit high.
    paths: dict[Look, str]


def draw(node: Diagnosed) -> Timeline:
    """Of a node with too many CPUs, those that lost most. Raises a TuningError if its file is damaged."""
    found = Fields(documents.read(node.path, {})).part("diagnosis")
    slots, kinds = found.integer("slots"), dict(enumerate(found.table("causes").of("kind", str)))
    if slots < 1:
        raise found.fault("slots", "1 or more")
    worst = sorted(found.parts("per_cpu"), key=lambda cpu: -cpu.integer("stolen_us"))[:MOST_CPUS]
    traced_us, rows = 1e6 * node.seconds, []
    strokes: dict[Look, list[str]] = defaultdict(list)
    for row, cpu in enumerate(sorted(worst, key=lambda cpu: cpu.integer("cpu"))):
        rows.append(Row(cpu.integer("cpu"), cpu.integer("stolen_us") / traced_us))
        marks = {
            slot: (kinds.get(index, UNLISTED), bisect_right(STRENGTHS, stolen_us * slots / traced_us))
            for slot, stolen_us, index in cpu.rows_of_integers("timeline", 3)
        }
        if not all(0 <= slot < slots for slot in marks):
            raise TuningError(f"the timeline of CPU {rows[-1].cpu} has a slot outside the trace")
        for look, first, length in _runs(marks):
            strokes[look].append(f"M{first} {row}h{length}")
    return Timeline(slots, rows, {look: "".join(parts) for look, parts in sorted(strokes.items())})


def _runs(marks: dict[int, Look]) -> Iterator[tuple[Look, int, int]]:
    """Like neighbours become one stroke, so that a steady tick costs a few bytes."""
    for (_offset, look), run in groupby(enumerate(sorted(marks)), lambda at: (at[1] - at[0], marks[at[1]])):
        slots = [slot for _place, slot in run]
        yield look, slots[0], len(slots)
