"""What noise on each node costs a job that synchronises many of them."""

import math


def noise_slowdown(length_s: float, interval_s: float, sync_s: float, nodes: float) -> float:
    """The chance that some node is hit between two synchronisations, times the share that a hit adds."""
    hit = sync_s / interval_s
    somebody_hit = 1 if hit >= 1 else -math.expm1(nodes * math.log1p(-hit))
    return somebody_hit * length_s / sync_s
