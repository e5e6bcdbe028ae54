"""A rollout's caps and its failure budget."""

from collections import Counter
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

from ...module_utils.common import PREFIX, Refusal, TuningError
from ...module_utils.policy.rollouts import of_nodes
from ...module_utils.policy.variables import FLEET_VARIABLES, VARIABLES
from . import ledger
from .ledger import Nodes

# No inventory group can have this name.
_FLEET = ""


class Limits:
    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        settings = {name: _agreed(nodes, name) for name in FLEET_VARIABLES}
        self.budget = of_nodes(settings["failure_budget"], len(nodes))
        self.growth = settings["wave_growth"]
        self.caps = {_FLEET: max(of_nodes(settings["max_out"], len(nodes)), 1)}
        sizes = Counter(group for node in nodes.values() for group in node["groups"])
        for pattern, amount in settings["max_out_by_group"].items():
            for group in (group for group in sizes if fnmatchcase(group, pattern)):
                cap = max(of_nodes(amount, sizes[group]), 1)
                self.caps[group] = min(cap, self.caps.get(group, cap))

    @property
    def most_out(self) -> int:
        return self.caps[_FLEET]

    def tally(self, hosts: Iterable[str]) -> Counter[str]:
        return Counter(
            group for host in hosts for group in (_FLEET, *self._nodes[host]["groups"]) if group in self.caps
        )

    def out_now(self) -> Counter[str]:
        return self.tally(host for host, node in self._nodes.items() if node["is_out"])

    def in_the_way(self, host: str, out: Counter[str]) -> str | None:
        """The cap that taking this node out would break."""
        full = (
            [] if self._nodes[host]["is_out"] else [each for each in self.tally([host]) if out[each] >= self.caps[each]]
        )
        if not full:
            return None
        return (
            f"the cap of {self.caps[full[0]]} out of service" + (f" in {full[0]}" if full[0] else "") + " was reached"
        )

    def reason_to_stop(self) -> str | None:
        spent = {host: node for host, node in self._nodes.items() if node["state"] in ledger.SPENDS_BUDGET}
        # A failure that an earlier run left was a canary's, if no node of its class has passed.
        passed = {node["hardware"] for node in self._nodes.values() if node["state"] in (ledger.DONE, ledger.COMPLIES)}
        for host, node in self._nodes.items():
            if node["state"] in (ledger.SILENT, ledger.LOCKED):
                return f"{host}: {node['detail']}"
            if host in spent and node.get("is_canary", node["hardware"] not in passed):
                return f"the canary {host} failed: {node['detail']}"
        if len(spent) > self.budget:
            host, node = next(iter(spent.items()))
            count = f"{len(spent)} failed, lost or rolled back, and {PREFIX}failure_budget allows {self.budget}"
            return f"{count}. {host}: {node['detail']}"
        return None


def require_groups(caps_by_group: Iterable[str], groups: Iterable[str]) -> None:
    """A misspelt name would be no cap at all."""
    for pattern in caps_by_group:
        if not any(fnmatchcase(group, pattern) for group in groups):
            raise Refusal("max_out_by_group", pattern, "no group of the inventory has such a name")


def _agreed(nodes: Nodes, name: str) -> Any:
    values = {str(node["fleet"][name]): (host, node["fleet"][name]) for host, node in nodes.items() if node["fleet"]}
    if len(values) > 1:
        (first, one), (second, other) = list(values.values())[:2]
        raise TuningError(
            f"{PREFIX}{name} is {one} for {first} and {other} for {second}; a rollout has one value of it"
        )
    return next(iter(values.values()))[1] if values else VARIABLES[name].default
