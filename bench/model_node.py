"""A node that is always full of jobs, unless it is closed or reserved. It knows nothing of the collection."""

import math
import random
from collections.abc import Callable
from typing import NamedTuple

HOUR, SLOTS = 3600, 16
_MIXED_LIMITS = [1 * HOUR, 4 * HOUR, 12 * HOUR, 24 * HOUR, 48 * HOUR]
_MIXED_WEIGHTS = [40, 25, 15, 10, 10]


class Job(NamedTuple):
    ends: float
    # When its time limit runs out, which is all that a scheduler knows.
    limit: float


class Workload(NamedTuple):
    # The jobs of a node at time 0.
    first: Callable[[random.Random], list[Job]]
    # The job that starts at a time, and must be over by another. None if the queue has none so short.
    following: Callable[[random.Random, float, float], Job | None]


def _staggered(dice: random.Random) -> list[Job]:
    step = 48 * HOUR / SLOTS
    phase = dice.uniform(0, step)
    return [Job(phase + slot * step, phase + slot * step) for slot in range(SLOTS)]


def _two_days(dice: random.Random, at: float, by: float) -> Job | None:
    return Job(at + 48 * HOUR, at + 48 * HOUR) if at + 48 * HOUR <= by else None


def _mixed(dice: random.Random, at: float, by: float) -> Job | None:
    """It uses 30% to 100% of its limit. The queue always has one of each length."""
    fitting = sum(at + limit <= by for limit in _MIXED_LIMITS)
    if not fitting:
        return None
    (limit,) = dice.choices(_MIXED_LIMITS[:fitting], _MIXED_WEIGHTS[:fitting])
    return Job(at + limit * dice.uniform(0.3, 1), at + limit)


def _mixed_for_days(dice: random.Random) -> list[Job]:
    jobs = []
    for _ in range(SLOTS):
        job = Job(-dice.uniform(96, 144) * HOUR, 0)
        while job.ends <= 0:
            job = _mixed(dice, job.ends, math.inf) or job
        jobs.append(job)
    return jobs


WORKLOADS = {
    "staggered": Workload(_staggered, _two_days),
    "mixed": Workload(_mixed_for_days, _mixed),
    "none": Workload(lambda dice: [], lambda dice, at, by: None),
}


class ModelNode:
    def __init__(self, workload: Workload, dice: random.Random) -> None:
        self._workload, self._dice = workload, dice
        self._jobs = sorted(workload.first(dice))
        # No job starts that could run past this.
        self.takes_jobs_until = math.inf
        self._free_since: list[float] = []
        self.idle_node_s, self.empty_since = 0.0, 0.0

    def jobs(self, now: float) -> list[Job]:
        while self._jobs and self._jobs[0].ends <= now:
            at = self._jobs.pop(0).ends
            job = self._workload.following(self._dice, at, self.takes_jobs_until)
            if job:
                self._jobs = sorted([*self._jobs, job])
            else:
                self._free_since.append(at)
                self.empty_since = at
        return self._jobs

    def close(self, now: float, from_time: float) -> None:
        self.jobs(now)
        self.takes_jobs_until, self.empty_since = from_time, max(self.empty_since, now)

    def open(self, now: float) -> None:
        self.jobs(now)
        self.takes_jobs_until = math.inf
        self.idle_node_s += sum(now - since for since in self._free_since) / SLOTS
        started = (self._workload.following(self._dice, now, math.inf) for _ in self._free_since)
        self._jobs, self._free_since = sorted([*self._jobs, *filter(None, started)]), []

    @property
    def is_out(self) -> bool:
        return self.takes_jobs_until < math.inf
