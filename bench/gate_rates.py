"""How often the gate errs, on seeded measurements: of one node, and of whole rollouts."""

import argparse
import random
from collections.abc import Callable
from typing import NamedTuple, cast

from plugins.module_utils.operations.probes.results import Measured
from plugins.module_utils.policy.variables import resolve
from plugins.module_utils.values.probe_catalog import HIGHER, LOWER, METRIC_NAMES
from plugins.plugin_utils.comparison import REJECTED, Comparison, compare
from plugins.plugin_utils.rollout import ledger
from plugins.plugin_utils.rollout.classes import by_class, reason_to_stop
from plugins.plugin_utils.rollout.evidence import MOST_CANARIES, findings_of
from plugins.plugin_utils.rollout.ledger import Entry, Nodes
from plugins.plugin_utils.rollout.limits import agreed_rules
from plugins.plugin_utils.significance import WORSE, judge

PAIRS, NOISE, DRIFT, OUTLIERS = 1000, 0.05, 0.03, 0.02
NODES, FORKS = 2000, 50
# Each way in which a result can be 20% slower, as the factor on its metric.
SLOWER = (("higher", 0.8), ("higher", 1 / 1.2), ("lower", 1.2), ("lower", 1.25))


def worse_share(better: str, factor: float) -> float:
    """Within one boot, with the default repeats and tolerance."""
    values, generator = resolve({}).values, random.Random(1)

    def samples(mean: float) -> list[float]:
        return [generator.gauss(mean, mean * NOISE) for _ in range(values["gate_repeats"])]

    verdicts = [judge(samples(1), samples(factor), better, values["gate_tolerance"]).verdict for _ in range(PAIRS)]
    return verdicts.count(WORSE) / PAIRS


class Ending(NamedTuple):
    is_complete: bool
    # The nodes that were given the change, and how many of them were not canaries.
    changed: int
    beyond_canaries: int


class GatedRollout:
    """Only the first metric has the loss. Whether it is a speed or a time is drawn for each rollout."""

    def __init__(self, metrics: int, loss: float, seed: int, nodes: int = NODES) -> None:
        self._dice, self._loss = random.Random(seed), loss
        self._values = resolve({"gate_metrics": list(METRIC_NAMES[:metrics])}).values
        self._better = {name: self._dice.choice([HIGHER, LOWER]) for name in self._values["gate_metrics"]}
        entry: Entry = {
            "state": ledger.QUEUED,
            "detail": "",
            "hardware": "",
            "tolerance": self._values["gate_tolerance"],
        }
        self._nodes: Nodes = {f"n{number}": entry.copy() for number in range(nodes)}

    def _boot(self, loss: float) -> Callable[[], Measured]:
        """Returns what measures the node in that boot. An outlier is a run that is 1.5 to 5 times as slow."""
        dice, boot_id = self._dice, self._dice.random()
        means = {name: dice.gauss(1, DRIFT) for name in self._better}
        first = next(iter(means))
        means[first] *= 1 - loss if self._better[first] == HIGHER else 1 + loss

        def run(name: str) -> float:
            slowed = dice.uniform(1.5, 5) if dice.random() < OUTLIERS else 1
            return means[name] * dice.gauss(1, NOISE) * (1 / slowed if self._better[name] == HIGHER else slowed)

        def measure() -> Measured:
            probes: dict[str, dict[str, object]] = {}
            for name, better in self._better.items():
                probe, _dot, metric = name.partition(".")
                own = probes.setdefault(probe, {"status": "ok", "program": "", "cpus": "", "metrics": {}})
                samples = [run(name) for _ in range(self._values["gate_repeats"])]
                cast(dict[str, object], own["metrics"])[metric] = {"unit": "", "better": better, "samples": samples}
            return cast(Measured, {"probes": probes, "capacity": None, "boot_id": str(boot_id)})

        return measure

    def _gate(self, judged_alike: int) -> Comparison:
        """As the benchmark role does it."""
        before, measure = self._boot(0)(), self._boot(self._loss)
        first = measure()
        found = compare("gate", before, first, self._values, judged_alike)
        if found["outcome"] == REJECTED:
            return compare("gate", before, measure(), self._values, judged_alike, first)
        return found

    def run(self) -> Ending:
        """As many nodes as may be changed at once are all changed before any result counts, which is the worst case."""
        rules, waiting = agreed_rules({"all": self._values}), list(self._nodes.values())
        changed = beyond_canaries = 0
        while True:
            classes = by_class(self._nodes, rules)
            if not waiting or reason_to_stop(self._nodes, classes, rules):
                is_complete = all(node["state"] == ledger.DONE for node in self._nodes.values())
                return Ending(is_complete, changed, beyond_canaries)
            is_canary = not classes[""].is_proven
            for node in (waiting.pop() for _ in range(min(classes[""].at_once(), FORKS, len(waiting)))):
                found = self._gate(MOST_CANARIES if is_canary else len(self._nodes))
                has_passed = found["outcome"] != REJECTED
                node.update(findings_of(found) | {"is_canary": is_canary, "has_passed": has_passed})
                node["state"] = ledger.DONE if has_passed else ledger.ROLLED_BACK
                changed, beyond_canaries = changed + 1, beyond_canaries + (not is_canary)


# Each with its loss, what counts as right, and the share of rollouts in which that must happen.
CASES: dict[str, tuple[float, Callable[[Ending], bool], float | None]] = {
    "a harmless change completes": (0, lambda end: end.is_complete, 0.95),
    "a loss of 20% stops at the canaries": (0.2, lambda end: not (end.is_complete or end.beyond_canaries), 0.99),
    "a loss of 7% stops before 5% of the nodes": (0.07, lambda end: end.changed < 0.05 * NODES, 0.95),
    "a loss of 3%, within the tolerance, completes": (0.03, lambda end: end.is_complete, None),
}


def share_of(case: str, metrics: int, rollouts: int, nodes: int = NODES) -> float:
    loss, is_right, _target = CASES[case]
    return sum(is_right(GatedRollout(metrics, loss, seed, nodes).run()) for seed in range(rollouts)) / rollouts


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.gate_rates", description=__doc__)
    parser.add_argument(
        "--rollouts", type=int, default=200, help="for each case; five times as many for one that stops"
    )
    rollouts = parser.parse_args().rollouts
    for better, factor in (("higher", 1.0), ("lower", 1.0), *SLOWER):
        target = "at most 2%" if factor == 1 else "at least 95%"
        print(f"one node, {better} is better, times {factor:.3f}: {worse_share(better, factor):.1%} worse ({target})")
    for metrics in (2, 12):
        for case, (loss, _is_right, least) in CASES.items():
            count = rollouts * 5 if loss > NOISE else rollouts
            share = share_of(case, metrics, count)
            verdict = f" ({'met' if share >= least else 'MISSED'}: at least {least:.0%})" if least else ""
            print(f"{metrics} metrics: {case} in {share:.1%} of {count} rollouts{verdict}", flush=True)


if __name__ == "__main__":
    main()
