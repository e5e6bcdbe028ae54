"""Waking a thread on a job's CPU costs a call, a restart of the tick and some ticks. They count as that thread's."""

import collections
from typing import Deque, Dict, Optional, Tuple

from .ledger import Ledger, Source
from .owners import OURSELVES

_BEFORE_A_TURN = ("sched_ttwu_pending", "reschedule", "delayed_work_timer_fn")
_AROUND_A_TURN = ("nohz_full_kick_func", "wq_barrier_func")
_SECOND_THREAD = "SCHED"
_TURNS = ("thread", "kernel_thread", "workqueue")
# Two of the slowest ticks.
_NEAR_US = 20_000
# Of each kind, before a turn and after it. Any more have another cause, such as a CPU quota.
_MOST_BESIDE_A_TURN = 2


class SideCosts:
    """What no turn accounts for stays a cause of its own."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._held: Deque[Tuple[Source, int, int, int]] = collections.deque()
        self._turn: Optional[Source] = None
        self._turn_us = 0
        self._taken: Dict[str, int] = {}

    def charge(self, source: Source, until_us: int, stolen_us: int, count: int) -> None:
        began_us = until_us - stolen_us
        if self._held:
            self.release(began_us - _NEAR_US)
        is_around = source.detail == _SECOND_THREAD or source.what in _AROUND_A_TURN
        if is_around and self._turn and began_us - self._turn_us < _NEAR_US and self._takes(source):
            self._ledger.charge(self._turn, until_us, stolen_us, 0)
        elif is_around or source.what in _BEFORE_A_TURN:
            self._held.append((source, until_us, stolen_us, count))
        else:
            self._ledger.charge(source, until_us, stolen_us, count)
            # Which of two jobs is the disturbance is not known before the end.
            is_a_jobs = source.kind == "thread" and source.owner and source.owner.job not in ("", OURSELVES)
            if source.kind in _TURNS and not is_a_jobs:
                self._settle(source, began_us)
                self._turn, self._turn_us, self._taken = source, until_us, {}

    def _takes(self, cost: Source) -> bool:
        self._taken[cost.what] = self._taken.get(cost.what, 0) + 1
        return self._taken[cost.what] <= _MOST_BESIDE_A_TURN

    def _settle(self, turn: Source, began_us: int) -> None:
        """It takes those that came during it, and the last few before it."""
        self._taken = {}
        while self._held:
            cost, until_us, stolen_us, count = self._held.pop()
            if until_us >= began_us or self._takes(cost):
                cost, count = turn, 0
            self._ledger.charge(cost, until_us, stolen_us, count)

    def release(self, before_us: int) -> None:
        while self._held and self._held[0][1] < before_us:
            self._ledger.charge(*self._held.popleft())
