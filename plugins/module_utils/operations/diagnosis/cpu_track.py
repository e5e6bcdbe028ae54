"""What one CPU is doing at each moment of a trace, and so who takes its time from a job."""

import sys
from typing import Dict, List, Optional, Set, Tuple

from .gaps import Gaps
from .ledger import Ledger, Source
from .owners import OURSELVES, PROBE, Owner
from .side_costs import SideCosts

TICK = "tick"
# The kinds of frame: a hardware interrupt, a soft one, and a timer or a call that runs inside one of those.
HARD, SOFT, TIMER, FINE_TIMER, CALL, REASON = range(6)
# The slowest tick comes every 10 ms.
_LONGEST_TICK_US = 20_000


class Frame:
    __slots__ = ("began_us", "count", "inner", "inner_us", "kind", "nested_us", "source")

    def __init__(self, kind: int, source: Source, began_us: int, count: int) -> None:
        self.kind, self.source, self.began_us, self.count = kind, source, began_us, count
        self.nested_us = self.inner_us = 0
        # The last function that it ran, which is what it came for, and so is charged with the frame's own time too.
        self.inner: Optional[Source] = None


class CpuTrack:
    def __init__(self, ledger: Ledger, began_us: int, gaps: Optional[Gaps]) -> None:
        """There are gaps where the probe ran, which wanted the CPU throughout."""
        self.ledger, self.gaps, self._costs = ledger, gaps, SideCosts(ledger)
        self.interrupts = self.switches = 0
        self.frames: List[Frame] = []
        # By job, its threads that were preempted here and have not run since.
        self.waiting: Dict[str, Set[int]] = {}
        self.job_time_us: Dict[str, int] = {}
        self.running: Optional[Owner] = None
        # The item that the running kernel worker is on, or was last on.
        self.work: Optional[Source] = None
        self.last_us = self._since_us = self._last_tick_us = began_us
        self._nested_us, self._is_wanted = 0, False
        self._lone_tick: Optional[Tuple[Source, int, int]] = None

    def enter(self, kind: int, source: Source, time_us: int, running: Owner, count: int = 1) -> None:
        if not self.frames:
            self.running = running
            self._is_wanted = bool(self.gaps or self.waiting or running.job not in ("", OURSELVES))
            if self._lone_tick and kind == HARD:
                self._release_tick()
        self.frames.append(Frame(kind, source, time_us, count))

    def leave(self, kind: int, time_us: int, is_counted: bool = True) -> None:
        """An end without a start is of something that began before the trace."""
        if not self.frames or self.frames[-1].kind != kind:
            return
        frame = self.frames.pop()
        outer, whole_us = self.frames[-1] if self.frames else None, time_us - frame.began_us
        # An NMI is timed by another clock, and may seem longer than what it interrupted.
        own_us = max(whole_us - frame.nested_us, 0) + frame.inner_us
        source, count = (frame.inner, 1) if frame.inner else (frame.source, frame.count * is_counted)
        # Before Linux 5.10, Arm's calls between CPUs have no interrupt handler around them.
        self.interrupts += is_counted and (kind == HARD or (kind == REASON and not (outer and outer.kind == HARD)))
        if kind == TIMER and self._lone_tick:
            # A tickless CPU gets one tick in order to run this timer.
            own_us, self._lone_tick = own_us + self._lone_tick[2], None
        if outer is None:
            self._nested_us += whole_us
            if self.gaps and self.running and self.running.job == PROBE:
                self.gaps.cover(frame.began_us, time_us)
        else:
            outer.nested_us += whole_us
            if kind not in (HARD, SOFT):
                if outer.inner:
                    self._charge(outer.inner, time_us, outer.inner_us, 1)
                outer.inner, outer.inner_us = source, own_us
                return
        self._charge(source, time_us, own_us, count)

    def _charge(self, source: Source, time_us: int, stolen_us: int, count: int) -> None:
        if not self._is_wanted:
            return
        if source.what == TICK and count:
            is_lone, self._last_tick_us = time_us - self._last_tick_us > _LONGEST_TICK_US, time_us
            if is_lone:
                self._release_tick()
                self._lone_tick = (source, time_us, stolen_us)
                return
        self._costs.charge(source, time_us, stolen_us, count)

    def _release_tick(self) -> None:
        if self._lone_tick:
            self._costs.charge(*self._lone_tick, 1)
            self._lone_tick = None

    def end_turn(self, running: Owner, time_us: int) -> None:
        """The running thread leaves the CPU, or a worker turns to its next item."""
        own_us = max(time_us - self._since_us - self._nested_us, 0)
        if self.gaps and running.job != PROBE:
            self.gaps.cover(self._since_us, time_us)
        self._since_us, self._nested_us = time_us, 0
        self._release_tick()
        if running.job:
            self.job_time_us[running.job] = self.job_time_us.get(running.job, 0) + own_us
        others_waiting = len(self.waiting) - (running.job in self.waiting)
        if running.job != PROBE and (self.gaps or others_waiting):
            source = self.work or Source("kernel_thread" if running.is_kernel else "thread", "", running)
            self._costs.charge(source, time_us, own_us, 1)
        self.work = None

    def stop_waiting(self, job: str, thread_id: int) -> None:
        if job in self.waiting:
            self.waiting[job].discard(thread_id)
            if not self.waiting[job]:
                del self.waiting[job]

    def finish(self, time_us: int) -> None:
        if self.running:
            self.end_turn(self.running, time_us)
        self._release_tick()
        self._costs.release(sys.maxsize)
        if self.gaps:
            self.gaps.settle(time_us)

    @property
    def main_job(self) -> str:
        """The one that the CPU is for. Any other job there is a disturbance."""
        return PROBE if self.gaps else max(self.job_time_us, key=self.job_time_us.__getitem__, default="")
