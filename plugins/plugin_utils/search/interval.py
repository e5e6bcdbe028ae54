"""The finalist's gain over today's policy in the confirming runs, with its interval."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import linalg, optimize, special

from .disturbances import Floats, Occasion, disturbances
from .model import Model
from .records import Factor, Run
from .scores import Score, has_score

# The sizes of noise, of the shift from boot to boot and of drift that are weighed against each other.
_GRID = np.array(
    list(product(np.geomspace(0.0005, 1.5, 24), (0.001, 0.003, 0.007, 0.015, 0.03, 0.06, 0.15), (0.004, 0.015, 0.05)))
)
# Boots and drift are rarely worth more than a few percent.
_PRIOR = -np.log1p((_GRID[:, 1] / 0.02) ** 2) - np.log1p((_GRID[:, 2] / 0.03) ** 2)
# The search's last runs also show those sizes, but through a model that was fitted to them. So they count for less.
_SEARCH_RUNS, _SEARCH_WEIGHT = 60, 0.5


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
        _on_grid(model.occasions[last]) + model.unexplained[last, last], model.scores[last, None]
    )
    return -products[:, 0, 0] / 2 - volume


def log_gain(
    factors: Sequence[Factor], searched: Sequence[Run], confirming: Sequence[Run], score: Score
) -> tuple[float, float, float]:
    """The middle and the ends of the 95% interval. Some node must have scores of both sides.

    It is a generalised least-squares fit for each size of the disturbances, mixed by how well that size fits.
    """
    scored = [(time, run) for time, run in enumerate(confirming) if has_score(run, score)]
    occasions = [Occasion(run.node, run.boot, time) for time, run in scored]
    # Differences within a node, which its own offset has no part in.
    within = linalg.null_space(disturbances(occasions).node)
    columns = within.T @ np.array([(any(run.candidate), score(run)) for _time, run in scored])
    products, volume = _regress(within.T @ _on_grid(occasions) @ within, columns)
    information = products[:, 0, 0]
    gains, errors = products[:, 0, 1] / information, information**-0.5
    evidence = -(products[:, 1, 1] - gains**2 * information) / 2 - volume + np.log(errors)
    chances = special.softmax(_PRIOR + evidence + _SEARCH_WEIGHT * _search_evidence(factors, searched, score))

    def quantile(share: float) -> float:
        ends = (gains - 5 * errors).min(), (gains + 5 * errors).max()
        return float(optimize.brentq(lambda gain: chances @ special.ndtr((gain - gains) / errors) - share, *ends))

    return quantile(0.5), quantile(0.025), quantile(0.975)
