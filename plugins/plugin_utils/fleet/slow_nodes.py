"""Which nodes are slower than their peers."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ...module_utils.values.probe_catalog import is_energy
from .fast_end import fast_end
from .node import Metric, Node, Run
from .settings import SMT

# The share of the fast end below which a node is slow. Across platforms, turbo and memory part healthy nodes:
# at Pisa one reached 79% of another. File systems vary as much.
_SAME_CLASS, _LOOSELY = 0.85, 0.65
_SCALES_WITH_CORES = ("site.", "throughput.")
# These are no speeds. The share of time that noise leaves is one.
_NOT_SPEEDS, _NOISE_RATE = ("noise.", "fragmentation.", "accounting."), "noise.rate"
_STANDSTILL = 1e-100


@dataclass(eq=False)
class Peers:
    """The nodes whose results of one metric can be compared. Speeds are logarithms."""

    metric: Metric
    limit: float
    nodes: list[Node] = field(default_factory=list)
    speeds: list[float] = field(default_factory=list)
    best_speeds: list[float] = field(default_factory=list)
    fast_speed: float = 0


class Lag(NamedTuple):
    peers: Peers
    # The node's speed as a share of the fast end's.
    share: float


def find_slow_nodes(nodes: list[Node], groups: list[Peers]) -> dict[Node, list[Lag]]:
    """Each slow node's lags, worst first: one for each metric, against the closest peers that show it."""
    lags: dict[Node, dict[Metric, Lag]] = defaultdict(dict)
    for peers in sorted(groups, key=lambda peers: -peers.limit):
        for node, lag in _laggards(peers):
            lags[node].setdefault(peers.metric, lag)
    return {node: sorted(lags[node].values(), key=lambda lag: lag.share) for node in nodes if node in lags}


def describe(metric: Metric) -> str:
    return f"{metric.name} per core and GHz" if metric.name.startswith(_SCALES_WITH_CORES) else metric.name


def is_speed(metric: Metric) -> bool:
    return metric.name == _NOISE_RATE or not (metric.name.startswith(_NOT_SPEEDS) or is_energy(metric.name))


def peer_groups(nodes: list[Node]) -> list[Peers]:
    # Runs are sorted first, so that a node costs one look-up for each probe and not for each metric.
    alike: dict[tuple[tuple[Metric, ...], str, Hashable, float], list[tuple[Node, Run, float]]] = defaultdict(list)
    for node in nodes:
        for run in node.runs:
            for kin, limit, scale in _comparisons(node, run) if run.metrics else ():
                alike[run.metrics, run.program, kin, limit].append((node, run, scale))
    groups: dict[Hashable, Peers] = {}
    for (metrics, program, kin, limit), members in alike.items():
        for place, metric in enumerate(metrics):
            if is_speed(metric):
                _add(groups.setdefault((metric, program, kin), Peers(metric, limit)), members, place)
    return [peers for peers in groups.values() if len(peers.nodes) > 1]


def _comparisons(node: Node, run: Run) -> list[tuple[Hashable, float, float]]:
    """For each group that the run belongs in: what its peers share, its limit, and the logarithm to divide by."""
    name, ghz = run.metrics[0].name, node.processor.ghz
    if not name.startswith(_SCALES_WITH_CORES):
        return [((node.hardware, run.cpus), _LOOSELY if name.startswith("io.") else _SAME_CLASS, 0)]
    scale = math.log(run.cores) + math.log(ghz or 1)
    in_class = ((node.hardware, bool(ghz)), _SAME_CLASS, scale)
    # A second thread can nearly double a core's work, and a site may well run a class without it.
    in_design = ((node.processor.design, node.settings[SMT]), _LOOSELY, scale)
    return [in_class, in_design] if ghz else [in_class]


def _add(peers: Peers, members: list[tuple[Node, Run, float]], place: int) -> None:
    is_time_lost = peers.metric.name == _NOISE_RATE
    sign = 1 if peers.metric.is_higher_better or is_time_lost else -1
    for node, run, scale in members:
        median, best = run.medians[place], run.bests[place]
        if is_time_lost:
            median, best = max(1 - median, 0), max(1 - best, 0)
        # A ratio means nothing for a negative score, or for a time of zero.
        if median >= 0 and (best > 0 or (best == 0 and sign > 0)):
            peers.nodes.append(node)
            peers.speeds.append(sign * math.log(median or _STANDSTILL) - scale)
            peers.best_speeds.append(sign * math.log(best or _STANDSTILL) - scale)


def _laggards(peers: Peers) -> Iterator[tuple[Node, Lag]]:
    peers.fast_speed, margin = fast_end(peers.speeds)
    for node, speed, best in zip(peers.nodes, peers.speeds, peers.best_speeds, strict=True):
        # One good repeat shows that the node can do it.
        if best < peers.fast_speed + math.log(peers.limit) and speed < peers.fast_speed - margin:
            yield node, Lag(peers, math.exp(speed - peers.fast_speed))
