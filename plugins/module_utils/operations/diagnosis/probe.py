"""Keep each CPU busy as a job would, and note each time that it was taken away. It needs only Python."""

import contextlib
import ctypes
import gc
import mmap
import os
import signal
import time
from typing import Dict, Iterator, Set

from ...common import TuningError
from ...host import cgroups
from ...host.tree import Host
from ...values.diagnosis import MOST_SECONDS
from ..jobs import admission
from .gaps import Gaps

_PR_SET_PDEATHSIG = 1
# For when the diagnosis is stopped or hangs, and so neither ends the probe nor dies.
_LONGEST_LIFE_S = 2 * MOST_SECONDS
_ALL_LOGS_BYTES, _MOST_LOG_BYTES = 64 << 20, 1 << 20
# A log starts with the place of its next entry, and with the shortest gap that it notes.
_NEXT, _SHORTEST, _FIRST = 0, 1, 2
_SHORTEST_GAP_S, _SHORTEST_GAP_IN_ROUNDS = 5e-6, 20


def _spin(log: "memoryview[int]") -> None:
    clock = time.monotonic
    shortest = max(_SHORTEST_GAP_S, _SHORTEST_GAP_IN_ROUNDS * min(-clock() + clock() for _round in range(1000)))
    log[_SHORTEST], last = int(shortest * 1e6), clock()
    while True:
        now = clock()
        if now - last > shortest and log[_NEXT] < len(log):
            place = log[_NEXT]
            log[place], log[place + 1], log[_NEXT] = int(last * 1e6), int(now * 1e6), place + 2
            now = clock()
        last = now


def _fork(log: "memoryview[int]") -> int:
    """The child stops itself, until it is in its place."""
    parent, child = os.getpid(), os.fork()
    if child:
        if not os.WIFSTOPPED(os.waitpid(child, os.WUNTRACED)[1]):
            raise TuningError("the probe ended as soon as it had started; try again, or only watch")
        return child
    try:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(_LONGEST_LIFE_S)
        os.closerange(0, 1024)
        gc.disable()
        if os.getppid() == parent:
            os.kill(os.getpid(), signal.SIGSTOP)
            _spin(log)
    finally:
        os._exit(1)


class Probe:
    def __init__(self, host: Host, cpus: Set[int]) -> None:
        size = min(_MOST_LOG_BYTES, _ALL_LOGS_BYTES // len(cpus)) // 16 * 16
        self._host, self._cpus = host, cpus
        self._logs = {cpu: memoryview(mmap.mmap(-1, size)).cast("q") for cpu in cpus}
        self.pids: Dict[int, int] = {}

    def start(self) -> None:
        for cpu, log in sorted(self._logs.items()):
            log[_NEXT] = _FIRST
            self.pids[cpu] = _fork(log)
        self._enter_the_jobs_slice()
        for cpu, pid in self.pids.items():
            try:
                self._host.set_affinity(pid, {cpu})
            except OSError:
                raise TuningError(
                    f"a cpuset keeps the probe off CPU {cpu}; leave that CPU out, or only watch"
                ) from None
            # Whatever else wants the CPU gets it at once, so a program that was started by hand loses little.
            os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))
            os.kill(pid, signal.SIGCONT)

    def _enter_the_jobs_slice(self) -> None:
        in_slice = self._host.read_cpus(f"{cgroups.JOBS}/cpuset.cpus.effective")
        pids = [pid for cpu, pid in self.pids.items() if cpu in in_slice]
        if pids:
            admission.move(self._host, pids[0])
            scope = cgroups.of_process(self._host, pids[0])
            for pid in pids[1:]:
                self._host.write_knob(f"{cgroups.ROOT}{scope}/cgroup.procs", str(pid))

    def forget_gaps(self) -> None:
        for log in self._logs.values():
            log[_NEXT] = _FIRST

    @property
    def fullest_share(self) -> float:
        return max(log[_NEXT] / len(log) for log in self._logs.values())

    def stop(self) -> None:
        for pid in self.pids.values():
            # It needs a CPU in order to end, and its own may never be free.
            with contextlib.suppress(OSError):
                os.sched_setscheduler(pid, os.SCHED_OTHER, os.sched_param(0))
                self._host.set_affinity(pid, self._cpus)
            os.kill(pid, signal.SIGKILL)
        while self.pids:
            os.waitpid(self.pids.popitem()[1], 0)

    def gaps(self, cpu: int, began_us: int, ended_us: int) -> Gaps:
        log = self._logs[cpu]
        starts = range(_FIRST, log[_NEXT], 2)
        inside = [place for place in starts if log[place] >= began_us and log[place + 1] <= ended_us]
        return Gaps(log[inside[0] : inside[-1] + 2] if inside else [], log[_SHORTEST])


@contextlib.contextmanager
def running(host: Host, cpus: Set[int]) -> Iterator[Probe]:
    probe = Probe(host, cpus)
    try:
        probe.start()
        yield probe
    finally:
        probe.stop()
