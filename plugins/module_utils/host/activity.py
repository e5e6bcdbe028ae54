"""The kernel's running totals of CPU time and of events in memory."""

import os
from typing import Dict, Iterable, Optional, Sequence

from .tree import Host

# Columns of /proc/stat. Busy is user, nice, system, irq and softirq.
BUSY_TIME, STEAL_TIME = (1, 2, 3, 6, 7), (8,)


def cpu_seconds(host: Host, cpus: Iterable[int], columns: Sequence[int]) -> Optional[float]:
    """Summed over the CPUs. None where the kernel lists none of them with those columns."""
    names = {f"cpu{cpu}" for cpu in cpus}
    rows = [row for row in map(str.split, host.lines("/proc/stat")) if len(row) > max(columns) and row[0] in names]
    return sum(int(row[column]) for row in rows for column in columns) / os.sysconf("SC_CLK_TCK") if rows else None


def idle_seconds(host: Host) -> Dict[int, float]:
    """By CPU. Unlike its busy time, a tickless CPU's idle time is up to date on every kernel."""
    rows = (row for row in map(str.split, host.lines("/proc/stat")) if row and row[0][len("cpu") :].isdigit())
    return {int(row[0][len("cpu") :]): (int(row[4]) + int(row[5])) / os.sysconf("SC_CLK_TCK") for row in rows}


def read_vmstat(host: Host) -> Dict[str, int]:
    return {name: int(count) for name, count in map(str.split, host.lines("/proc/vmstat"))}


def kib_of(pages: int) -> int:
    return pages * os.sysconf("SC_PAGE_SIZE") >> 10
