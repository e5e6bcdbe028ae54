"""How far a rollout has come with each class of nodes, and whether it has to stop."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from ...module_utils.common import PREFIX
from ...module_utils.policy.rollouts import of_nodes
from . import evidence, ledger
from .ledger import Entry, Nodes
from .limits import Rules

# Drift from boot to boot leaves one canary in doubt too often, and on a full cluster each further one costs a drain.
_LARGE_CLASS, _CANARIES_OF_A_LARGE_CLASS = 100, 3
# Beyond one, the share of measured nodes that the gate may reject without that counting as failures.
_ODD_SHARE = 0.01


@dataclass
class NodeClass:
    growth: int
    nodes: list[Entry] = field(default_factory=list)
    states: Counter[str] = field(default_factory=Counter)
    passed: int = 0
    measured: int = 0
    least_canaries: int = 1
    finding: evidence.Finding = field(default_factory=evidence.Finding)

    @property
    def is_proven(self) -> bool:
        is_clear = self.finding.excludes_a_large_loss or self.passed >= evidence.MOST_CANARIES
        return self.passed >= self.least_canaries and is_clear

    @property
    def missing_canaries(self) -> int:
        """How many more to close now. A large class closes all that it may need, so that they drain side by side."""
        in_hand = sum(self.states[state] for state in (*ledger.WAITING, *ledger.AT_WORK))
        wanted = evidence.MOST_CANARIES if self.least_canaries > 1 else 1
        return max(wanted - self.passed, 1) - in_hand

    def at_once(self, further_passes: int = 0) -> int:
        """How many of its nodes may be changed at the same time."""
        if not self.is_proven:
            return 1
        return (self.growth - 1) * (self.passed + further_passes) + 1


def by_class(own: Nodes, rules: Rules) -> dict[str, NodeClass]:
    members: dict[str, list[Entry]] = {}
    for node in own.values():
        members.setdefault(node["hardware"], []).append(node)
    return {name: _class_of(nodes, rules) for name, nodes in members.items()}


def _class_of(nodes: list[Entry], rules: Rules) -> NodeClass:
    found = NodeClass(rules.wave_growth, nodes, Counter(node["state"] for node in nodes))
    found.passed = sum(1 for node in nodes if node.get("has_passed"))
    tolerances = [tolerance for node in nodes if (tolerance := node.get("tolerance")) is not None]
    if tolerances:
        shifts = [node["shifts"] for node in nodes if node.get("shifts")]
        found.measured, found.finding = len(shifts), evidence.weigh(shifts, min(tolerances))
        if len(nodes) - found.states[ledger.COMPLIES] + found.passed >= _LARGE_CLASS:
            found.least_canaries = _CANARIES_OF_A_LARGE_CLASS
    return found


class Stop(NamedTuple):
    reason: str
    # Days of draining are not given up for a fault that says nothing against the change.
    reopens: bool = True


def _failures(own: Nodes, classes: dict[str, NodeClass]) -> Nodes:
    """Without the odd node that is slower on its own, and has been rolled back."""
    failures, allowed = {}, {name: 1 + int(_ODD_SHARE * each.measured) for name, each in classes.items()}
    for host, node in own.items():
        if node["state"] in ledger.SPENDS_BUDGET or "failure" in node:
            is_odd = node.get("is_slower") and not node.get("is_canary") and node["state"] != ledger.LOST
            allowed[node["hardware"]] -= bool(is_odd)
            if not is_odd or allowed[node["hardware"]] < 0:
                failures[host] = node | {"detail": node.get("failure", node["detail"])}
    return failures


def reason_to_stop(own: Nodes, classes: dict[str, NodeClass], rules: Rules) -> Stop | None:
    failures, budget = _failures(own, classes), of_nodes(rules.failure_budget, len(own))
    for host, node in failures.items():
        # Where no run remembers, a failure was a canary's if no node of its class has passed.
        states = classes[node["hardware"]].states
        if node.get("is_canary", not (states[ledger.DONE] or states[ledger.COMPLIES])):
            return Stop(f"the canary {host} failed: {node['detail']}")
    for each in classes.values():
        if each.finding.loss and any(each.states[state] for state in (ledger.QUEUED, *ledger.WAITING)):
            return Stop(f"{each.finding.loss}. To go on anyway, give the reason in {PREFIX}accept_cost.")
    if len(failures) > budget:
        host, node = next(iter(failures.items()))
        count = f"{len(failures)} failed, lost or rolled back, and {PREFIX}failure_budget allows {budget}"
        return Stop(f"{count}. {host}: {node['detail']}")
    if any(each.states[ledger.SILENT] or each.states[ledger.LOCKED] for each in classes.values()):
        host, node = next(pair for pair in own.items() if pair[1]["state"] in (ledger.SILENT, ledger.LOCKED))
        return Stop(f"{host}: {node['detail']}", reopens=False)
    return None
