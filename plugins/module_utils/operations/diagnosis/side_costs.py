"""Waking a thread on a job's CPU costs a call, a restart of the tick and some ticks. They count as that thread's."""

import collections
from typing import Deque, Optional, Tuple

from .ledger import Ledger, Source
from .owners import OURSELVES

_BEFORE_A_TURN = ("sched_ttwu_pending", "reschedule", "delayed_work_timer_fn")
_AROUND_A_TURN = ("nohz_full_kick_func", "wq_barrier_func")
_SECOND_THREAD = "SCHED"
_TURNS = ("thread", "kernel_thread", "workqueue")
# Two of the slowest ticks.
_NEAR_US = 20_000


class SideCosts:
    """One that has no turn near it stays a cause of its own."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._held: Deque[Tuple[Source, int, int, int]] = collections.deque()
        self._turn: Optional[Source] = None
        self._turn_us = 0

    def charge(self, source: Source, until_us: int, stolen_us: int, count: int) -> None:
        if self._held:
            self.release(until_us - stolen_us - _NEAR_US)
        is_around = source.detail == _SECOND_THREAD or source.what in _AROUND_A_TURN
        if is_around and self._turn and until_us - stolen_us - self._turn_us < _NEAR_US:
            self._ledger.charge(self._turn, until_us, stolen_us, 0)
        elif is_around or source.what in _BEFORE_A_TURN:
            self._held.append((source, until_us, stolen_us, count))
        else:
            self._ledger.charge(source, until_us, stolen_us, count)
            # Which of two jobs is the disturbance is not known before the end.
            is_a_jobs = source.kind == "thread" and source.owner and source.owner.job not in ("", OURSELVES)
            if source.kind in _TURNS and not is_a_jobs:
                self._turn, self._turn_us = source, until_us
                while self._held:
                    self._ledger.charge(source, *self._held.popleft()[1:3], 0)

    def release(self, before_us: int) -> None:
        while self._held and self._held[0][1] < before_us:
            self._ledger.charge(*self._held.popleft())
