"""The gate's measurements of all the nodes of a class, taken together."""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..comparison import REJECTED, Comparison
from ..significance import WORSE, deviate
from .ledger import Entry

# One node's shift and its standard error, by metric. See Judgement.
Shifts = Mapping[str, Sequence[float]]
# The chance, at each look, that a harmless change is stopped. The looks share most of their nodes.
_FALSE_ALARM = 0.001
# A node that is further than this many deviations from the median counts as if it were just that far.
_FURTHEST = 3
_DEVIATION_PER_MEDIAN_DEVIATION = 1.4826
# Canaries go on until a loss of a fifth, or of several times the tolerance, has no more than this chance to hide.
_LARGE_LOSS, _TOLERANCES_IN_A_LARGE_LOSS, _CHANCE_TO_HIDE = 0.2, 4, 0.0005
# With noisy measurements that could take for ever.
MOST_CANARIES = 6


class Finding(NamedTuple):
    # In words, if a metric has lost more than the tolerance.
    loss: str | None = None
    excludes_a_large_loss: bool = True


def findings_of(comparison: Comparison) -> Entry:
    gated = [row for row in comparison["metrics"] if row["is_gated"]]
    return {
        "shifts": {row["name"]: [row["shift"], row["shift_error"]] for row in gated},
        "is_slower": comparison["outcome"] == REJECTED and any(row["verdict"] == WORSE for row in gated),
    }


def _as_shift(share: float) -> float:
    return share / (1 + share / 2)


def _mean_and_error(shifts: Sequence[Sequence[float]]) -> tuple[float, float]:
    """Nodes that differ by more than their own errors say widen the error, so the drift need not be known well."""
    middle = statistics.median(shift for shift, _error in shifts)
    seen = _DEVIATION_PER_MEDIAN_DEVIATION * statistics.median(abs(shift - middle) for shift, _error in shifts)
    deviation = max(seen, statistics.median(error for _shift, error in shifts))
    low, high = middle - _FURTHEST * deviation, middle + _FURTHEST * deviation
    return statistics.fmean(min(max(shift, low), high) for shift, _error in shifts), deviation / math.sqrt(len(shifts))


def weigh(nodes: Iterable[Shifts], tolerance: float) -> Finding:
    by_metric: dict[str, list[Sequence[float]]] = {}
    for shifts in nodes:
        for name, shift in shifts.items():
            by_metric.setdefault(name, []).append(shift)
    large_loss, is_excluded = _as_shift(max(_LARGE_LOSS, _TOLERANCES_IN_A_LARGE_LOSS * tolerance)), True
    for name, of_metric in by_metric.items():
        mean, error = _mean_and_error(of_metric)
        is_past = mean + error < -_as_shift(tolerance) and mean + deviate(_FALSE_ALARM / len(by_metric)) * error < 0
        # One node alone is for its own gate to judge.
        if is_past and len(of_metric) > 1:
            loss = f"{name} is {-mean:.1%} worse on average over {len(of_metric)} nodes"
            return Finding(f"{loss}, past the tolerance of {tolerance:.1%}", False)
        is_excluded &= mean - deviate(_CHANCE_TO_HIDE) * error > -large_loss
    return Finding(None, is_excluded)
