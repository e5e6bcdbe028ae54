"""Divide a machine's memory between the system and the jobs."""

from typing import Dict, List, NamedTuple, Optional

from ..common import PREFIX, TuningError
from ..drivers.firmware.split import ALIGNMENT
from ..host.hardware import Physical
from ..host.topology import Node
from ..policy.variables import Policy
from ..values import sizes
from .facts import Facts, running_sections

# Less than this, and sshd, the scheduler's daemon and an Ansible run do not fit together.
SYSTEM_FLOOR_KIB = 512 * sizes.MIB
# The daemons and their cache do not grow with the machine.
_DEFAULT_CEILING_KIB = 32 * sizes.GIB
# Virtual nodes are cut at multiples of this.
NODE_STEP_KIB = ALIGNMENT >> 10
# Each fake node costs a kswapd, a kcompactd and a zone list, and confuses hwloc a little more.
MAX_FAKE_SLICES = 32
# Coarse, so that nodes which boot one image plan alike.
_IMAGE_STEP_KIB = 512 * sizes.MIB


class MemorySplit(NamedTuple):
    # Memory by physical node, for the nodes that CPUs use as their own. GPU and persistent memory are not among them.
    home_kib: Dict[int, int]
    system_kib: int
    # For the plan's warnings.
    remark: Optional[str] = None

    def system_shares(self) -> Dict[int, int]:
        return dict(zip(self.home_kib, sizes.spread(self.system_kib, list(self.home_kib.values()))))


def home_nodes(nodes: List[Node]) -> Dict[int, int]:
    """Each node with CPUs, or for one that has no memory, the nearest that does."""
    with_memory = [place for place, node in enumerate(nodes) if node["memory_kib"]]
    if not with_memory:
        raise TuningError("the node shows no memory; a captured tree needs /proc/meminfo, and each NUMA node's meminfo")
    homes = set()
    for own, node in enumerate(nodes):
        if node["cpus"]:
            distances = dict(enumerate(node["distances"]))
            homes.add(min((place != own, distances.get(place, 255), place) for place in with_memory)[-1])
    return {nodes[place]["id"]: nodes[place]["memory_kib"] for place in sorted(homes)}


def split_memory(policy: Policy, physical: Physical, facts: Facts) -> MemorySplit:
    home_kib = home_nodes(physical["topology"]["nodes"])
    total, given = sum(home_kib.values()), policy.values["system_memory"]
    image_kib = sizes.round_up(sum(physical.get("image_kib", {}).values()), _IMAGE_STEP_KIB)
    least = SYSTEM_FLOOR_KIB + image_kib
    if given is None:
        share = "2%" if policy.values["virtual_numa"] == "none" else "10%"
        wanted = max(sizes.parse_amount(share, total), SYSTEM_FLOOR_KIB) + image_kib
        by_share = MemorySplit(home_kib, min(wanted, total // 2))
        is_set_aside = policy.values["slices"] or policy.values["virtual_numa"] != "none"
        ceiling_kib = _ceiling(policy, physical["topology"]["nodes"], len(home_kib)) + image_kib
        return _capped(by_share, ceiling_kib, facts) if is_set_aside else by_share
    system_kib = sizes.parse_amount(given, total)
    if not least <= system_kib <= total // 2:
        raise policy.refusal(
            "system_memory",
            f"that is {sizes.describe(system_kib)} on this node; the system needs at least "
            f"{sizes.render(least)}{' with its root image' if image_kib else ''}, "
            f"and may have at most half, {total // 2 // sizes.MIB}M",
        )
    return MemorySplit(home_kib, system_kib)


def _ceiling(policy: Policy, nodes: List[Node], homes: int) -> int:
    """The system's part of a node is one fake node, and small ones would be too many."""
    if policy.values["virtual_numa"] != "fake":
        return _DEFAULT_CEILING_KIB
    slice_kib = -(-sum(node["memory_kib"] for node in nodes) // (MAX_FAKE_SLICES * len(nodes)))
    return max(_DEFAULT_CEILING_KIB, sizes.round_up(slice_kib, NODE_STEP_KIB) * homes)


def _capped(by_share: MemorySplit, ceiling_kib: int, facts: Facts) -> MemorySplit:
    """Release 0.1.0 had no ceiling. A node keeps what that gave it, since a better default is not worth a drain."""
    # A tuned node has a size to within this. Sizes that close could not be told apart on it.
    least, rounding = by_share.system_kib - sizes.MIB, NODE_STEP_KIB * len(by_share.home_kib)
    if least <= ceiling_kib + rounding:
        return by_share
    if not least <= _running_system_kib(facts) <= by_share.system_kib + rounding:
        return by_share._replace(system_kib=ceiling_kib)
    return by_share._replace(
        remark=f"The system keeps {sizes.describe(by_share.system_kib)}, as the node is tuned. An untuned node would "
        f"get {sizes.render(ceiling_kib)}; write that in {PREFIX}system_memory to change over."
    )


def _running_system_kib(facts: Facts) -> int:
    sections = running_sections(facts)
    parts = [node["memory_kib"] for node in sections.get("virtual_numa", {}).get("nodes", []) if node["is_system"]]
    return int(sum(parts) or sections.get("slices", {}).get("system_low_kib", 0))
