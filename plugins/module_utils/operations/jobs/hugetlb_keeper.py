"""node-tuning-hugetlb.service: limit each job's huge pages as it starts, and end one that is stuck at its limit."""

import contextlib
import os
import time
from typing import Dict, Optional, Set, Tuple

from ...drivers import hugetlb_limits as limits
from ...host import cgroups, inotify
from ...host.tree import Host
from ...state.changes import Changes

_ROUND_S = 5
# A stuck fault is refused thousands of times a second.
_LEAST_REFUSALS = 100


class Stalls:
    """A huge page that does not fit in the memory limit brings no OOM kill: Linux 6.12 retries its fault for ever."""

    def __init__(self, host: Host, pools: limits.Pools) -> None:
        self._host, self._sizes_kib, self._room = host, list(pools), 2 * max(pools) << 10
        self._last: Dict[str, Tuple[int, int]] = {}

    def _at_the_limit(self, cgroup: str) -> Optional[Tuple[int, int]]:
        """Its huge pages and its refused charges, if it has no room and no cache left, and pages yet to touch."""
        host, directory = self._host, cgroups.ROOT + cgroup
        limit = cgroups.memory_limit(host, cgroup)
        if limit is None or limit - (host.read_int(f"{directory}/memory.current") or 0) >= self._room:
            return None
        used, reserved = (
            sum(host.read_int(f"{directory}/{limits.file_name(size, name)}") or 0 for size in self._sizes_kib)
            for name in ("current", "rsvd.current")
        )
        if reserved <= used or cgroups.cached_bytes(host, cgroup) >= self._room:
            return None
        return used, cgroups.counters(host, cgroup, "memory.events.local").get("max", 0)

    def end_lasting_ones(self) -> None:
        earlier, self._last = self._last, {}
        for cgroup in limits.covered(self._host):
            now, before = self._at_the_limit(cgroup), earlier.get(cgroup)
            if now and before and now[0] == before[0] and now[1] - before[1] >= _LEAST_REFUSALS:
                self._call_the_oom_killer(cgroup)
            elif now:
                self._last[cgroup] = now

    def _call_the_oom_killer(self, cgroup: str) -> None:
        """The kernel then chooses and counts the victim as at any limit, which is how schedulers learn of it."""
        knob, limit = f"{cgroups.ROOT}{cgroup}/memory.max", cgroups.memory_limit(self._host, cgroup)
        with contextlib.suppress(OSError):
            for value in (max(limit - 3 * self._room, 0), limit) if limit else ():
                self._host.write_knob(knob, str(value))


def _adopt(host: Host, watch: inotify.Watch, top: str, pools: limits.Pools) -> Set[int]:
    """A cgroup gets its memory.max, with no event, when the one above it switches that controller on."""
    numbers = set()
    for cgroup in limits.covered(host, top):
        directory = host.path(cgroups.ROOT + cgroup)
        numbers.add(watch.add(directory, inotify.MADE))
        numbers.update(watch.add(f"{directory}/{n}", inotify.WRITTEN) for n in ("cgroup.subtree_control", "memory.max"))
        limits.enforce(Changes(host), cgroup, pools)
    return numbers


def keep(host: Host, pools: limits.Pools) -> None:
    root, watch, stalls = host.path(cgroups.ROOT), inotify.Watch(), Stalls(host, pools)
    while True:
        watch.keep_only(_adopt(host, watch, "", pools))
        stalls.end_lasting_ones()
        next_round = time.monotonic() + _ROUND_S
        while time.monotonic() < next_round:
            paths = watch.wait(next_round - time.monotonic())
            changed = {(path if os.path.isdir(path) else os.path.dirname(path))[len(root) :] for path in paths}
            for cgroup in filter(limits.is_covered, sorted(changed, reverse=True)):
                _adopt(host, watch, cgroup, pools)
