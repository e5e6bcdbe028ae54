"""What the parts of a search say to each other. None of it needs numpy."""

from typing import NamedTuple

SPEED, WORK_PER_JOULE, LEAST_ENERGY = "speed", "work_per_joule", "least_energy"
SEARCH, CONFIRM = "search", "confirm"
# How a run ended. A refused one never began, and an interrupted one says nothing of its candidate.
MEASURED, REFUSED, NO_BOOT, CRASHED, INTERRUPTED = "measured", "refused", "did not boot", "failed", "interrupted"
LEAST_RUNS = 12

# A level for each factor. Level 0 is what today's policy has.
Candidate = tuple[int, ...]


class Factor(NamedTuple):
    name: str
    levels: int
    needs_boot: bool
    # For numbers, the value at each level, where today's is known. Near values then have near effects.
    values: tuple[float, ...] | None = None


class Problem(NamedTuple):
    factors: tuple[Factor, ...]
    # The most runs of the benchmark, with those that confirm the winner and those that fail.
    budget: int
    seed: int
    goal: str = SPEED
    # For least_energy, the share of today's speed that may be lost.
    speed_loss: float = 0


class Order(NamedTuple):
    candidate: Candidate
    node: str
    phase: str


class Run(NamedTuple):
    candidate: Candidate
    node: str
    # The same for all runs between two reboots of the node.
    boot: str
    phase: str
    outcome: str
    # Higher is better, also where the benchmark prints a time. Work per joule is speed / watts.
    speed: float | None = None
    watts: float | None = None
    detail: str = ""


class Estimate(NamedTuple):
    """A share of today's value, with its 95% interval."""

    value: float
    low: float
    high: float


class Effect(NamedTuple):
    """On the goal, of one level in place of today's, as the search's own runs suggest it."""

    factor: int
    level: int
    runs: int
    # None if no run with it was measured.
    gain: Estimate | None


class Answer(NamedTuple):
    # All zeros unless fresh runs have confirmed a gain.
    winner: Candidate
    # What was set against today's policy in fresh runs, if anything, and how many runs each of the two had.
    finalist: Candidate | None
    confirming_runs: tuple[int, int]
    # The finalist's, from those runs alone: in the goal, in speed, and in energy for the same work (less is negative).
    gain: Estimate | None
    speed: Estimate | None
    energy: Estimate | None
    effects: tuple[Effect, ...]
