"""Made-up workloads whose best settings are known, and nodes that run them with noise, drift and failures."""

import itertools
import math
import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

from plugins.plugin_utils.search.records import (
    CRASHED,
    MEASURED,
    NO_BOOT,
    Candidate,
    Factor,
    Order,
    Problem,
    Run,
)
from plugins.plugin_utils.search.scores import boot_part
from plugins.plugin_utils.search.strategy import next_run

USUAL, SLIGHT, RUGGED, IDLE = "usual", "slight", "rugged", "idle"
# Workloads with less to gain are drawn again, since a share of next to nothing says nothing.
LEAST_GAIN = 0.02


class Workload(NamedTuple):
    factors: tuple[Factor, ...]
    # The true speed, as a multiple of today's.
    speed: Callable[[Candidate], float]
    # How a candidate always ends, if it cannot run.
    failure: Callable[[Candidate], str | None] = lambda candidate: None
    # The factors that have any effect.
    active: tuple[int, ...] = ()
    watts: Callable[[Candidate], float] | None = None

    def possible_gain(self) -> float:
        ranges = [range(factor.levels if number in self.active else 1) for number, factor in enumerate(self.factors)]
        return max(self.speed(candidate) for candidate in itertools.product(*ranges) if not self.failure(candidate)) - 1


class Conditions(NamedTuple):
    """Standard deviations, as shares of the score, and then shares of the runs."""

    noise: float
    boot_shift: float = 0.005
    # Over 48 runs, of a trend and of a random walk each.
    drift: float = 0.01
    node_offset: float = 0.02
    failing: float = 0.04
    # These are 1.1 to 1.5 times as slow.
    disturbed: float = 0


def _factor(number: int, needs_boot: bool, dice: random.Random) -> Factor:
    levels = dice.choice((2, 2, 3, 3, 4))
    values = tuple(map(float, dice.sample(range(levels), levels))) if levels > 2 and dice.random() < 0.5 else None
    return Factor(f"setting{number}", levels, needs_boot, values)


def _size(dice: random.Random) -> float:
    """From a setting's worst level to its best: 5% in the middle, and 2% to 12% for four settings in five."""
    return dice.lognormvariate(math.log(0.05), 0.7)


def _curve(factor: Factor, dice: random.Random) -> list[float]:
    """From 0 to 1. A number has one best value, which may be at an end."""
    if factor.values:
        peak = dice.uniform(-1, factor.levels)
        heights = [-(abs(value - peak) ** 1.5) for value in factor.values]
    else:
        heights = [dice.random() for _level in range(factor.levels)]
    return [(height - min(heights)) / (max(heights) - min(heights)) for height in heights]


def _usual(factors: Sequence[Factor], active: Sequence[int], dice: random.Random) -> Callable[[Candidate], float]:
    """Effects multiply. One to three pairs of levels add or take away about half as much as their settings."""
    sizes = {number: _size(dice) for number in active}
    curves = {number: _curve(factors[number], dice) for number in active}
    pairs = []
    for one, other in dice.sample(list(itertools.combinations(active, 2)), dice.randint(1, 3)):
        levels = dice.randrange(factors[one].levels), dice.randrange(factors[other].levels)
        pairs.append((one, other, levels, dice.gauss(0, 0.5) * math.sqrt(sizes[one] * sizes[other])))
    return lambda candidate: math.exp(
        sum(sizes[number] * curves[number][candidate[number]] for number in active)
        + sum(size for one, other, levels, size in pairs if (candidate[one], candidate[other]) == levels)
    )


def _rugged(factors: Sequence[Factor], active: Sequence[int], dice: random.Random) -> Callable[[Candidate], float]:
    """The slower of two resources sets the pace, three settings pay only together, and one level is a cliff."""
    curves = {number: [_size(dice) * 2 * height for height in _curve(factors[number], dice)] for number in active}
    together = {number: dice.randrange(factors[number].levels) for number in dice.sample(active, 3)}
    bonus, cliff, drop = _size(dice), dice.choice(active), dice.uniform(0.5, 0.8)
    cliff_level = dice.randrange(1, factors[cliff].levels)

    def speed(candidate: Candidate) -> float:
        pace = min(sum(curves[number][candidate[number]] for number in active[half::2]) for half in (0, 1))
        pace += bonus * all(candidate[number] == level for number, level in together.items())
        return math.exp(pace) * (drop if candidate[cliff] == cliff_level else 1)

    return speed


def make_workload(family: str, seed: int) -> Workload:
    """10 to 15 settings, of which 3 or 4 need a boot and 3 to 6 matter."""
    dice = random.Random(f"{family} {seed}")
    while True:
        workload = _draw_workload(family, dice)
        if family == IDLE or workload.possible_gain() >= LEAST_GAIN:
            return workload


def _draw_workload(family: str, dice: random.Random) -> Workload:
    count, booting = dice.randint(10, 15), dice.randint(3, 4)
    factors = tuple(_factor(number, number < booting, dice) for number in range(count))
    active = () if family == IDLE else tuple(dice.sample(range(count), dice.randint(3, 6)))
    speed = (_rugged if family == RUGGED else _usual)(factors, active, dice) if active else lambda candidate: 1.0
    of_today = speed((0,) * count)
    strength = 0.5 if family == SLIGHT else 1
    # Half of the workloads have a level that never boots, and half have one that always crashes the benchmark.
    broken = [
        (number, dice.randrange(1, factors[number].levels), outcome)
        for number, outcome in ((dice.randrange(booting), NO_BOOT), (dice.randrange(count), CRASHED))
        if dice.random() < 0.5
    ]
    return Workload(
        factors,
        lambda candidate: (speed(candidate) / of_today) ** strength,
        lambda candidate: next((outcome for number, level, outcome in broken if candidate[number] == level), None),
        active,
    )


class Cluster:
    """Every node begins in today's boot settings, and returns to them after a boot that fails."""

    def __init__(self, workload: Workload, conditions: Conditions, seed: int, nodes: int = 1) -> None:
        self._workload, self._conditions, self._dice = workload, conditions, random.Random(seed)
        self._problem = Problem(workload.factors, 0, seed)
        self.booted = {f"n{number}": (0,) * len(workload.factors) for number in range(nodes)}
        self._offsets = {node: self._dice.gauss(0, conditions.node_offset) for node in self.booted}
        self._boots = {node: ("first", self._dice.gauss(0, conditions.boot_shift)) for node in self.booted}
        self._trend, self._drift = self._dice.gauss(0, conditions.drift) / 48, 0.0
        self.reboots = 0

    def run(self, order: Order) -> Run:
        dice, conditions, (candidate, node, phase) = self._dice, self._conditions, order
        self._drift += dice.gauss(self._trend, conditions.drift / math.sqrt(48))
        failure, wanted = self._workload.failure(candidate), boot_part(self._problem, candidate)
        if failure in (None, NO_BOOT, CRASHED) and wanted != self.booted[node]:
            self.reboots += 1
            self.booted[node] = (0,) * len(candidate) if failure == NO_BOOT else wanted
            self._boots[node] = str(self.reboots), dice.gauss(0, conditions.boot_shift)
        boot, shift = self._boots[node]
        if failure or dice.random() < conditions.failing:
            return Run(candidate, node, boot, phase, failure or CRASHED)
        speed = self._workload.speed(candidate)
        speed *= math.exp(self._offsets[node] + shift + self._drift + dice.gauss(0, conditions.noise))
        if dice.random() < conditions.disturbed:
            speed /= dice.uniform(1.1, 1.5)
        meter = self._workload.watts
        watts = meter(candidate) * math.exp(dice.gauss(0, conditions.noise)) if meter else None
        return Run(candidate, node, boot, phase, MEASURED, speed, watts)

    def search(self, problem: Problem, earlier: Sequence[Run] = ()) -> list[Run]:
        """To its end. The order that has been under way longest finishes first."""
        runs = list(earlier)
        under_way: list[Order] = []
        while True:
            for node, booted in self.booted.items():
                if all(order.node != node for order in under_way):
                    under_way += filter(None, [next_run(problem, runs, under_way, node, booted)])
            if not under_way:
                return runs
            runs.append(self.run(under_way.pop(0)))
