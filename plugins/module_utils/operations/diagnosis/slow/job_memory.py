"""Jobs whose memory is far from their CPUs, or in swap."""

import posixpath
import shlex
from typing import Dict, Iterator, List, Optional, Set

from ....common import PREFIX
from ....host import cgroups, tasks
from ....host.tree import Host
from ....settings.checks import listing
from ....state.live import LiveNode
from ....values import cpulist, sizes
from ....values.diagnosis import Cause
from .finding import Finding

_LEAST_KIB, _REMOTE_SHARE = 64 * sizes.MIB, 0.5
# Cached files are left out: they lie where they were first read, and most are not in use.
_WORKING_MEMORY = ("anon", "shmem", "hugetlb")
_MOST_THREADS_READ = 8192
_REMOTE = Finding(
    "remote_memory",
    "Job memory on another NUMA node",
    "Bind each job's memory with its CPUs, as 'node-tuning run' and 'srun --mem-bind=local' do. If cached files "
    f"had filled its own NUMA node, set {PREFIX}zone_reclaim: true. If it is too large for one, give it CPUs on more.",
)
_SWAPPED = Finding(
    "swap",
    "Job memory in swap",
    f"Have the job ask for more memory, or keep jobs out of swap with {PREFIX}job_swap: false. "
    f"If the node swaps while memory is free, lower {PREFIX}swappiness.",
)


def causes(live: LiveNode, jobs: Dict[str, Set[int]]) -> Iterator[Cause]:
    # A cgroup's figures include those below it, so only the lowest that have any are judged.
    accounted = [cgroup for cgroup in jobs if live.host.exists(f"{cgroups.ROOT}{cgroup}/memory.current")]
    parents = set(map(posixpath.dirname, accounted))
    lowest = [cgroup for cgroup in accounted if cgroup not in parents]
    yield from _remote(live, {cgroup: jobs[cgroup] for cgroup in lowest})
    yield from _swapped(live.host, lowest)


def _largest_first(kib: Dict[str, int]) -> List[str]:
    return sorted(kib, key=lambda cgroup: -kib[cgroup])


def _amounts(kib: Dict[str, int]) -> str:
    return listing([f"{sizes.describe(kib[cgroup])} of {cgroup}" for cgroup in _largest_first(kib)])


def _swapped(host: Host, jobs: List[str]) -> Iterator[Cause]:
    used = ((cgroup, (host.read_int(f"{cgroups.ROOT}{cgroup}/memory.swap.current") or 0) >> 10) for cgroup in jobs)
    swapped = {cgroup: kib for cgroup, kib in used if kib >= _LEAST_KIB}
    if swapped:
        yield _SWAPPED.cause(len(swapped), f"Swap holds {_amounts(swapped)}.")


def _near_cpus(live: LiveNode) -> Dict[int, Set[int]]:
    """By node, the CPUs of its physical node. Memory without any, such as HBM or a GPU's, is used on purpose."""
    by_physical: Dict[Optional[int], Set[int]] = {}
    for node in live.nodes:
        by_physical.setdefault(node.physical, set()).update(node.cpus)
    known = (node for node in live.nodes if node.physical is not None)
    return {node.id: by_physical[node.physical] for node in known if by_physical[node.physical]}


def _remote(live: LiveNode, jobs: Dict[str, Set[int]]) -> Iterator[Cause]:
    host, near, threads_left = live.host, _near_cpus(live), _MOST_THREADS_READ
    remote: Dict[str, int] = {}
    slowed: Set[int] = set()
    if all(cpus == live.online_cpus for cpus in near.values()):
        return
    for cgroup, cpuset in jobs.items():
        kib = {node: size >> 10 for node, size in cgroups.bytes_by_node(host, cgroup, _WORKING_MEMORY).items()}
        least_kib = max(_LEAST_KIB, _REMOTE_SHARE * sum(kib.values()))
        if sum(kib.values()) < least_kib:
            continue
        # numactl and MPI bind threads more narrowly than their cpuset does.
        cpus, threads = cpuset, host.lines(f"{cgroups.ROOT}{cgroup}/cgroup.threads")
        if len(threads) <= threads_left and not cgroups.children(host, cgroup):
            threads_left -= len(threads)
            cpus = _cpus_of(host, threads) or cpuset
        far_kib = sum(size for node, size in kib.items() if node in near and near[node].isdisjoint(cpus))
        if cpus and far_kib >= least_kib:
            remote[cgroup] = far_kib
            slowed |= cpus
    if remote:
        command = "grep -w anon " + shlex.quote(f"{cgroups.ROOT}{_largest_first(remote)[0]}/memory.numa_stat")
        detail = f"NUMA nodes on which the job has no CPU hold {_amounts(remote)}."
        yield _REMOTE._replace(command=command).cause(len(remote), detail, slowed)


def _cpus_of(host: Host, threads: List[str]) -> Set[int]:
    lists = {tasks.field_of(host, int(thread), "Cpus_allowed_list") for thread in threads}
    return cpulist.parse(",".join(lists))
