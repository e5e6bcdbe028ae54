"""Sum up the causes of several nodes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...module_utils.values.diagnosis import SLOWDOWNS
from ..fleet.grouping import grouped
from .node import TITLES, Cause, Diagnosed


class Total(NamedTuple):
    """One cause, over some nodes."""

    # As it is on the node that has most of it, which is the first of the nodes.
    cause: Cause
    nodes: list[Diagnosed]
    # Means over all the nodes, with those that lack it.
    loss: float
    amount: float


def amount_of(cause: Cause) -> float:
    """A slowdown may cost no time that the kernel tells, so its count stands in."""
    return max(cause.times, 1) if cause.is_slowdown else cause.loss


def totals_of(nodes: Sequence[Diagnosed]) -> dict[tuple[str, str], Total]:
    """By kind and name. The cause that took most comes first, and then the most widespread."""
    pairs = grouped(((cause, node) for node in nodes for cause in node.causes), lambda pair: pair[0].key)
    totals = []
    for same in pairs.values():
        same.sort(key=lambda pair: -amount_of(pair[0]))
        loss, amount = sum(cause.loss for cause, _node in same), sum(amount_of(cause) for cause, _node in same)
        having = list(dict.fromkeys(node for _cause, node in same))
        totals.append(Total(same[0][0], having, loss / len(nodes), amount / len(nodes)))
    return {total.cause.key: total for total in sorted(totals, key=lambda total: -total.loss)}


def loss_by_kind(losses: Iterable[tuple[str, float]]) -> dict[str, float]:
    """Always in the same order, so that two bars can be compared. A slowdown is no part of a node's loss."""
    sums: dict[str, float] = dict.fromkeys(TITLES, 0)
    for kind, loss in losses:
        sums[kind] += loss
    return {kind: loss for kind, loss in sums.items() if loss and kind not in SLOWDOWNS}
