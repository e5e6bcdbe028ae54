"""The unified cgroup hierarchy."""

import os
import re
from typing import Dict, Iterator, List, Optional, Sequence

from ..common import JOBS_SLICE
from .tree import Host

ROOT = "/sys/fs/cgroup"
JOBS = f"{ROOT}/{JOBS_SLICE}"


def of_process(host: Host, pid: int) -> str:
    return next((line[3:] for line in host.lines(f"/proc/{pid}/cgroup") if line.startswith("0::")), "")


def children(host: Host, cgroup: str) -> List[str]:
    names = next(os.walk(host.path(ROOT + cgroup)), ("", [], []))[1]
    return [f"{cgroup}/{name}" for name in sorted(names)]


def lineage(cgroup: str) -> Iterator[str]:
    """From the root, which is the empty text, down to the cgroup itself."""
    parts = cgroup.rstrip("/").split("/")
    return ("/".join(parts[: depth + 1]) for depth in range(len(parts)))


def memory_limit(host: Host, cgroup: str) -> Optional[int]:
    return host.read_int(f"{ROOT}{cgroup}/memory.max")


def counters(host: Host, cgroup: str, name: str) -> Dict[str, int]:
    return {key: int(value) for key, value in map(str.split, host.lines(f"{ROOT}{cgroup}/{name}"))}


def cached_bytes(host: Host, cgroup: str) -> int:
    usage = counters(host, cgroup, "memory.stat")
    return usage.get("active_file", 0) + usage.get("inactive_file", 0)


def bytes_by_node(host: Host, cgroup: str, kinds: Sequence[str]) -> Dict[int, int]:
    """Unlike a process's numa_maps, this takes no lock that a job needs."""
    found: Dict[int, int] = {}
    for line in host.lines(f"{ROOT}{cgroup}/memory.numa_stat"):
        if line.partition(" ")[0] in kinds:
            for node, size in re.findall("N([0-9]+)=([0-9]+)", line):
                found[int(node)] = found.get(int(node), 0) + int(size)
    return found


def memory_wait_us(host: Host, cgroup: str) -> Optional[int]:
    """For how long any of its threads has waited for memory. None on a kernel that keeps no such account."""
    total = re.match("some .*total=([0-9]+)", host.read(f"{ROOT}{cgroup}/memory.pressure") or "")
    return int(total.group(1)) if total else None
