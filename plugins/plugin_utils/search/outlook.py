"""What the runs so far suggest: the best candidate, and which of its changes pay for themselves."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .disturbances import DISTURBED_BY, Floats
from .failures import Failures
from .model import Candidates, Model
from .records import LEAST_ENERGY, Candidate, Problem, Run
from .scores import goal_score, log_speed, today, with_level

# A change pays if it gains this share and spans this many standard errors, or if it is this part of the whole gain.
_LEAST_GAIN, _BEYOND_DOUBT, _PART_OF_GAIN = 0.005, 2.5, 0.04
# Each share of speed below the limit outweighs this much energy.
_PENALTY = 20
_LEAST_CHANCE_TO_RUN = 0.6


def as_candidate(row: Candidates) -> Candidate:
    return tuple(row.tolist())


def has_new_level(candidates: Candidates, tried: Candidates) -> NDArray[np.bool_]:
    is_known = np.zeros((tried.shape[1], max(candidates.max(), tried.max()) + 1), dtype=bool)
    factors = np.arange(len(is_known))
    is_known[:, 0] = is_known[factors, tried] = True
    return np.asarray(~is_known[factors, candidates].all(axis=1))


def _without_each_change(candidate: Candidate) -> Candidates:
    return np.array([with_level(candidate, factor, 0) for factor, level in enumerate(candidate) if level])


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

    def neighbours(self, candidate: Candidates) -> Candidates:
        """All that differ from it in one factor."""
        rows = np.tile(candidate, (len(self._factors), 1))
        rows[np.arange(len(rows)), self._factors] = self._levels
        return np.asarray(rows[candidate[self._factors] != self._levels])

    def spare_speed(self, candidates: Candidates) -> tuple[Floats, Floats]:
        """How far each is above the limit on speed, less the room that a confirmation needs, with its error."""
        if self._speed is None:
            return np.full(len(candidates), np.inf), np.ones(len(candidates))
        gains, errors = self._speed.gains(candidates, self._today)
        limit = math.log(max(1 - self.problem.speed_loss, 1e-9))
        room = 1.5 * self._speed.noise * math.sqrt(48 / max(self.problem.budget, 48))
        return np.where(candidates.any(axis=1), gains - errors / 2 - room - limit, 0), errors

    def are_likely_to_run(self, candidates: Candidates) -> NDArray[np.bool_]:
        return self.failures.chance_to_run(candidates) >= _LEAST_CHANCE_TO_RUN

    def _merits(self, candidates: Candidates) -> Floats:
        merits = self.model.gains(candidates, self._today)[0]
        merits += _PENALTY * np.minimum(self.spare_speed(candidates)[0], 0)
        is_safe = self.are_likely_to_run(candidates)
        return np.where(is_safe & ~has_new_level(candidates, self.model.tried), merits, -np.inf)

    def best(self) -> Candidates:
        """Climbs from the best candidate that was run."""
        rows = np.vstack([self._today, self.model.tried])
        best, merit = self._today[0], -np.inf
        while (merits := self._merits(rows)).max() > merit + 1e-9:
            best, merit = rows[merits.argmax()], merits.max()
            rows = self.neighbours(best)
        return np.asarray(best)

    def _pay(self, whole: Candidates, without: Candidates) -> Floats:
        """What each change brings to the whole, as a multiple of what it must bring."""
        gains, errors = self.model.gains(without, whole)
        brought = self._merits(whole) - self._merits(without)
        if self._speed is not None:
            # Near the limit, the penalty would make the noise in a change's speed look like a gain.
            speeds, speed_errors = self._speed.gains(without, whole)
            is_doubtful = (-speeds < np.maximum(_LEAST_GAIN, _BEYOND_DOUBT * speed_errors)) & np.isfinite(brought)
            brought = np.where(is_doubtful, np.minimum(brought, -gains), brought)
        part = _PART_OF_GAIN * np.maximum(self.model.gains(whole, self._today)[0], _LEAST_GAIN)
        # Some settings are noisier than the model knows, so no single run may put a change beyond doubt.
        doubt = _BEYOND_DOUBT * errors + self.model.sway(without, whole).max(axis=1)
        return np.asarray(brought / np.minimum(part, np.maximum(_LEAST_GAIN, doubt)))

    def finalist(self) -> Candidate:
        """The best candidate without the changes that do not pay, dropped one by one from the weakest."""
        kept = as_candidate(self.best())
        while any(kept):
            without = _without_each_change(kept)
            pay = self._pay(np.array([kept]), without)
            if pay.min() >= 1:
                break
            kept = as_candidate(without[pay.argmin()])
        return kept if self.gain(kept, today(self.problem))[0] >= _LEAST_GAIN else today(self.problem)

    def decisive(self, finalist: Candidate) -> list[Candidate]:
        """Those with a run that alone makes half the case for a change which a disturbed run could fake."""
        without, whole = _without_each_change(finalist), np.array([finalist])
        gains, errors = self.model.gains(without, whole)
        is_suspect = (-gains > _BEYOND_DOUBT * errors) & (-gains < 2 * DISTURBED_BY)
        is_decisive = (self.model.sway(without, whole) > -gains[:, None] / 2)[is_suspect]
        is_safe = self.are_likely_to_run(self.model.tried)
        return [as_candidate(row) for row in self.model.tried[is_decisive.any(axis=0) & is_safe]]

    def gain(self, candidate: Candidate, over: Candidate) -> tuple[float, float]:
        gains, errors = self.model.gains(np.array([candidate]), np.array([over]))
        return float(gains[0]), float(errors[0])
