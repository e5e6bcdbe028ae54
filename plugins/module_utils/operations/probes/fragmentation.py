"""The share of free job memory that lies in long contiguous runs."""

import os
from typing import List

from ...host import topology
from ...values import sizes
from ...values.probe_catalog import NO_MEMORY
from .results import Measurement, Stopped
from .session import Session

_RUN_KIB = 256 * sizes.MIB


def _bounds(session: Session) -> List[int]:
    """Start and end of each range of page frames. Zones that touch or overlap are one range."""
    bounds: List[int] = []
    for node, start, count in sorted(topology.zones(session.host), key=lambda zone: zone[1]):
        if node in session.memory_nodes:
            if bounds and start <= bounds[-1]:
                bounds[-1] = max(bounds[-1], start + count)
            else:
                bounds += [start, start + count]
    return bounds


def measure(session: Session) -> Measurement:
    page_kib = os.sysconf("SC_PAGE_SIZE") >> 10
    flags = session.host.path("/proc/kpageflags")
    ranges = session.run("fragmentation", flags=flags, bounds=_bounds(session), run=_RUN_KIB // page_kib)["ranges"]
    free, in_runs = (page_kib * sum(found[key] for found in ranges) for key in ("free", "in_runs"))
    if not free:
        raise Stopped(NO_MEMORY, "the job nodes have no free page")
    longest = page_kib * max(found["longest"] for found in ranges)
    details = {"free_kib": free, "contiguous_kib": in_runs, "longest_run_kib": longest, "shortest_run_kib": _RUN_KIB}
    return Measurement({"contiguous_share": in_runs / free}, details)
