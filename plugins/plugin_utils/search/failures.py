"""Which levels, or pairs of levels, are to blame for the runs that failed."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from .disturbances import Floats
from .model import Candidates
from .records import CONFIRM, CRASHED, INTERRUPTED, MEASURED, NO_BOOT, REFUSED, Candidate, Problem, Run
from .scores import boot_part

# One or two of (factor, level).
Cause = tuple[tuple[int, int], ...]
# Before any run, the odds that one level always fails, and that one pair does.
_ODDS = {1: 0.04, 2: 0.002}
# How often a run ends so through no fault of its candidate.
_BY_CHANCE = {REFUSED: 0.001, NO_BOOT: 0.005, CRASHED: 0.05}
# The outcomes which show that a candidate gets past each failure.
_CLEARED_BY = {REFUSED: (NO_BOOT, CRASHED, MEASURED), NO_BOOT: (CRASHED, MEASURED), CRASHED: (MEASURED,)}
_CRASHES_OF_A_NODE = 3


def is_unfit(candidate: Candidate, runs: Sequence[Run]) -> bool:
    """Whether its own runs rule it out. A benchmark that fails now and then under any settings does not."""
    own = [run.outcome for run in runs if run.candidate == candidate and run.outcome != INTERRUPTED]
    # Later failures must not bring back a finalist that has been replaced.
    last = max((number for number, run in enumerate(runs) if run.candidate == candidate), default=0)
    others = [run.outcome for run in runs[:last] if not any(run.candidate) and run.phase == CONFIRM]
    crashes = own.count(CRASHED)
    is_unstable = crashes >= others.count(CRASHED) + 2 and 3 * crashes >= len(own)
    return any(candidate) and (REFUSED in own or NO_BOOT in own or is_unstable)


def broken_nodes(runs: Sequence[Run]) -> set[str]:
    """Those on which the benchmark keeps failing, and has never worked."""
    crashes = Counter(run.node for run in runs if run.outcome == CRASHED)
    working = {run.node for run in runs if run.outcome == MEASURED}
    return {node for node, count in crashes.items() if count >= _CRASHES_OF_A_NODE} - working


def _causes(candidate: Candidate) -> list[Cause]:
    changes = [(factor, level) for factor, level in enumerate(candidate) if level]
    return [*combinations(changes, 1), *combinations(changes, 2)]


def _blame(suspects: list[list[Cause]], by_chance: float) -> dict[Cause, float]:
    """Belief propagation: a failure that one suspect explains well says little against the others."""
    causes = sorted({cause for listed in suspects for cause in listed})
    present = np.array([[cause in listed for cause in causes] for listed in map(set, suspects)])
    prior, evidence = np.log([_ODDS[len(cause)] for cause in causes]), np.zeros(present.shape)
    for _round in range(4):
        for failure, row in enumerate(present):
            innocent = -np.logaddexp(0, prior + evidence.sum(axis=0) - evidence[failure]) * row
            evidence[failure] = -np.log1p(-(1 - by_chance) * np.exp(innocent.sum() - innocent)) * row
    return dict(zip(causes, np.exp(-np.logaddexp(0, -prior - evidence.sum(axis=0))), strict=True))


class Failures:
    def __init__(self, problem: Problem, runs: Sequence[Run]) -> None:
        broken = broken_nodes(runs)
        runs = [run for run in runs if run.node not in broken or run.outcome != CRASHED]
        self._needs_boot = np.array([factor.needs_boot for factor in problem.factors])
        failed = {run.candidate for run in runs if run.outcome in _BY_CHANCE}
        unbootable = {boot_part(problem, run.candidate) for run in runs if run.outcome == NO_BOOT}
        self._unfit = [candidate for candidate in failed if is_unfit(candidate, runs)]
        self._unbootable = [part for part in unbootable if any(part)]
        blamed: list[tuple[Cause, float]] = []
        for outcome, by_chance in _BY_CHANCE.items():
            culprits = [
                boot_part(problem, run.candidate) if outcome == NO_BOOT else run.candidate
                for run in runs
                if run.outcome == outcome
            ]
            if culprits:
                passed = {run.candidate for run in runs if run.outcome in _CLEARED_BY[outcome]}
                cleared = {cause for candidate in passed for cause in _causes(candidate)}
                suspects = [[cause for cause in _causes(culprit) if cause not in cleared] for culprit in culprits]
                blamed += _blame(suspects, by_chance).items()
        self._suspects = np.array([(*cause[0], *cause[-1]) for cause, _chance in blamed], dtype=int).reshape(-1, 4).T
        self._innocence = np.log([max(1 - chance, 1e-9) for _cause, chance in blamed])

    def chance_to_run(self, candidates: Candidates) -> Floats:
        first, first_level, second, second_level = self._suspects
        present = (candidates[:, first] == first_level) & (candidates[:, second] == second_level)
        chances: Floats = np.exp(present @ self._innocence)
        for ruled_out, compared in ((self._unfit, candidates), (self._unbootable, candidates * self._needs_boot)):
            if ruled_out:
                chances[(compared[:, None] == np.array(ruled_out)).all(axis=2).any(axis=1)] = 0
        return chances
