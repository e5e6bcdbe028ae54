"""The variables that hold for a whole rollout, and its caps on the nodes that are out of service."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from ...module_utils.common import PREFIX, Json, Refusal, TuningError
from ...module_utils.policy.rollouts import Amount, of_nodes
from ...module_utils.policy.variables import VARIABLES
from . import ledger
from .ledger import Nodes

# No inventory group can have this name.
_FLEET = ""
_OF_THE_SCHEDULER = ("partition:", "feature:")


class Rules(NamedTuple):
    max_out: Amount
    max_out_by_group: dict[str, Amount]
    failure_budget: Amount
    wave_growth: int
    reboot_windows: list[str]
    one_pass: bool


def agreed(values_by_host: Mapping[str, Json], names: Iterable[str], whose: str) -> Json:
    found = {}
    for name in names:
        values = {str(values[name]): (host, values[name]) for host, values in values_by_host.items()}
        if len(values) > 1:
            (first, one), (second, other) = list(values.values())[:2]
            raise TuningError(
                f"{PREFIX}{name} is {one} for {first} and {other} for {second}; a {whose} has one value of it"
            )
        found[name] = next(iter(values.values()))[1] if values else VARIABLES[name].default
    return found


def agreed_rules(values_by_host: Mapping[str, Json]) -> Rules:
    return Rules(**agreed(values_by_host, Rules._fields, "rollout"))


def _matches(group: str, pattern: str) -> bool:
    return fnmatchcase(group, pattern) and group.startswith(_OF_THE_SCHEDULER) == pattern.startswith(_OF_THE_SCHEDULER)


def require_groups(patterns: Iterable[str], groups: Collection[str], has_every_partition: bool) -> None:
    """A misspelt name would be no cap at all. Slurm's names are known only of the nodes that have been read."""
    for pattern in patterns:
        is_slurms = pattern.startswith(_OF_THE_SCHEDULER)
        if (has_every_partition or not is_slurms) and not any(_matches(group, pattern) for group in groups):
            reason = "Slurm has it on none of the nodes" if is_slurms else "no group of the inventory has such a name"
            raise Refusal("max_out_by_group", pattern, reason)


class Cap(NamedTuple):
    group: str
    most: int
    # Whether it counts only the hosts of this run.
    is_own: bool

    def __str__(self) -> str:
        return f"the cap of {self.most} out of service" + (f" in {self.group}" if self.group else "")


def _caps(nodes: Nodes, hosts: Collection[str], rules: Rules, is_own: bool) -> dict[str, Cap]:
    sizes = Counter(group for host in hosts for group in nodes[host]["groups"])
    most = {_FLEET: of_nodes(rules.max_out, len(hosts))}
    for pattern, amount in rules.max_out_by_group.items():
        for group in (group for group in sizes if _matches(group, pattern)):
            most[group] = min(of_nodes(amount, sizes[group]), most.get(group, len(hosts)))
    return {group: Cap(group, max(count, 1), is_own) for group, count in most.items()}


class Caps:
    """Each holds among the hosts of the run, and again among all that rollouts have read, whatever --limit says."""

    def __init__(self, nodes: Nodes, hosts: Collection[str], rules: Rules) -> None:
        own, of_all = _caps(nodes, hosts, rules, is_own=True), _caps(nodes, nodes, rules, is_own=False)
        self.most_out, in_run = min(own[_FLEET].most, of_all[_FLEET].most), set(hosts)
        self.of = {
            host: frozenset(
                caps[group]
                for caps in ([of_all, own] if host in in_run and len(in_run) < len(nodes) else [of_all])
                for group in (_FLEET, *node["groups"])
                if group in caps
            )
            for host, node in nodes.items()
        }


class Room:
    """What the caps leave."""

    def __init__(self, caps: Caps, nodes: Nodes) -> None:
        self._of, self._taken = caps.of, Counter[Cap]()
        self._full: set[Cap] = set()
        for host, node in nodes.items():
            if ledger.holds_a_place(node):
                self.take(host)

    def take(self, host: str) -> None:
        for cap in self._of[host]:
            self._taken[cap] += 1
            if self._taken[cap] >= cap.most:
                self._full.add(cap)

    def admits(self, host: str) -> bool:
        return self._full.isdisjoint(self._of[host])

    def in_the_way(self, host: str) -> Cap | None:
        return min(self._full & self._of[host], default=None)
