"""What a search has shown. Only the confirming runs can make a winner."""

import math
from collections.abc import Sequence

from .confirmation import FEWEST_ON_A_SIDE, confirming_runs
from .interval import log_gain
from .outlook import Outlook
from .records import INTERRUPTED, LEAST_ENERGY, Answer, Candidate, Effect, Estimate, Problem, Run
from .scores import Score, boot_part, goal_score, has_score, log_speed, log_work_per_joule, today, with_level


def _share(logs: Sequence[float]) -> Estimate:
    return Estimate(*map(math.expm1, logs))


def _energy(logs_of_work_per_joule: Sequence[float]) -> Estimate:
    value, low, high = logs_of_work_per_joule
    return _share((-value, -high, -low))


def _in_goal(problem: Problem, logs: Sequence[float]) -> Estimate:
    """For the least energy, the gain is the share of energy that is saved."""
    if problem.goal != LEAST_ENERGY:
        return _share(logs)
    energy = _energy(logs)
    return Estimate(-energy.value, -energy.high, -energy.low)


def _effects(problem: Problem, searched: Sequence[Run]) -> tuple[Effect, ...]:
    scored = [run for run in searched if has_score(run, goal_score(problem))]
    outlook = Outlook(problem, searched) if scored and problem.factors else None
    # Each level is judged among the other changes of the finalist, which is where the runs say most.
    base = outlook.finalist() if outlook else today(problem)
    effects = []
    for number, factor in enumerate(problem.factors):
        for level in range(1, factor.levels):
            gain = None
            if outlook and any(run.candidate[number] == level for run in scored):
                value, error = outlook.gain(with_level(base, number, level), with_level(base, number, 0))
                gain = _in_goal(problem, (value, value - 1.96 * error, value + 1.96 * error))
            tries = sum(run.candidate[number] == level and run.outcome != INTERRUPTED for run in searched)
            effects.append(Effect(number, level, tries, gain))
    return tuple(effects)


def _can_compare(problem: Problem, finalist: Candidate, confirming: Sequence[Run], score: Score) -> bool:
    """Each side needs two runs on nodes that ran both, and in two boots if the sides boot differently."""
    sides = [
        [run for run in confirming if run.candidate == side and has_score(run, score)]
        for side in (today(problem), finalist)
    ]
    nodes = {run.node for run in sides[0]} & {run.node for run in sides[1]}
    boots = [[(run.node, run.boot) for run in side if run.node in nodes] for side in sides]
    return all(len(set(side) if any(boot_part(problem, finalist)) else side) >= FEWEST_ON_A_SIDE for side in boots)


def conclude(problem: Problem, runs: Sequence[Run]) -> Answer:
    confirming = confirming_runs(runs)
    searched = runs[: len(runs) - len(confirming)]
    effects = _effects(problem, searched)
    finalist = next((run.candidate for run in confirming if any(run.candidate)), None)
    if finalist is None:
        return Answer(today(problem), None, (0, 0), None, None, None, effects)
    logs = {
        score: log_gain(problem.factors, searched, confirming, score)
        for score in (log_speed, log_work_per_joule)
        if _can_compare(problem, finalist, confirming, score)
    }
    goal = goal_score(problem)
    gain = _in_goal(problem, logs[goal]) if goal in logs else None
    speed = _share(logs[log_speed]) if log_speed in logs else None
    energy = _energy(logs[log_work_per_joule]) if log_work_per_joule in logs else None
    is_fast_enough = problem.goal != LEAST_ENERGY or (speed is not None and speed.low >= -problem.speed_loss)
    winner = finalist if gain and gain.low > 0 and is_fast_enough else today(problem)
    sides = [any(run.candidate) for run in confirming if has_score(run, goal)]
    return Answer(winner, finalist, (sides.count(True), sides.count(False)), gain, speed, energy, effects)
