"""Plan the system and job nodes of each virtual NUMA method."""

import base64
from typing import Dict, List, Optional

from ..common import PREFIX, TuningError
from ..drivers.firmware import split
from ..state.generation import SRAT
from ..state.sections import VirtualNode, VirtualNumaSection
from ..values import cmdline, cpulist, sizes
from .context import Context
from .memory import MAX_FAKE_SLICES, NODE_STEP_KIB, SYSTEM_FLOOR_KIB

# The kernel keeps 64 bytes for every 4096.
_PAGE_METADATA_DIVISOR = 64
_NOT_ON_POWER = "POWER has neither ACPI tables nor fake nodes"


class Unfit(TuningError):
    """The node rules a method out."""

    def __init__(self, reason: str, way_out: str) -> None:
        super().__init__(f"{reason}; {way_out}")
        self.reason = reason


def plan_nodes(context: Context, method: str) -> VirtualNumaSection:
    _require_option(context, "NUMA", "write none")
    return _plan_acpi(context) if method == "acpi" else _plan_fake(context)


def _require_option(context: Context, option: str, way_out: str) -> None:
    if context.kernel_lacks(option):
        reason = f"kernel {context.target_kernel['release']} was built without CONFIG_{option}"
        raise Unfit(reason, f"install one that has it, or {way_out}")


def _most_nodes(context: Context) -> int:
    return 1 << int(context.kernel_option("NODES_SHIFT") or 10)


def _halves(context: Context, system_kib: Dict[int, int], share_cpus: bool) -> List[VirtualNode]:
    """Nodes whose numbers and addresses only the boot will tell."""
    nodes: List[VirtualNode] = []
    for node in context.physical["topology"]["nodes"]:
        if node["id"] in system_kib:
            cpus, share = cpulist.parse(node["cpus"]), system_kib[node["id"]]
            sides = ((True, context.cpus.housekeeping, share), (False, context.cpus.jobs, node["memory_kib"] - share))
            nodes += [
                {
                    "physical": node["id"],
                    "is_system": is_system,
                    "is_split": True,
                    "cpus": cpulist.render(cpus if share_cpus else cpus & own),
                    "memory_kib": memory_kib,
                    "ranges": [],
                }
                for is_system, own, memory_kib in sides
            ]
    return nodes


def _plan_fake(context: Context) -> VirtualNumaSection:
    """Equal slices by size. The NU form counts the PCI hole as memory, and gives up on a small first node."""
    if context.architecture == "ppc64le":
        raise Unfit(_NOT_ON_POWER, "write none")
    _require_option(context, "NUMA_EMU", "write acpi or none")
    nodes, homes = context.physical["topology"]["nodes"], context.memory.home_kib
    # The kernel puts CPUs without memory on its first fake node, which is the system's.
    has_strays = any(node["cpus"] and not node["memory_kib"] for node in nodes)
    is_in_use = context.is_way_back or context.booted_sections.get("virtual_numa", {}).get("method") == "fake"
    if (has_strays and not is_in_use) or any(not node["cpus"] for node in nodes if node["id"] in homes):
        raise Unfit("fake nodes need memory on the CPUs' own nodes", "write acpi or none")
    slice_kib = sizes.round_up(context.memory.system_kib // len(homes), NODE_STEP_KIB)
    total = sum(node["memory_kib"] for node in nodes)
    most = min(MAX_FAKE_SLICES * len(nodes), _most_nodes(context))
    least, largest = sizes.round_up(-(-total // most), NODE_STEP_KIB), min(homes.values()) // 3
    if not least <= slice_kib <= largest:
        low, high = max(least * len(homes), SYSTEM_FLOOR_KIB), (largest - NODE_STEP_KIB) * len(homes)
        fits = f"{low // sizes.MIB}M to {high // sizes.MIB}M"
        raise Unfit(
            f"fake nodes of {sizes.describe(slice_kib)} would be too {'many' if slice_kib < least else 'few'}",
            f"set {PREFIX}system_memory to {fits}, or write acpi" if low <= high else "write acpi or none",
        )
    return {
        "method": "fake",
        "slice_kib": slice_kib,
        "nodes": _halves(context, dict.fromkeys(homes, slice_kib), share_cpus=True),
        "kernel_args": [f"numa=fake={sizes.render(slice_kib)}"],
    }


def _plan_acpi(context: Context) -> VirtualNumaSection:
    facts, tables = context.facts, context.physical["acpi_tables"]
    if context.architecture == "ppc64le":
        # Not a refusal, so that a run over mixed machines still shows the rest of this one's plan.
        context.blockers.append(f"{_NOT_ON_POWER}; set {PREFIX}virtual_numa=none.")
        return _estimate(context)
    _require_option(context, "ACPI_TABLE_UPGRADE", "write fake or none")
    lockdown = _lockdown_at_boot(context)
    if lockdown:
        reason = f"the kernel is in {lockdown} lockdown, as under Secure Boot, and ignores ACPI tables from an initrd"
        raise Unfit(reason, "write fake or none")
    _warn_of_split_caches(context)
    if "SRAT" in tables:
        try:
            return _rewrite(context, {name: base64.b64decode(data) for name, data in tables.items()})
        except TuningError as error:
            raise Unfit(str(error), "write fake or none") from None
    if facts["is_capture"]:
        context.warnings.append(
            "The capture has no SRAT, so the virtual nodes are estimates; a node without ACPI would be refused."
        )
        return _estimate(context)
    if facts["acpi"]["needs_root"]:
        raise context.policy.refusal("virtual_numa", "only root can read the firmware's SRAT; run with become")
    raise Unfit("the firmware has no SRAT to split", "write fake or none")


def _lockdown_at_boot(context: Context) -> Optional[str]:
    """A kernel that runs on our tables was locked down only after it had read them, whatever its arguments say."""
    kernel, asked_for = context.facts["kernel"], cmdline.value_of(context.given_arguments, "lockdown")
    modes = [asked_for, kernel["lockdown"]]
    if context.facts["acpi"]["is_overridden"]:
        modes = [] if asked_for == cmdline.value_of(kernel["cmdline"], "lockdown") else [asked_for]
    return next((mode for mode in modes if mode in ("integrity", "confidentiality")), None)


def _system_shares(context: Context) -> Dict[int, int]:
    """A node with housekeeping CPUs and no memory is split too. Left whole, it would be nearest to the jobs' memory."""
    nodes = context.physical["topology"]["nodes"]
    served = [node["id"] for node in nodes if cpulist.parse(node["cpus"]) & context.cpus.housekeeping]
    return {**dict.fromkeys(served, 0), **context.memory.system_shares()}


def _estimate(context: Context) -> VirtualNumaSection:
    shares = {node: sizes.round_up(kib, NODE_STEP_KIB) for node, kib in _system_shares(context).items()}
    return {"method": "acpi", "nodes": _halves(context, shares, share_cpus=False), "at_boot": {"estimate": True}}


def _rewrite(context: Context, tables: Dict[str, bytes]) -> VirtualNumaSection:
    physical, ram = context.physical, context.physical["fingerprint"]["ram"]
    ids = {int(cpu): number for cpu, number in physical["firmware_ids"].items()}
    before = {node.id: node for node in split.firmware_nodes(tables["SRAT"])}
    for node in physical["topology"]["nodes"]:
        listed = before[node["id"]].cpu_ids if node["id"] in before else set()
        is_unlisted_home = node["id"] in context.memory.home_kib and node["id"] not in before
        if is_unlisted_home or any(ids.get(cpu) not in listed for cpu in cpulist.parse(node["cpus"])):
            raise TuningError(f"the kernel's node {node['id']} does not match the firmware's SRAT")

    # The kernel's image, the crash kernel and the like sit low in memory, so the system's share grows by them.
    shares, overhead = _system_shares(context), {}
    for node_id in shares:
        raw_kib = split.size_of(split.overlap(before[node_id].ranges, ram)) >> 10 if ram else 0
        home_kib = context.memory.home_kib.get(node_id, raw_kib)
        overhead[node_id] = max(0, raw_kib - raw_kib // _PAGE_METADATA_DIVISOR - home_kib)
    wanted = {node_id: (share + overhead[node_id]) << 10 for node_id, share in shares.items()}
    system_ids = {ids[cpu] for cpu in context.cpus.housekeeping_threads}
    result = split.split(tables["SRAT"], tables.get("SLIT"), wanted, system_ids, ram)
    most = _most_nodes(context)
    if len(result.nodes) > most:
        raise TuningError(f"the split makes {len(result.nodes)} nodes, and the kernel was built for {most}")

    system_kib = {
        node.physical: (split.size_of(split.overlap(node.ranges, ram)) >> 10) - overhead[node.physical]
        for node in result.nodes
        if node.is_system
    }
    total_kib = {node["id"]: node["memory_kib"] for node in physical["topology"]["nodes"]}
    online = context.cpus.housekeeping | context.cpus.jobs
    nodes: List[VirtualNode] = [
        {
            "id": node.id,
            "physical": node.physical,
            "is_system": node.is_system,
            "is_split": node.physical in system_kib,
            "cpus": cpulist.render(cpu for cpu in online if ids[cpu] in node.cpu_ids),
            "memory_kib": system_kib[node.physical]
            if node.is_system
            else total_kib.get(node.physical, 0) - system_kib.get(node.physical, 0),
            "ranges": node.ranges,
        }
        for node in result.nodes
    ]
    files = {SRAT: result.srat, "kernel/firmware/acpi/slit.aml": result.slit}
    return {
        "method": "acpi",
        "nodes": nodes,
        "early_files": {path: base64.b64encode(data).decode() for path, data in files.items()},
        # Tables made for other firmware are a new generation, even where their bytes are the same.
        "at_boot": {"dmi": physical["fingerprint"]["dmi"]},
    }


def _warn_of_split_caches(context: Context) -> None:
    caches = (cache for cache in context.physical["topology"]["caches"] if cache["level"] == 3)
    groups = [cpulist.parse(group) for cache in caches for group in cache["shared_by"]]
    shared = [
        cpulist.render(group) for group in groups if group & context.cpus.housekeeping and group & context.cpus.jobs
    ]
    if shared:
        context.warnings.append(
            f"The split puts system and job nodes in one L3 cache (CPUs {'; '.join(shared)}). On AMD the kernel then "
            f"logs a warning and splits its cache domain; whole L3 groups in {PREFIX}housekeeping_cpus avoid that."
        )
