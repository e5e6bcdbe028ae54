"""Which nodes are slower than their peers, and which causes set them apart."""

import math
from collections import Counter
from collections.abc import Callable, Collection
from typing import NamedTuple

from ...module_utils.values.diagnosis import PROBED, WATCHED
from ..fleet.fast_end import fast_end, more_than_luck
from ..fleet.grouping import grouped
from .node import Cause, Diagnosed
from .totals import Total, amount_of, totals_of

BENCHMARK, LOSS, ONE_CPU, SLOWDOWN = "benchmark", "loss", "one CPU", "slowdown"
# Losses scatter far more than speeds do, so only this many times as much is clearly more.
_CLEARLY = 3
# Added to each loss, so that three times nearly nothing is not slow. Beside jobs, a loss depends on what they do.
_SLIGHT_LOSS = {PROBED: 0.0001, WATCHED: 0.005}
# A mean over many CPUs hides one that is half taken, and a parallel job waits for that one.
_SLIGHT_LOSS_OF_ONE_CPU = 0.05
# What a cause must add to explain anything: a share of the node's loss, and of its CPUs' time.
_TELLING_PART, _TELLING_LOSS = 0.05, 0.00001


class Excess(NamedTuple):
    """A cause that slow nodes have, and their fast peers lack or have far less of."""

    slow: Total
    fast: Total | None


class SlowNodes(NamedTuple):
    """Peers that are slow, and have the same cause first."""

    nodes: list[Diagnosed]
    # By each of the four reasons, the nodes that are slow for it.
    reasons: dict[str, list[Diagnosed]]
    fast: list[Diagnosed]
    excesses: list[Excess]


def find_slow_nodes(peers: list[Diagnosed], slow_in_benchmarks: Collection[str]) -> list[SlowNodes]:
    slow_for = {
        BENCHMARK: {node for node in peers if node.name in slow_in_benchmarks},
        LOSS: _losing_more(peers, lambda node: node.loss + _SLIGHT_LOSS[node.kin.mode]),
        ONE_CPU: _losing_more(peers, lambda node: node.worst_cpu_loss + _SLIGHT_LOSS_OF_ONE_CPU),
        SLOWDOWN: _slowed_down(peers),
    }
    slow = set().union(*slow_for.values())
    fast = [node for node in peers if node not in slow]
    usual = totals_of(fast) if slow else {}
    telling = {node: _telling_causes(node, usual, bool(fast)) for node in peers if node in slow}
    found = []
    for nodes in grouped(telling, lambda node: tuple(cause.key for cause in telling[node][:1])).values():
        keys = {cause.key for node in nodes for cause in telling[node]}
        excesses = [Excess(total, usual.get(key)) for key, total in totals_of(nodes).items() if key in keys]
        excesses.sort(key=lambda each: each.slow.cause.key != telling[nodes[0]][0].key)
        reasons = {reason: [node for node in nodes if node in marked] for reason, marked in slow_for.items()}
        found.append(SlowNodes(nodes, {reason: some for reason, some in reasons.items() if some}, fast, excesses))
    return found


def _losing_more(peers: list[Diagnosed], loss_of: Callable[[Diagnosed], float]) -> set[Diagnosed]:
    """Against the quiet end and not the median, since most peers may have the fault."""
    speeds = {node: -math.log(loss_of(node)) for node in peers}
    quiet = fast_end(list(speeds.values()), math.log(_CLEARLY))
    return {node for node, speed in speeds.items() if speed < quiet.speed - max(quiet.margin, math.log(_CLEARLY))}


def _slowed_down(peers: list[Diagnosed]) -> set[Diagnosed]:
    slowdowns = {node: {cause.key for cause in node.causes if cause.is_slowdown} for node in peers}
    having = Counter(key for keys in slowdowns.values() for key in keys)
    avoidable = {key for key, count in having.items() if len(peers) - count >= more_than_luck(len(peers))}
    return {node for node in peers if slowdowns[node] & avoidable}


def _telling_causes(node: Diagnosed, usual: dict[tuple[str, str], Total], has_fast_peers: bool) -> list[Cause]:
    """Slowdowns come first, since they can cost far more than their time shows. They count without peers too."""
    least, found = max(_TELLING_PART * node.loss, _TELLING_LOSS), []
    for cause in node.causes:
        amount, theirs = amount_of(cause), usual[cause.key].amount if cause.key in usual else 0
        if amount >= _CLEARLY * theirs and (cause.is_slowdown or (has_fast_peers and amount - theirs >= least)):
            found.append(cause)
    return sorted(found, key=lambda cause: not cause.is_slowdown)
