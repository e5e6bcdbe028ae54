"""Slurm's abstract CPU ids, which count the cores in hwloc's order and not in Linux's."""

from typing import Dict, List, Set

from ...host.topology import Topology
from ...values import cpulist
from .scheduler import Offer, Share


def _levels(topology: Topology, numa_cpus: List[Set[int]]) -> List[Set[int]]:
    """The groups of CPUs in hwloc's tree, largest first. It leaves out a NUMA node that cuts across a cache."""
    sockets: Dict[int, Set[int]] = {}
    for core in topology["cores"]:
        sockets.setdefault(core["socket"], set()).update(core["cpus"])
    caches = [cpulist.parse(cpus) for cache in topology["caches"] for cpus in cache["shared_by"]]
    online = set().union(*sockets.values())
    fixed = [group & online for group in (*sockets.values(), *caches)]
    nodes = [node & online for node in numa_cpus]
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


def cores_in_order(topology: Topology, numa_cpus: List[Set[int]]) -> List[int]:
    """The first CPU of each core."""
    return _in_tree_order({core["cpus"][0] for core in topology["cores"]}, _levels(topology, numa_cpus))


def reserved_cpus(topology: Topology, numa_cpus: List[Set[int]], offer: Offer) -> Set[int]:
    """Linux's numbers for the whole cores that Slurm keeps from jobs, on a node with those NUMA nodes."""
    ids, cores = cpulist.parse(offer.get("CpuSpecList", "")), {core["cpus"][0]: core for core in topology["cores"]}
    if not ids:
        return set()
    in_order = cores_in_order(topology, numa_cpus)
    ids_per_core = offer["ThreadsPerCore"] if offer["CPUTot"] > len(cores) else 1
    places = {each // max(ids_per_core, 1) for each in ids}
    return {cpu for place, first in enumerate(in_order) if place in places for cpu in cores[first]["cpus"]}


def abstract_ids(share: Share, ids_per_core: int) -> Set[int]:
    """Those of the housekeeping cores."""
    in_order = cores_in_order(share.topology, share.numa_cpus)
    return {
        index * ids_per_core + thread
        for index, first_cpu in enumerate(in_order)
        if first_cpu in share.housekeeping
        for thread in range(ids_per_core)
    }
