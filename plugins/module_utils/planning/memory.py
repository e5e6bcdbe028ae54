"""Divide a machine's memory between the system and the jobs."""

from typing import Dict, List, NamedTuple

from ..common import TuningError
from ..host.hardware import Physical
from ..host.topology import Node
from ..policy.variables import Policy
from ..values import sizes

# Less than this, and sshd, the scheduler's daemon and an Ansible run do not fit together.
SYSTEM_FLOOR_KIB = 512 * sizes.MIB
# Coarse, so that nodes which boot one image plan alike.
_IMAGE_STEP_KIB = 512 * sizes.MIB


class MemorySplit(NamedTuple):
    # Memory by physical node, for the nodes that CPUs use as their own. GPU and persistent memory are not among them.
    home_kib: Dict[int, int]
    system_kib: int

    def system_shares(self) -> Dict[int, int]:
        return dict(zip(self.home_kib, sizes.spread(self.system_kib, list(self.home_kib.values()))))


def home_nodes(nodes: List[Node]) -> Dict[int, int]:
    """Each node with CPUs, or for one that has no memory, the nearest that does."""
    with_memory = [place for place, node in enumerate(nodes) if node["memory_kib"]]
    if not with_memory:
        raise TuningError("no NUMA node shows any memory; a captured tree needs each node's meminfo, or /proc/meminfo")
    homes = set()
    for own, node in enumerate(nodes):
        if node["cpus"]:
            distances = dict(enumerate(node["distances"]))
            homes.add(min((place != own, distances.get(place, 255), place) for place in with_memory)[-1])
    return {nodes[place]["id"]: nodes[place]["memory_kib"] for place in sorted(homes)}


def split_memory(policy: Policy, physical: Physical) -> MemorySplit:
    home_kib = home_nodes(physical["topology"]["nodes"])
    total, given = sum(home_kib.values()), policy.values["system_memory"]
    image_kib = sizes.round_up(sum(physical.get("image_kib", {}).values()), _IMAGE_STEP_KIB)
    least = SYSTEM_FLOOR_KIB + image_kib
    if given is None:
        share = "2%" if policy.values["virtual_numa"] == "none" else "10%"
        wanted = max(sizes.parse_amount(share, total), SYSTEM_FLOOR_KIB) + image_kib
        return MemorySplit(home_kib, min(wanted, total // 2))
    system_kib = sizes.parse_amount(given, total)
    if not least <= system_kib <= total // 2:
        raise policy.refusal(
            "system_memory",
            f"that is {sizes.describe(system_kib)} on this node; the system needs at least "
            f"{sizes.render(least)}{' with its root image' if image_kib else ''}, "
            f"and may have at most half, {total // 2 // sizes.MIB}M",
        )
    return MemorySplit(home_kib, system_kib)
