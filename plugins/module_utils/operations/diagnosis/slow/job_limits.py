"""Jobs that the kernel holds back at their cgroup's cpu.max or memory.high."""

import shlex
from typing import Dict, Iterator, NamedTuple, Optional, Set

from ....host import cgroups
from ....host.tree import Host
from ....settings.checks import listing
from ....values.diagnosis import Cause
from .finding import Finding

_LEAST_SHARE_OF_TIME = 0.01


class _Delays(NamedTuple):
    events: int
    time_us: Optional[int]


def _at_cpu_quota(host: Host, cgroup: str) -> _Delays:
    stat = cgroups.counters(host, cgroup, "cpu.stat")
    return _Delays(stat.get("nr_throttled", 0), stat.get("throttled_usec"))


def _at_memory_high(host: Host, cgroup: str) -> _Delays:
    # memory.events also counts what happens at the limits of the cgroups below.
    events = cgroups.counters(host, cgroup, "memory.events.local") or cgroups.counters(host, cgroup, "memory.events")
    return _Delays(events.get("high", 0), cgroups.memory_wait_us(host, cgroup))


_READERS = {"cpu.max": _at_cpu_quota, "memory.high": _at_memory_high}
_FINDINGS = {
    "cpu.max": Finding(
        "throttling",
        "Jobs held at their CPU quota",
        "Have the job start fewer threads or ask for more CPUs, or raise the quota where the scheduler or the unit's "
        "CPUQuota sets it. 'cat cpu.max' in the job's cgroup shows the quota.",
    ),
    "memory.high": Finding(
        "throttling",
        "Jobs held at their soft memory limit",
        "Have the job ask for more memory, or raise the limit where the scheduler or the unit's MemoryHigh sets it. "
        "'cat memory.high' in the job's cgroup shows the limit.",
    ),
}


class JobLimits:
    def __init__(self, host: Host, jobs: Dict[str, Set[int]]) -> None:
        self._host, self._jobs = host, jobs
        self._before = {
            limit: {cgroup: read(host, cgroup) for cgroup in jobs if self._is_set(cgroup, limit)}
            for limit, read in _READERS.items()
        }

    def _is_set(self, cgroup: str, limit: str) -> bool:
        return not (self._host.read(f"{cgroups.ROOT}{cgroup}/{limit}") or "max").startswith("max")

    def _held_at(self, limit: str, seconds: float) -> Dict[str, _Delays]:
        held = {}
        for cgroup, before in self._before[limit].items():
            now = _READERS[limit](self._host, cgroup)
            time_us = None if now.time_us is None or before.time_us is None else now.time_us - before.time_us
            if now.events > before.events and (time_us is None or time_us >= _LEAST_SHARE_OF_TIME * seconds * 1e6):
                held[cgroup] = _Delays(now.events - before.events, time_us)
        return held

    def causes(self, seconds: float) -> Iterator[Cause]:
        for limit, finding in _FINDINGS.items():
            held = self._held_at(limit, seconds)
            if held:
                worst_first = [each[0] for each in sorted(held.items(), key=lambda each: -(each[1].time_us or 0))]
                command = "cat " + shlex.quote(f"{cgroups.ROOT}{worst_first[0]}/{limit}")
                yield finding._replace(command=command).cause(
                    sum(delays.events for delays in held.values()),
                    f"The kernel enforced {limit} on {listing(worst_first)}.",
                    {cpu for cgroup in held for cpu in self._jobs[cgroup]},
                    sum(delays.time_us or 0 for delays in held.values()),
                )
