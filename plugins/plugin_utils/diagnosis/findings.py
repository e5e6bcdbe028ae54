"""Everything that the summary and the page say of the diagnoses in a report directory."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...module_utils.common import TuningError
from ..documents import file_name
from ..fleet import findings as fleet_findings
from ..fleet.causes import Contrast, set_apart
from ..fleet.grouping import grouped
from ..fleet.node import Node
from ..fleet.reading import Skipped, read_each_file
from ..fleet.slow_nodes import Lag
from ..sentences import said_once
from .files import FOLDER
from .node import Diagnosed, Failure, read_stored
from .slow_nodes import SlowNodes, find_slow_nodes
from .totals import Total, totals_of

MOST_SLOW_GROUPS, MOST_CONTRASTS = 20, 12
_NOTHING_STORED = "This run stored nothing for it. Ansible's message for the task says why."


class SlowGroup(NamedTuple):
    found: SlowNodes
    # The rest is from the fleet report's files: those of these nodes, and each one's worst result in a benchmark.
    reports: list[Node]
    lags: list[Lag]
    # None if the files of these nodes or of their peers are missing.
    contrasts: list[Contrast] | None
    oldest_report: str


class Findings(NamedTuple):
    # Of this run, and of earlier ones. Only this run's count in the totals, and both serve as peers.
    current: list[Diagnosed]
    earlier: list[Diagnosed]
    # Each reason, with its hosts.
    failures: list[tuple[str, list[str]]]
    earlier_failures: list[tuple[str, list[str]]]
    skipped: list[Skipped]
    totals: list[Total]
    slow: set[Diagnosed]
    # The first few: this run's, and then the largest.
    slow_groups: list[SlowGroup]
    without_peers: list[Diagnosed]


def examine(directory: Path, run: str, hosts: Sequence[str]) -> Findings:
    """hosts are those that the run has tried to diagnose."""
    stored, skipped = read_each_file(directory / FOLDER, partial(read_stored, run))
    nodes = [each.diagnosed for each in stored if each.diagnosed]
    current = [node for node in nodes if not node.age]
    failures = {each.failure.name: each.failure for each in stored if each.failure}
    answered = {node.name for node in current} | {name for name, each in failures.items() if each.is_of_this_run}
    faults = {each.file: f"Its file is of no use: {each.reason}." for each in skipped}
    for host in hosts:
        if host not in answered:
            failures[host] = Failure(host, faults.get(file_name(host), _NOTHING_STORED), True)
    reports = _Reports(directory)
    kins = grouped(nodes, lambda node: node.kin).values()
    slow = [group for peers in kins for group in find_slow_nodes(peers, reports.lagging)]
    slow.sort(key=lambda group: (all(node.age for node in group.nodes), -len(group.nodes)))
    return Findings(
        current=current,
        earlier=[node for node in nodes if node.age],
        failures=_by_reason([each for each in failures.values() if each.is_of_this_run]),
        earlier_failures=_by_reason([each for each in failures.values() if not each.is_of_this_run]),
        skipped=[each._replace(file=f"{FOLDER}/{each.file}") for each in skipped] + reports.skipped,
        totals=list(totals_of(current).values()),
        slow={node for group in slow for node in group.nodes},
        slow_groups=[reports.explain(group) for group in slow[:MOST_SLOW_GROUPS]],
        without_peers=[peers[0] for peers in kins if len(peers) == 1],
    )


def _by_reason(failures: list[Failure]) -> list[tuple[str, list[str]]]:
    return said_once(((each.name, each.reason) for each in failures), lambda name: [name])


class _Reports:
    """What the fleet report knows, by host. A directory need not have its files."""

    def __init__(self, directory: Path) -> None:
        try:
            fleet = fleet_findings.examine(directory)
        except TuningError:
            fleet = None
        self.skipped = fleet.skipped if fleet else []
        self._nodes = {node.name: node for node in fleet.nodes} if fleet else {}
        self.lagging = {node.name: lags[0] for node, lags in fleet.lags.items()} if fleet else {}

    def explain(self, slow: SlowNodes) -> SlowGroup:
        own, peers = self._of(slow.nodes), set(self._of(slow.fast))
        lags = [self.lagging[node.name] for node in own if node.name in self.lagging]
        if lags and not peers:
            # A whole class may be slow, and the benchmark then knows fast nodes in another.
            peers = {node for node in lags[0].peers.nodes if node.name not in self.lagging}
        contrasts = set_apart(own, peers, MOST_CONTRASTS) if own and peers else None
        return SlowGroup(slow, own, lags, contrasts, min((node.read_at for node in (*own, *peers)), default=""))

    def _of(self, nodes: list[Diagnosed]) -> list[Node]:
        return [self._nodes[node.name] for node in nodes if node.name in self._nodes]
