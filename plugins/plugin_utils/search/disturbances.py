"""What moves a score besides the settings. Each is the covariance of runs, for a variance of 1."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
# Drift is stated for this many runs.
_DRIFT_RUNS = 48
# The share of runs that something else slows down, and by about how much.
DISTURBED, DISTURBED_BY = 0.01, 0.2


class Occasion(NamedTuple):
    node: str
    boot: str
    # The run's place among all the runs, which stands in for a clock.
    time: int


class Disturbances(NamedTuple):
    noise: Floats
    boot: Floats
    drift: Floats
    node: Floats


def disturbances(occasions: Sequence[Occasion]) -> Disturbances:
    nodes, boots, times = (np.array(column) for column in zip(*occasions, strict=True))
    same_node = np.equal.outer(nodes, nodes).astype(float)
    elapsed = (times - times.min()) / _DRIFT_RUNS
    # A trend and a random walk, partly the room's and partly each node's own.
    drift = (np.outer(elapsed, elapsed) + np.minimum.outer(elapsed, elapsed)) * (1 + same_node) / 4
    return Disturbances(np.eye(len(occasions)), same_node * np.equal.outer(boots, boots), drift, same_node)
