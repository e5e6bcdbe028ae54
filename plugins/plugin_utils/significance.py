"""Judge two sets of repeats by Welch's confidence interval for the difference of their means."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from ..module_utils.values.probe_catalog import HIGHER

BETTER, SAME, WORSE, INCONCLUSIVE = "better", "same", "worse", "inconclusive"
# Student's t at 95%, one-sided, by degrees of freedom. Between two entries the wider one is taken.
_T = {1: 6.314, 2: 2.920, 3: 2.353, 4: 2.132, 5: 2.015, 6: 1.943, 7: 1.895, 8: 1.860, 10: 1.812, 15: 1.753, 30: 1.697}


class Judgement(NamedTuple):
    before: float
    after: float
    # Shares of the earlier mean. Positive is better. The 90% interval is None without repeats.
    change: float
    low: float | None
    high: float | None
    verdict: str


def _half_width(before: Sequence[float], after: Sequence[float]) -> float:
    parts = [(statistics.variance(samples) / len(samples), len(samples) - 1) for samples in (before, after)]
    variance = sum(part for part, _freedom in parts)
    if not variance:
        return 0
    freedom = 1 / sum((part / variance) ** 2 / own_freedom for part, own_freedom in parts)
    return _T[max(degrees for degrees in _T if degrees <= freedom + 1e-9)] * math.sqrt(variance)


def judge(before: Sequence[float], after: Sequence[float], better: str, tolerance: float) -> Judgement:
    """A verdict needs the whole interval on its side of the tolerance."""
    earlier, later = statistics.fmean(before), statistics.fmean(after)
    # A count can start from nothing.
    scale = abs(earlier) or abs(later) or 1
    change = (later - earlier if better == HIGHER else earlier - later) / scale
    if min(len(before), len(after)) < 2:
        return Judgement(earlier, later, change, None, None, INCONCLUSIVE)
    half = _half_width(before, after) / scale
    low, high = change - half, change + half
    if high < -tolerance:
        verdict = WORSE
    elif low > tolerance:
        verdict = BETTER
    else:
        verdict = SAME if -tolerance <= low and high <= tolerance else INCONCLUSIVE
    return Judgement(earlier, later, change, low, high, verdict)
