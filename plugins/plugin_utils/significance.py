"""Judge two sets of repeats by Welch's confidence interval for the difference of their means."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from ..module_utils.values.probe_catalog import HIGHER

BETTER, SAME, WORSE, INCONCLUSIVE = "better", "same", "worse", "inconclusive"
# Student's t at 95%, one-sided, by degrees of freedom. Between two entries the wider one is taken.
_T = {1: 6.314, 2: 2.920, 3: 2.353, 4: 2.132, 5: 2.015, 6: 1.943, 7: 1.895, 8: 1.860, 10: 1.812, 15: 1.753, 30: 1.697}
# The chance that noise and drift alone make any of the comparisons worse.
_FALSE_ALARM = 0.01
# An outlier is further from the median than both this share of it and this many median deviations.
_OUTLIER_SHARE, _OUTLIER_DEVIATIONS = 0.2, 6
# More of them than one in this many runs are how the node behaves.
_RUNS_PER_OUTLIER = 5


class Judgement(NamedTuple):
    before: float
    after: float
    # Shares of the earlier mean. Positive is better. The 90% interval is None without repeats.
    change: float
    low: float | None
    high: float | None
    verdict: str
    # The change and its standard error with drift, as shares of both means' average. These can be averaged over
    # nodes, where shares of the earlier mean would lean to one side.
    shift: float
    shift_error: float


def _without_outliers(samples: Sequence[float]) -> list[float]:
    middle = statistics.median(samples)
    deviation = statistics.median(abs(sample - middle) for sample in samples)
    furthest = max(_OUTLIER_SHARE * abs(middle), _OUTLIER_DEVIATIONS * deviation) or math.inf
    usual = [sample for sample in samples if abs(sample - middle) <= furthest]
    return usual if len(samples) - len(usual) <= max(1, len(samples) // _RUNS_PER_OUTLIER) else list(samples)


def _noise(*sides: Sequence[float]) -> tuple[float, float]:
    """The variance of the difference of the means, and its degrees of freedom."""
    parts = []
    for samples in sides:
        mean, freedom = statistics.fmean(samples), len(samples) - 1
        parts.append((math.fsum((sample - mean) ** 2 for sample in samples) / freedom / len(samples), freedom))
    variance = sum(part for part, _freedom in parts)
    return variance, 1 / sum((part / variance) ** 2 / freedom for part, freedom in parts) if variance else math.inf


def _as_normal(t: float, freedom: float) -> float:
    """The normal deviate that is as rare as this value of Student's t, by Wallace's approximation."""
    return (8 * freedom + 1) / (8 * freedom + 3) * math.sqrt(freedom * math.log1p(t * t / freedom))


def deviate(chance: float) -> float:
    """How many standard errors a normal value exceeds with this chance."""
    return -statistics.NormalDist().inv_cdf(chance)


def judge(
    before: Sequence[float],
    after: Sequence[float],
    better: str,
    tolerance: float,
    drift: float = 0,
    comparisons: int = 1,
) -> Judgement:
    """A verdict needs the whole interval on its side of the tolerance, and a change that is too large for chance.

    drift is how much a mean varies by itself from one side to the other, as a standard deviation for each side.
    comparisons is how many metrics, on how many nodes, have the same chance to be called worse.
    """
    before, after = _without_outliers(before), _without_outliers(after)
    earlier, later = statistics.fmean(before), statistics.fmean(after)
    gain = later - earlier if better == HIGHER else earlier - later
    # A count can start from nothing.
    scale, middle = abs(earlier) or abs(later) or 1, (abs(earlier) + abs(later)) / 2 or 1
    if min(len(before), len(after)) < 2:
        return Judgement(earlier, later, gain / scale, None, None, INCONCLUSIVE, gain / middle, 1)
    noise, freedom = _noise(before, after)
    half = _T[max(degrees for degrees in _T if degrees <= freedom + 1e-9)] * math.sqrt(noise)
    low, high = (gain - half) / scale, (gain + half) / scale
    variance = noise + drift**2 * (earlier**2 + later**2)
    errors = abs(gain) / math.sqrt(variance) if variance else math.inf
    if noise:
        # The drift is taken as known, which adds degrees of freedom.
        errors = _as_normal(errors, freedom * min(variance / noise, 1000) ** 2)
    if errors > deviate(_FALSE_ALARM / comparisons) and (high < -tolerance or low > tolerance):
        verdict = WORSE if gain < 0 else BETTER
    else:
        verdict = SAME if -tolerance <= low and high <= tolerance else INCONCLUSIVE
    return Judgement(earlier, later, gain / scale, low, high, verdict, gain / middle, math.sqrt(variance) / middle)
