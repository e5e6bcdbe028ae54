"""What a run and a candidate mean to the statistics. Scores are logarithms, so that effects add."""

import math
from collections.abc import Callable

from .records import MEASURED, SPEED, Candidate, Problem, Run

Score = Callable[[Run], float]


def today(problem: Problem) -> Candidate:
    return (0,) * len(problem.factors)


def boot_part(problem: Problem, candidate: Candidate) -> Candidate:
    return tuple(level if factor.needs_boot else 0 for factor, level in zip(problem.factors, candidate, strict=True))


def with_level(candidate: Candidate, factor: int, level: int) -> Candidate:
    return (*candidate[:factor], level, *candidate[factor + 1 :])


def log_speed(run: Run) -> float:
    return math.log(run.speed) if run.speed and run.speed > 0 else math.nan


def log_work_per_joule(run: Run) -> float:
    return log_speed(run) - math.log(run.watts) if run.watts and run.watts > 0 else math.nan


def goal_score(problem: Problem) -> Score:
    """The least energy for the same work is the most work per joule. Only its limit on speed sets it apart."""
    return log_speed if problem.goal == SPEED else log_work_per_joule


def has_score(run: Run, score: Score) -> bool:
    return run.outcome == MEASURED and math.isfinite(score(run))
