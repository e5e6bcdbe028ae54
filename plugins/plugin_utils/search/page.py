"""search/index.html: one file that needs no network and no script."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from ..change.wording import count, host_ranges
from ..fleet.page import REPORT_ROLE, render_plain_page
from . import records, verdict
from .course import steps_of
from .finished import Finished
from .space import changed_in, describe_in_full

# The effects' axis is only as wide as a table's column.
_MOST_TICKS, _MOST_TICKS_OF_EFFECTS = 7, 4
# Of an axis. Less would make the noise between equal runs look like an effect.
_LEAST_SPAN = 0.02


class Axis(NamedTuple):
    """For shares of today's value. It always has zero."""

    low: float
    high: float
    ticks: list[float]

    def at(self, share: float) -> float:
        """In percent of its length."""
        return round(100 * (share - self.low) / (self.high - self.low), 2)


def axis_for(shares: Iterable[float | None], most_ticks: int = _MOST_TICKS) -> Axis:
    known = [0, *(share for share in shares if share is not None and math.isfinite(share))]
    span = max(max(known) - min(known), _LEAST_SPAN)
    middle = (max(known) + min(known)) / 2
    low, high = middle - 0.56 * span, middle + 0.56 * span
    decade = 10.0 ** math.floor(math.log10(span / most_ticks))
    step = next(decade * times for times in (1, 2, 5, 10) if span / (decade * times) <= most_ticks)
    return Axis(low, high, [step * place for place in range(math.ceil(low / step), math.floor(high / step) + 1)])


def render(finished: Finished, made_at: str) -> bytes:
    answer, problem = finished.answer, finished.problem
    steps = steps_of(finished.runs, problem.goal)
    metered = [step for step in steps if step.energy is not None] if finished.meter else []
    limit = -problem.speed_loss if problem.goal == records.LEAST_ENERGY else None
    bounds = [bound for effect in answer.effects if effect.gain for bound in effect.gain]
    context = {
        "finished": finished,
        "made_at": made_at,
        "nodes": host_ranges(finished.nodes),
        "winning": changed_in(finished.space, answer.winner),
        "steps": steps,
        "metered": metered,
        "limit": limit,
        "effect_axis": axis_for(bounds, _MOST_TICKS_OF_EFFECTS),
        "gain_axis": axis_for(step.gain for step in steps),
        "speed_axis": axis_for([limit, *(step.speed for step in metered)]),
        "energy_axis": axis_for(step.energy for step in metered),
    }
    helpers = {"verdict": verdict, "records": records, "count": count, "describe": describe_in_full}
    return render_plain_page(REPORT_ROLE, "search", {**context, **helpers})
