"""The method of virtual NUMA that a profile gets: the best one that the node allows."""

import copy
from typing import List, Optional

from ..common import PREFIX
from ..values import signatures, sizes
from .context import Context
from .memory import split_memory
from .numa_nodes import Unfit, plan_nodes
from .pools import fits_in_fake_nodes, is_reserved

_LOSSES = {
    "fake": "The system's memory is still kept apart, but there are many equal nodes that each list all CPUs of their "
    "physical node, which can mislead hwloc and MPI libraries",
    "none": "The system keeps its own CPUs, but its daemons and their cache share NUMA nodes with the jobs, and can "
    "fragment the memory that huge pages need",
}


def choose_method(context: Context) -> None:
    """A method that the site named is never replaced."""
    if context.policy.is_explicit("virtual_numa") or context.values["virtual_numa"] == "none":
        return
    obstacles: List[str] = []
    for method in ("acpi", "fake", "none"):
        context.values["virtual_numa"] = method
        context.memory = split_memory(context.policy, context.physical, context.facts)
        obstacle = None if method == "none" else _obstacle(context, method)
        if obstacle is None:
            break
        obstacles += [] if obstacle in obstacles else [obstacle]
    if obstacles:
        context.warnings.append(
            f"Profile {context.values['profile']} takes {PREFIX}virtual_numa={method} in place of acpi, because "
            f"{', and because '.join(obstacles)}. {_LOSSES[method]}. Set that variable to make the choice your own."
        )


def _obstacle(context: Context, method: str) -> Optional[str]:
    rehearsal = copy.copy(context)
    rehearsal.warnings, rehearsal.blockers = [], []
    try:
        section = plan_nodes(rehearsal, method)
    except Unfit as unfit:
        return unfit.reason
    return _harm_of_fake_nodes(context, section["slice_kib"]) if method == "fake" else None


def _harm_of_fake_nodes(context: Context, slice_kib: int) -> Optional[str]:
    has_gpu_nodes = context.facts["cpu"]["coherent_gpu"] == signatures.OWN_NODES
    if has_gpu_nodes or any(not node["cpus"] for node in context.physical["topology"]["nodes"]):
        return "fake nodes would cut up or hide the NUMA nodes without CPUs, such as a GPU's"
    for pool in context.values["hugepages"]:
        if is_reserved(pool) and not fits_in_fake_nodes(pool["size_kib"], slice_kib):
            return f"fake nodes of {sizes.describe(slice_kib)} are too small for {sizes.render(pool['size_kib'])} pages"
    return None
