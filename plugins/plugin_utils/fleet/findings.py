"""Everything that the summary and the page say of a directory."""

from pathlib import Path
from typing import NamedTuple

from .causes import SlowGroup, group_by_cause
from .differences import Difference, find_differences, settle_memory
from .grouping import grouped
from .node import HardwareClass, Node
from .reading import Skipped, read_directory
from .slow_nodes import Lag, find_slow_nodes, is_speed, peer_groups


class Fleet(NamedTuple):
    nodes: list[Node]
    skipped: list[Skipped]
    classes: dict[HardwareClass, list[Node]]
    differences: list[Difference]
    # The nodes that have a result and a peer to hold it against.
    compared: set[Node]
    # Those that have a result and no such peer.
    unmatched: list[Node]
    lags: dict[Node, list[Lag]]
    slow_groups: list[SlowGroup]


def examine(directory: Path) -> Fleet:
    nodes, skipped = read_directory(directory)
    classes = grouped(nodes, lambda node: node.hardware)
    differences = []
    for peers in classes.values():
        settle_memory(peers)
        differences += find_differences(peers)
    groups = peer_groups(nodes)
    compared, lags = {node for group in groups for node in group.nodes}, find_slow_nodes(nodes, groups)
    unmatched = [node for node in nodes if node not in compared and _has_speed(node)]
    return Fleet(nodes, skipped, classes, differences, compared, unmatched, lags, group_by_cause(lags))


def _has_speed(node: Node) -> bool:
    return any(is_speed(metric) for run in node.runs for metric in run.metrics)
