"""The finalist's gain over today's policy in the confirming runs, with its interval."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import linalg, optimize, special

from .disturbances import DISTURBED, DISTURBED_BY, Floats, Occasion, disturbances
from .model import Model
from .records import Factor, Run
from .scores import Score, has_score

# The sizes of noise, of the shift from boot to boot and of drift that are weighed against each other.
_NOISES, _SHIFTS = np.geomspace(0.0005, 1.5, 24), (0.001, 0.003, 0.007, 0.015, 0.03, 0.06, 0.15)
_GRID = np.array(list(product(_NOISES, _SHIFTS, (0.004, 0.015, 0.05))))
# Boots and drift are rarely worth more than a few percent.
_PRIOR = -np.log1p((_GRID[:, 1] / 0.04) ** 2) - np.log1p((_GRID[:, 2] / 0.03) ** 2)
# The search's last runs also show those sizes, but through a model that was fitted to them. So they count for less.
_SEARCH_RUNS, _SEARCH_WEIGHT = 60, 0.5
# With fewer runs on a side, a slow one may be how those settings behave.
_RUNS_FOR_AN_OUTLIER = 4


def _regress(covariance: Floats, columns: Floats) -> tuple[Floats, Floats]:
    """For each point of the grid: the columns' products under its covariance, and half that one's log-determinant."""
    roots = np.linalg.cholesky(covariance)
    white = np.linalg.solve(roots, np.broadcast_to(columns, (len(roots), *columns.shape)))
    return white.swapaxes(1, 2) @ white, np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)


def _on_grid(occasions: Sequence[Occasion]) -> Floats:
    return np.asarray(np.tensordot(_GRID**2, disturbances(occasions)[:3], 1))


def _search_evidence(factors: Sequence[Factor], searched: Sequence[Run], score: Score) -> Floats:
    if not any(has_score(run, score) for run in searched):
        return np.zeros(len(_GRID))
    model, last = Model(factors, searched, score), slice(-_SEARCH_RUNS, None)
    products, volume = _regress(
        _on_grid(model.occasions[last]) + model.other_covariance[last, last], model.scores[last, None]
    )
    return -products[:, 0, 0] / 2 - volume


def _fits(confirming: Sequence[Run], score: Score) -> tuple[Floats, Floats, Floats]:
    """Gains, their standard errors and the logarithm of their evidence, by generalised least squares.

    There is a row for each point of the grid. The first column takes all runs as they are, and each other one takes it
    that something else slowed one run down.
    """
    scored = [(time, run) for time, run in enumerate(confirming) if has_score(run, score)]
    occasions = [Occasion(run.node, run.boot, time) for time, run in scored]
    sides = [any(run.candidate) for _time, run in scored]
    suspects = np.eye(len(sides))[:, [sides.count(side) >= _RUNS_FOR_AN_OUTLIER for side in sides]]
    columns = np.column_stack([sides, [score(run) for _time, run in scored], np.zeros(len(sides)), suspects])
    # Differences within a node, which its own offset has no part in.
    within = linalg.null_space(disturbances(occasions).node)
    products, volume = _regress(within.T @ _on_grid(occasions) @ within, within.T @ columns)
    with_side, with_score = products[:, 0, 2:], products[:, 1, 2:]
    widening = 1 + DISTURBED_BY**2 * np.diagonal(products, axis1=1, axis2=2)[:, 2:]
    discount = DISTURBED_BY**2 / widening
    information = products[:, 0, :1] - discount * with_side**2
    gains = (products[:, 1, :1] - discount * with_side * with_score) / information
    misfit = products[:, 1, 1:2] - discount * with_score**2 - gains**2 * information
    evidence = -(misfit + np.log(widening * information)) / 2 - volume[:, None]
    evidence[:, 1:] += np.where(with_score < gains * with_side, np.log(2 * DISTURBED), -np.inf)[:, 1:]
    return gains, information**-0.5, evidence


def log_gain(
    factors: Sequence[Factor], searched: Sequence[Run], confirming: Sequence[Run], score: Score
) -> tuple[float, float, float]:
    """The middle and the ends of the 95% interval, over all the fits. Some node must have scores of both sides."""
    gains, errors, evidence = _fits(confirming, score)
    beforehand = _PRIOR + _SEARCH_WEIGHT * _search_evidence(factors, searched, score)
    chances = special.softmax(evidence + beforehand[:, None])

    def share_below(gain: float) -> float:
        return float((chances * special.ndtr((gain - gains) / errors)).sum())

    ends = (gains - 5 * errors).min(), (gains + 5 * errors).max()
    middle, low, high = (
        optimize.brentq(lambda gain, share: share_below(gain) - share, *ends, args=(share,))
        for share in (0.5, 0.025, 0.975)
    )
    return middle, low, high
