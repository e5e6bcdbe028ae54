"""Each run of a search, set against today's policy."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

from .records import LEAST_ENERGY, MEASURED, REFUSED, SPEED, WORK_PER_JOULE, Run


class Step(NamedTuple):
    run: Run
    # None for a refused one, which used no run.
    number: int | None
    follows_reboot: bool
    # Shares of today's, where they were measured. Energy is for the same work.
    speed: float | None
    energy: float | None
    gain: float | None


def _speed(run: Run) -> float | None:
    return run.speed if run.outcome == MEASURED and run.speed and run.speed > 0 else None


def _work_per_joule(run: Run) -> float | None:
    speed = _speed(run)
    return speed / run.watts if speed and run.watts else None


def _against_today(runs: Sequence[Run], measure: Callable[[Run], float | None]) -> list[float | None]:
    """By the mean of today's policy on the same node, or on all where that node never ran it."""
    today = [(run.node, value) for run in runs if not any(run.candidate) and (value := measure(run))]
    shares: list[float | None] = []
    for run in runs:
        known = [each for node, each in today if node == run.node] or [each for _node, each in today]
        value = measure(run)
        shares.append(value / fmean(known) - 1 if value and known else None)
    return shares


def steps_of(runs: Sequence[Run], goal: str) -> list[Step]:
    steps, number, boots = [], 0, dict[str, str]()
    for run, speed, work in zip(runs, _against_today(runs, _speed), _against_today(runs, _work_per_joule), strict=True):
        has_begun = run.outcome != REFUSED
        follows_reboot = has_begun and bool(run.boot) and boots.setdefault(run.node, run.boot) != run.boot
        if follows_reboot:
            boots[run.node] = run.boot
        number += has_begun
        energy = None if work is None else 1 / (1 + work) - 1
        gain = {SPEED: speed, WORK_PER_JOULE: work, LEAST_ENERGY: energy and -energy}[goal]
        steps.append(Step(run, number if has_begun else None, follows_reboot, speed, energy, gain))
    return steps
