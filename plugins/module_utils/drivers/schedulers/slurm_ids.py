"""Slurm's abstract CPU ids, which count the cores in hwloc's order and not in Linux's."""

from typing import Dict, List, Set

from ...values import cpulist
from .scheduler import Share


def _levels(share: Share) -> List[Set[int]]:
    """The groups of CPUs in hwloc's tree, largest first. It leaves out a NUMA node that cuts across a cache."""
    sockets: Dict[int, Set[int]] = {}
    for core in share.topology["cores"]:
        sockets.setdefault(core["socket"], set()).update(core["cpus"])
    caches = [cpulist.parse(cpus) for cache in share.topology["caches"] for cpus in cache["shared_by"]]
    online = share.jobs | share.housekeeping
    fixed = [group & online for group in (*sockets.values(), *caches)]
    nodes = [node & online for node in share.numa_cpus]
    nested = [node for node in nodes if all(node <= group or node >= group or not node & group for group in fixed)]
    return sorted(fixed + nested, key=len, reverse=True)


def _in_tree_order(cores: Set[int], levels: List[Set[int]]) -> List[int]:
    """cores has each one's first CPU. An object's children are in the order of their first CPUs."""
    inner = [group & cores for group in levels if set() < group & cores < cores]
    ordered: List[int] = []
    for core in sorted(cores):
        if core not in ordered:
            child = next((group for group in inner if core in group), None)
            ordered += _in_tree_order(child, inner) if child else [core]
    return ordered


def abstract_ids(share: Share, ids_per_core: int) -> Set[int]:
    """Those of the housekeeping cores."""
    in_order = _in_tree_order({core["cpus"][0] for core in share.topology["cores"]}, _levels(share))
    return {
        index * ids_per_core + thread
        for index, first_cpu in enumerate(in_order)
        if first_cpu in share.housekeeping
        for thread in range(ids_per_core)
    }
