"""A hugetlb limit beside each memory limit, whoever sets that and whenever.

The limit is on reservations. Past it mmap fails, and the allocator turns to ordinary pages; a limit on use would
end the job with SIGBUS.
"""

import contextlib
from typing import Dict, Iterator, List, NamedTuple

from ..host import cgroups, inotify
from ..host.tree import Host
from ..runtime.changes import Changes
from ..values import sizes

# The rest is for stacks and page tables, so that an ordinary page is the one to pass the memory limit.
_PERCENT = 90
# For each page size in KiB, the bytes in its pool. No memory limit covers those.
Pools = Dict[int, int]


class Limit(NamedTuple):
    cgroup: str
    name: str
    wanted: str
    found: str


def _is_covered(cgroup: str) -> bool:
    """A daemon's huge pages are its own affair, and a user's manager is covered by the limit above it."""
    return cgroups.is_a_jobs(cgroup) or not any(part.endswith(".service") for part in cgroup.split("/"))


def covered(host: Host, top: str = "") -> Iterator[str]:
    yield top
    for child in filter(_is_covered, cgroups.children(host, top)):
        yield from covered(host, child)


def _file_name(size_kib: int) -> str:
    return f"hugetlb.{sizes.render(size_kib)}B.rsvd.max"


def unmet(host: Host, cgroup: str, pools: Pools, lifts: bool = False) -> List[Limit]:
    memory, limits = None if lifts else cgroups.memory_limit(host, cgroup), []
    for size_kib, pool in sorted(pools.items()):
        page, name = size_kib << 10, _file_name(size_kib)
        wanted = "max" if memory is None else str(memory * _PERCENT // 100 // page * page + pool)
        found = host.read_int(f"{cgroups.ROOT}{cgroup}/{name}")
        # Until it is first written, no limit reads as the largest number.
        limits.append(Limit(cgroup, name, wanted, "max" if found is None or found >> 62 else str(found)))
    return [limit for limit in limits if limit.wanted != limit.found]


def enforce(changes: Changes, cgroup: str, pools: Pools, lifts: bool = False) -> None:
    # The cgroup can go at any moment. Verify reports a limit that is missing.
    with contextlib.suppress(OSError):
        for limit in unmet(changes.host, cgroup, pools, lifts):
            if not changes.host.exists(f"{cgroups.ROOT}{cgroup}/{limit.name}"):
                for ancestor in list(cgroups.lineage(cgroup))[:-1]:
                    changes.write_knob(f"{cgroups.ROOT}{ancestor}/cgroup.subtree_control", "", "+hugetlb")
            changes.write_knob(f"{cgroups.ROOT}{cgroup}/{limit.name}", limit.found, limit.wanted)


def keep(host: Host, pools: Pools) -> None:
    """It sleeps until a cgroup is made or a file of one changes."""
    root = host.path(cgroups.ROOT)
    watch = inotify.Watch()

    def adopt(top: str) -> None:
        for cgroup in covered(host, top):
            watch.add(root + cgroup)
            enforce(Changes(host), cgroup, pools)

    adopt("")
    for event in watch.events():
        cgroup = event.directory[len(root) :]
        if event.kind == inotify.LOST:
            adopt("")
        elif event.kind == inotify.MADE and _is_covered(f"{cgroup}/{event.name}"):
            adopt(f"{cgroup}/{event.name}")
        elif event.name == "memory.max":
            enforce(Changes(host), cgroup, pools)
