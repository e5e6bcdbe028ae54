"""A hugetlb limit beside each memory limit, whoever sets that and whenever.

The limit is on reservations. Past it mmap fails, and the allocator turns to ordinary pages; a limit on use would
end the job with SIGBUS.
"""

import contextlib
from typing import Dict, Iterator, List, NamedTuple

from ..common import JOBS_SLICE
from ..host import cgroups
from ..host.tree import Host
from ..state.changes import Changes
from ..values import sizes
from .schedulers import job_cgroups

# The rest is for stacks and page tables, so that an ordinary page is the one to pass the memory limit.
_PERCENT = 90
# Until it is first written, no limit reads as a number above this.
_NONE = 1 << 62
_JOBS = f"/{JOBS_SLICE}"
# For each page size in KiB, the bytes in its pool. No memory limit covers those.
Pools = Dict[int, int]


class Limit(NamedTuple):
    cgroup: str
    name: str
    wanted: str
    found: str


def is_covered(cgroup: str) -> bool:
    """A daemon's huge pages are its own affair, and a user's manager is covered by the limit above it."""
    return job_cgroups.is_a_jobs(cgroup) or not any(part.endswith(".service") for part in cgroup.split("/"))


def covered(host: Host, top: str = "") -> Iterator[str]:
    yield top
    for child in filter(is_covered, cgroups.children(host, top)):
        yield from covered(host, child)


def file_name(size_kib: int, ending: str) -> str:
    return f"hugetlb.{sizes.render(size_kib)}B.{ending}"


def unmet(host: Host, cgroup: str, pools: Pools) -> List[Limit]:
    """A stricter limit may be someone else's, and stays. Only the jobs' slice is ours alone."""
    memory, limits = cgroups.memory_limit(host, cgroup), []
    for size_kib, pool in sorted(pools.items()):
        page, name = size_kib << 10, file_name(size_kib, "rsvd.max")
        wanted = _NONE if memory is None else memory * _PERCENT // 100 // page * page + pool
        written = host.read_int(f"{cgroups.ROOT}{cgroup}/{name}")
        found = _NONE if written is None else min(written, _NONE)
        if wanted < found or (wanted > found and cgroup == _JOBS):
            limits.append(Limit(cgroup, name, *("max" if each == _NONE else str(each) for each in (wanted, found))))
    return limits


def lift(changes: Changes) -> None:
    """A running job's limit ends with it."""
    for name in changes.host.names(cgroups.ROOT + _JOBS):
        path = f"{cgroups.ROOT}{_JOBS}/{name}"
        if name.endswith(".rsvd.max") and (changes.host.read_int(path) or _NONE) < _NONE:
            changes.write_knob(path, changes.host.read(path) or "", "max")


def enforce(changes: Changes, cgroup: str, pools: Pools) -> None:
    # The cgroup can go at any moment. Verify reports a limit that is missing.
    with contextlib.suppress(OSError):
        for limit in unmet(changes.host, cgroup, pools):
            if not changes.host.exists(f"{cgroups.ROOT}{cgroup}/{limit.name}"):
                for ancestor in list(cgroups.lineage(cgroup))[:-1]:
                    changes.write_knob(f"{cgroups.ROOT}{ancestor}/cgroup.subtree_control", "", "+hugetlb")
            changes.write_knob(f"{cgroups.ROOT}{cgroup}/{limit.name}", limit.found, limit.wanted)
