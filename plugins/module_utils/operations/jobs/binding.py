"""The cores that a process may use, each with its local memory, in the order in which jobs take them."""

from typing import Dict, List, NamedTuple, Set, Tuple

from ...host import topology
from ...host.tree import Host
from ...values import cpulist


class Core(NamedTuple):
    # Only the allowed threads: a scheduler may have given the others to another job.
    cpus: Tuple[int, ...]
    nodes: Tuple[int, ...]


def _local_memory(host: Host, cpus: Set[int], allowed_nodes: Set[int]) -> Dict[int, Tuple[int, ...]]:
    """A CPU has several nodes under numa=fake. Where it has none that is allowed, the nearest serve."""
    nodes = topology.read_nodes(host, cpus)
    usable = [place for place, node in enumerate(nodes) if node["id"] in allowed_nodes]
    holders: Dict[int, List[int]] = {}
    for place, node in enumerate(nodes):
        for cpu in cpulist.parse(node["cpus"]):
            holders.setdefault(cpu, []).append(place)

    def local_to(places: Tuple[int, ...]) -> Tuple[int, ...]:
        distances = dict(enumerate(nodes[places[0]]["distances"]))
        ranks = {place: 0 if place in places else distances.get(place, 255) for place in usable}
        return tuple(nodes[place]["id"] for place in usable if ranks[place] == min(ranks.values()))

    local = {places: local_to(places) for places in set(map(tuple, holders.values()))}
    return {cpu: local[tuple(places)] for cpu, places in holders.items()}


def cores_across_nodes(host: Host, cpus: Set[int], allowed_nodes: Set[int]) -> List[Core]:
    """Any first few of them load each node in proportion to its cores."""
    local = _local_memory(host, cpus, allowed_nodes)
    by_node: Dict[Tuple[int, ...], List[Core]] = {}
    for core in topology.read_cores(host, cpus):
        nodes = local[core["cpus"][0]]
        by_node.setdefault(nodes, []).append(Core(tuple(core["cpus"]), nodes))
    ranked = [((place + 0.5) / len(cores), core) for cores in by_node.values() for place, core in enumerate(cores)]
    return [core for _rank, core in sorted(ranked)]


def numactl_options(bind: str, spills: bool, taken: List[Core], cores: List[Core]) -> List[str]:
    if bind == "interleave":
        return [f"--interleave={cpulist.render({node for core in cores for node in core.nodes})}"]
    nodes = {node for core in taken for node in core.nodes}
    used = taken if bind == "core" else [core for core in cores if nodes.issuperset(core.nodes)]
    memory = "--localalloc" if spills else f"--membind={cpulist.render(nodes)}"
    return [f"--physcpubind={cpulist.render({cpu for core in used for cpu in core.cpus})}", memory]
