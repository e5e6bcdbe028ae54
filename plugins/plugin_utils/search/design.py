"""Chooses the run that says most about the choices that are still open."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from .disturbances import Floats, Occasion
from .failures import Failures
from .model import Candidates
from .outlook import Outlook, as_candidate, has_new_level
from .records import INTERRUPTED, NO_BOOT, REFUSED, Candidate, Order, Problem, Run
from .scores import boot_part

_DRAWS, _CLIMBS = 96, 3
# A reboot must teach this many times as much as a run without one, and promise this share of gain.
_REBOOT_RATIO, _REBOOT_GAIN = 1.3, 0.0002
# What it is worth to try a level for the first time, however little the model expects of it.
_FIRST_TRY = 0.0002
_LEAST_CHANCE_TO_RUN = 0.3


def _draw(problem: Problem, near: Candidates, dice: np.random.Generator) -> Candidates:
    """From a few changes to all of them."""
    levels = dice.integers([factor.levels for factor in problem.factors], size=(_DRAWS, len(near)))
    return np.where(dice.random(levels.shape) < np.linspace(0.2, 1.2, _DRAWS)[:, None], levels, near)


def blind_choice(problem: Problem, runs: Sequence[Run], dice: np.random.Generator) -> Candidate:
    """For a node that is free before any run has been measured."""
    drawn = _draw(problem, np.zeros(len(problem.factors), dtype=int), dice)[::-1]
    return as_candidate(drawn[Failures(problem, runs).chance_to_run(drawn).argmax()])


def _present_boot(problem: Problem, runs: Sequence[Run], node: str, booted: Candidate) -> list[Run]:
    """The node's runs since its last reboot."""
    own = [run for run in runs if run.node == node and run.outcome not in (REFUSED, INTERRUPTED)]
    if not own or boot_part(problem, own[-1].candidate) != boot_part(problem, booted):
        return []
    return [run for run in own if run.boot == own[-1].boot and run.outcome != NO_BOOT]


class _Lesson:
    """What one more run would add to the expected gain.

    Each single change to the best candidate is an open question. A run is worth the variance that it takes from each,
    weighted by how close that question is. Runs that are under way count as made.
    """

    def __init__(self, outlook: Outlook, under_way: Sequence[Order], pending: list[Occasion], now: Occasion) -> None:
        self._outlook, model = outlook, outlook.model
        self.best = outlook.best()
        self._rivals = outlook.neighbours(self.best)
        self._made = np.vstack([model.tried, *(order.candidate for order in under_way)])
        # The last two are this run without a reboot, and after one.
        self._disturbance = model.disturbance([*model.occasions, *pending, now, now._replace(boot="\nnew")])
        known = model.covariance(self._made, self._made) + self._disturbance[:-2, :-2]
        self._precision = linalg.cho_solve(linalg.cho_factor(known), np.eye(len(known)))
        self._explained = self._links(self._made) @ self._precision
        gains, errors = model.gains(self._rivals, self.best[None])
        spare, spare_errors = outlook.spare_speed(self._rivals)
        distance = np.minimum(gains / errors, spare / spare_errors)
        # Student's density in place of the normal one, since the model's errors are themselves estimates.
        closeness = 0.19 * (1 + distance**2 / 5) ** -3 / errors
        self._weights = closeness * outlook.failures.chance_to_run(self._rivals)

    def _links(self, candidates: Candidates) -> Floats:
        links = self._outlook.model.covariance(np.vstack([self.best, self._rivals]), candidates)
        return np.asarray(links[1:] - links[0])

    def worth(self, candidates: Candidates, reboots: bool) -> Floats:
        model, column = self._outlook.model, -1 if reboots else -2
        shared = model.covariance(self._made, candidates) + self._disturbance[:-2, column, None]
        variance = model.variance(candidates) + self._disturbance[column, column]
        variance -= (shared * (self._precision @ shared)).sum(axis=0)
        worth = self._weights @ (self._links(candidates) - self._explained @ shared) ** 2 / variance
        worth += _FIRST_TRY * has_new_level(candidates, self._made)
        chances = self._outlook.failures.chance_to_run(candidates)
        return np.where(chances >= _LEAST_CHANCE_TO_RUN, worth * chances, chances - 1)


def choose(
    outlook: Outlook,
    runs: Sequence[Run],
    under_way: Sequence[Order],
    node: str,
    booted: Candidate | None,
    dice: np.random.Generator,
) -> Candidate:
    problem = outlook.problem
    needs_boot = np.array([factor.needs_boot for factor in problem.factors])

    def occasion(on: str, candidate: Candidate | None) -> Occasion:
        present = _present_boot(problem, runs, on, candidate) if candidate else []
        return Occasion(on, present[-1].boot if present else "\nunused", len(runs))

    pending = [occasion(order.node, order.candidate) for order in under_way]
    lesson = _Lesson(outlook, under_way, pending, occasion(node, booted))
    drawn = np.vstack([np.zeros_like(lesson.best), lesson.best, _draw(problem, lesson.best, dice)])

    def climb(rows: Candidates, reboots: bool) -> tuple[float, Candidate]:
        for _step in range(_CLIMBS + 1):
            if booted is not None:
                rows = rows[((rows != booted) & needs_boot).any(axis=1) == reboots]
            if not len(rows):
                return -np.inf, ()
            worth = lesson.worth(rows, reboots)
            best = rows[worth.argmax()]
            rows = np.vstack([best, outlook.neighbours(best)])
        return float(worth.max()), as_candidate(best)

    if booted is None:
        return climb(drawn, reboots=True)[1]
    worth, staying = climb(np.where(needs_boot, booted, drawn), reboots=False)
    # A boot is held for some runs, if there is anything else to vary.
    held_for = 1 if needs_boot.all() else max(2, min(problem.budget // 24, 6))
    if worth >= 0 and 0 < len(_present_boot(problem, runs, node, booted)) < held_for:
        return staying
    worth_after_reboot, moving = climb(drawn, reboots=True)
    return (
        moving if worth_after_reboot > (max(_REBOOT_RATIO * worth, _REBOOT_GAIN) if worth >= 0 else worth) else staying
    )
