"""A generation on the running kernel: which of today's NUMA nodes are the system's, and of which physical node.

Node numbers are the kernel's choice at each boot, so nothing here trusts the numbers in the plan.
"""

from typing import Dict, List, NamedTuple, Optional, Set

from ..common import Json
from ..host import topology
from ..host.tree import Host
from ..values import cpulist
from .generation import Generation

# The kernel's image and reservations come out of the first fake node, which may then need a second.
_ENOUGH_OF_A_SHARE = 0.75


class Node(NamedTuple):
    id: int
    # None for a node that the plan does not know, such as GPU memory that came online later.
    physical: Optional[int]
    is_system: bool
    cpus: Set[int]
    memory_kib: int


class LiveNode:
    def __init__(self, host: Host, generation: Generation, is_on_trial: bool = False) -> None:
        self.host, self.is_on_trial = host, is_on_trial
        self.generation = generation
        self.online_cpus = topology.online_cpus(host)
        plain = [
            Node(node["id"], node["id"], False, cpulist.parse(node["cpus"]), node["memory_kib"])
            for node in topology.read_nodes(host, self.online_cpus)
        ]
        self.nodes = self._identify(plain, generation["sections"].get("virtual_numa")) or plain

    @property
    def system_nodes(self) -> Set[int]:
        return {node.id for node in self.nodes if node.is_system and node.memory_kib}

    @property
    def job_nodes(self) -> Set[int]:
        return {node.id for node in self.nodes if not node.is_system and node.memory_kib}

    def _identify(self, nodes: List[Node], section: Optional[Json]) -> Optional[List[Node]]:
        """None unless every planned split is there."""
        if not section:
            return None
        found = self._by_address(nodes, section) if section["method"] == "acpi" else self._by_cpus(nodes, section)
        sides = {(node.physical, node.is_system) for node in found}
        return (
            found
            if all((node["physical"], node["is_system"]) in sides for node in section["nodes"] if node["is_split"])
            else None
        )

    def _by_address(self, nodes: List[Node], section: Json) -> List[Node]:
        starts = topology.node_start_addresses(self.host)

        def planned(node: Node) -> Json:
            for candidate in section["nodes"]:
                if node.id in starts:
                    if any(start <= starts[node.id] < end for start, end in candidate["ranges"]):
                        return dict(candidate)
                elif node.cpus & cpulist.parse(candidate["cpus"]):
                    return dict(candidate)
            return {"physical": None, "is_system": False}

        return [
            node._replace(physical=planned(node)["physical"], is_system=planned(node)["is_system"]) for node in nodes
        ]

    @staticmethod
    def _by_cpus(nodes: List[Node], section: Json) -> List[Node]:
        """Each fake node lists all the CPUs of its physical node, and the first ones are the system's."""
        shares = [node for node in section["nodes"] if node["is_system"]]
        taken: Dict[int, int] = {}
        found = []
        for node in nodes:
            share = next((share for share in shares if node.cpus & cpulist.parse(share["cpus"])), None)
            if share is None:
                found.append(node._replace(physical=None))
                continue
            physical = share["physical"]
            is_system = taken.get(physical, 0) < _ENOUGH_OF_A_SHARE * share["memory_kib"]
            taken[physical] = taken.get(physical, 0) + node.memory_kib
            found.append(node._replace(physical=physical, is_system=is_system))
        return found
