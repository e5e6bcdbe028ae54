"""The machine as its firmware presents it. Plans start here, so planning on a tuned node gives the same plan."""

from typing import List, Tuple

from ..host import hardware
from ..host.hardware import Physical
from ..host.topology import Topology
from ..state.generation import BASE, kernel_arguments
from ..values import cmdline, sizes
from .facts import Facts

# Reservations such as crashkernel move a node's size by less, and one DIMM in twelve by more.
_NODE_SIZE_TOLERANCE = 0.06


def _as_seen(facts: Facts) -> Physical:
    return {
        "fingerprint": facts["fingerprint"],
        "topology": facts["topology"],
        "image_kib": facts["image_kib"],
        "firmware_ids": facts["firmware_ids"],
        "acpi_tables": facts["acpi"]["tables"],
        "movable_interrupts": facts["movable_interrupts"],
    }


def _shape(topology: Topology) -> object:
    """Without sizes: MemTotal moves by a few pages with every kernel and boot."""
    return topology["cores"], [(node["id"], node["cpus"], bool(node["memory_kib"])) for node in topology["nodes"]]


def _moved_memory(recorded: Topology, seen: Topology) -> List[str]:
    """DIMMs can change sockets with no change in the total."""
    before = {node["id"]: node["memory_kib"] for node in recorded["nodes"]}
    return [
        f"node {node['id']} had {sizes.describe(before[node['id']])} and has {sizes.describe(node['memory_kib'])}"
        for node in seen["nodes"]
        if before.get(node["id"]) and abs(node["memory_kib"] / before[node["id"]] - 1) > _NODE_SIZE_TOLERANCE
    ]


def physical_machine(facts: Facts) -> Tuple[Physical, List[str]]:
    """Return the record to plan from, and what stops it from being trusted."""
    seen, is_overridden = _as_seen(facts), facts["acpi"]["is_overridden"]
    booted = facts["state"]["booted_generation"]
    if booted is None:
        if is_overridden and facts["boot"]["is_diskless"]:
            return seen, [
                "The node booted with NUMA tables that its image has no export for, or that are for other hardware. "
                "Boot it without the early initrd, and run export_boot.yml and then build_image.yml."
            ]
        if is_overridden or facts["state"]["booted_id"] != BASE:
            return seen, [
                f"The node booted generation {facts['state']['booted_id']}, whose record of the real topology is gone. "
                "Run 'node-tuning disable', reboot, and run this again."
            ]
        return seen, []

    recorded = booted["physical"]
    changes = hardware.all_changes(recorded["fingerprint"], seen["fingerprint"])
    if is_overridden:
        stale = (
            f"The SRAT in use is stale: since it was made, {'; '.join(changes)}. "
            "Reboot the node, which then uses the firmware's own table, and run this again."
        )
        return recorded, [stale] if changes else []

    arguments = kernel_arguments(booted["sections"])
    hides_topology = any(cmdline.key_of(argument) in ("numa", "nosmt") for argument in arguments)
    resource_changes = hardware.resource_changes(recorded["fingerprint"], seen["fingerprint"])
    if cmdline.value_of(arguments, "numa") is None:
        resource_changes = resource_changes or _moved_memory(recorded["topology"], seen["topology"])
    if hides_topology and resource_changes:
        return recorded, [
            f"Since this node was tuned, {'; '.join(resource_changes)}, and the tuning hides the new topology. "
            "Run 'node-tuning disable', reboot, and run this again."
        ]
    if resource_changes or not (hides_topology or _shape(recorded["topology"]) == _shape(seen["topology"])):
        return seen, []
    if changes or seen["acpi_tables"] not in ({}, recorded["acpi_tables"]):
        # CPUs that SMT off hides keep their recorded ids.
        ids = {**recorded["firmware_ids"], **seen["firmware_ids"]}
        return {**seen, "topology": recorded["topology"], "firmware_ids": ids}, []
    return recorded, []
