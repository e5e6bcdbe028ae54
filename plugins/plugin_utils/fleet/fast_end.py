"""The speed that healthy peers reach, where most of them may be slow and a few lucky.

Speeds here are logarithms, so that a distance is a ratio.
"""

import math
from bisect import bisect_left
from statistics import NormalDist, median
from typing import NamedTuple

# The first guess at the fast group: within 10% of its anchor.
_FIRST_WIDTH = -math.log(0.9)
_GROUP_SIGMAS = 3
_FEWEST_FOR_A_SPREAD = 5
_SIGMAS_PER_MAD = 1.4826
# The chance that noise alone puts any one of a group of peers past the margin.
_FALSE_ALARM = 0.01


class FastEnd(NamedTuple):
    speed: float
    # How far below that noise alone can put a node.
    margin: float


def more_than_luck(peers: int) -> int:
    """How many must be fast to show that all could be: 1 of up to 9 nodes, 4 of 100 and 34 of 10,000."""
    return math.ceil(math.sqrt(peers) / 3)


def fast_end(speeds: list[float], first_width: float = _FIRST_WIDTH) -> FastEnd:
    """Grow a group down from the top for as long as its own spread reaches further nodes."""
    ordered = sorted(speeds)
    anchor = ordered[-more_than_luck(len(ordered))]
    start = bisect_left(ordered, anchor - first_width)
    while True:
        group = ordered[start:]
        centre = median(group)
        if len(group) < _FEWEST_FOR_A_SPREAD:
            return FastEnd(centre, 0)
        sigma = _SIGMAS_PER_MAD * median(abs(speed - centre) for speed in group)
        reached = bisect_left(ordered, centre - _GROUP_SIGMAS * sigma)
        if reached >= start:
            return FastEnd(centre, sigma * NormalDist().inv_cdf(1 - _FALSE_ALARM / len(ordered)))
        start = reached
