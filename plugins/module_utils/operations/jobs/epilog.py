"""Between jobs: give the next one job nodes that are empty and in one piece."""

import contextlib
from typing import Dict, Set

from ...drivers.schedulers import job_cgroups, services
from ...drivers.schedulers.registry import SCHEDULERS
from ...host import cgroups, topology
from ...host.tree import Host
from . import page_lists

# Mapped and dirty pages stay, whatever is done.
_HARMLESS_SHARE = 0.02


def _cached_kib(meminfo: Dict[str, int]) -> int:
    return topology.reclaimable_kib(meminfo) - meminfo.get("MemFree", 0)


def _reclaim(host: Host, cgroup: str) -> None:
    """What an ended job has cached still counts for the cgroup above it."""
    cached = cgroups.cached_bytes(host, cgroup)
    # The file came with Linux 5.19, and reports an error unless it got every byte.
    if cached and host.exists(f"{cgroups.ROOT}{cgroup}/memory.reclaim"):
        with contextlib.suppress(BlockingIOError):
            host.write_knob(f"{cgroups.ROOT}{cgroup}/memory.reclaim", str(cached))


def _job_nodes(host: Host) -> Set[int]:
    own = host.read_cpus(f"{cgroups.JOBS}/cpuset.mems.effective")
    return own or host.read_cpus(f"{topology.NODE}/has_memory")


def has_running_jobs(host: Host) -> bool:
    """The job that has just ended may still have its shepherd, so only users' processes count."""
    shepherds = [kind.shepherd for kind in SCHEDULERS.values()]
    return services.has_jobs(host) or bool(services.job_pids(host, shepherds))


def clean_up(host: Host) -> None:
    nodes = sorted(_job_nodes(host))
    for cgroup in job_cgroups.job_branches(host):
        _reclaim(host, cgroup)
    left = [topology.node_meminfo(host, node) for node in nodes]
    # This one costs the system its cache too.
    if not left or any(_cached_kib(meminfo) > _HARMLESS_SHARE * meminfo["MemTotal"] for meminfo in left):
        host.write_knob("/proc/sys/vm/drop_caches", "1")
    # Where the system shares the nodes, its own pages cut them far more often.
    if set(nodes) < host.read_cpus(f"{topology.NODE}/has_memory"):
        page_lists.empty(host, nodes)
    for knob in [f"{topology.NODE}/node{node}/compact" for node in nodes] or ["/proc/sys/vm/compact_memory"]:
        host.write_knob(knob, "1")
