"""What the runs so far suggest: the best candidate, and which of its changes pay for themselves."""

import math
from collections.abc import Sequence

import numpy as np

from .disturbances import Floats
from .failures import Failures
from .model import Candidates, Model
from .records import LEAST_ENERGY, Candidate, Problem, Run
from .scores import goal_score, log_speed, today, with_level

# A change pays if it gains this share, and this many of its standard errors.
_LEAST_GAIN, _LEAST_ERRORS = 0.002, 0.7
# Each share of speed below the limit outweighs this much energy.
_PENALTY = 20
_LEAST_CHANCE_TO_RUN = 0.6


def as_candidate(row: Candidates) -> Candidate:
    return tuple(row.tolist())


class Outlook:
    """At least one of the runs must have the goal's score."""

    def __init__(self, problem: Problem, runs: Sequence[Run]) -> None:
        self.problem = problem
        self.model = Model(problem.factors, runs, goal_score(problem))
        self.failures = Failures(problem, runs)
        self._speed = Model(problem.factors, runs, log_speed) if problem.goal == LEAST_ENERGY else None
        self._today = np.array([today(problem)])
        # Every level of every factor, as two columns.
        self._factors, self._levels = np.array(
            [(number, level) for number, factor in enumerate(problem.factors) for level in range(factor.levels)]
        ).T
        self._is_measured = np.zeros((len(problem.factors), self._levels.max() + 1), dtype=bool)
        self._is_measured[np.arange(len(problem.factors)), np.vstack([self._today, self.model.tried])] = True

    def neighbours(self, candidate: Candidates) -> Candidates:
        """All that differ from it in one factor."""
        rows = np.tile(candidate, (len(self._factors), 1))
        rows[np.arange(len(rows)), self._factors] = self._levels
        return np.asarray(rows[candidate[self._factors] != self._levels])

    def unmeasured_levels(self, candidates: Candidates) -> Candidates:
        return np.asarray((~self._is_measured[np.arange(candidates.shape[1]), candidates]).sum(axis=1))

    def spare_speed(self, candidates: Candidates) -> tuple[Floats, Floats]:
        """How far each is above the limit on speed, less the room that a confirmation needs, with its error."""
        if self._speed is None:
            return np.full(len(candidates), np.inf), np.ones(len(candidates))
        gains, errors = self._speed.gains(candidates, self._today)
        limit = math.log(max(1 - self.problem.speed_loss, 1e-9))
        room = 1.5 * self._speed.noise * math.sqrt(48 / max(self.problem.budget, 48))
        return np.where(candidates.any(axis=1), gains - errors / 2 - room - limit, 0), errors

    def _merits(self, candidates: Candidates) -> Floats:
        merits = self.model.gains(candidates, self._today)[0]
        merits += _PENALTY * np.minimum(self.spare_speed(candidates)[0], 0)
        is_safe = self.failures.chance_to_run(candidates) >= _LEAST_CHANCE_TO_RUN
        return np.where(is_safe & (self.unmeasured_levels(candidates) == 0), merits, -np.inf)

    def best(self) -> Candidates:
        """Climbs from the best candidate that was run."""
        rows = np.vstack([self._today, self.model.tried])
        best, merit = self._today[0], -np.inf
        while (merits := self._merits(rows)).max() > merit + 1e-9:
            best, merit = rows[merits.argmax()], merits.max()
            rows = self.neighbours(best)
        return np.asarray(best)

    def finalist(self) -> Candidate:
        """The best candidate without the changes that do not pay, dropped one by one from the weakest."""
        kept = as_candidate(self.best())
        while any(kept):
            without = np.array([with_level(kept, factor, 0) for factor, level in enumerate(kept) if level])
            whole = np.array([kept])
            needed = np.maximum(_LEAST_GAIN, _LEAST_ERRORS * self.model.gains(without, whole)[1])
            pay = (self._merits(whole) - self._merits(without)) / needed
            if pay.min() >= 1:
                break
            kept = as_candidate(without[pay.argmin()])
        return kept

    def gain(self, candidate: Candidate, over: Candidate) -> tuple[float, float]:
        gains, errors = self.model.gains(np.array([candidate]), np.array([over]))
        return float(gains[0]), float(errors[0])
