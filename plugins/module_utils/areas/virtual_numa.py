"""Separate NUMA nodes for the system and the jobs, so that daemons cannot fragment the jobs' memory."""

from typing import Dict, Iterator, List, Optional

from ..common import PREFIX
from ..host import hardware, numactl, topology
from ..planning.context import Context
from ..planning.numa_method import choose_method
from ..planning.numa_nodes import Unfit, plan_nodes
from ..planning.pools import is_reserved
from ..settings.checks import Check, Rule
from ..state.live import LiveNode
from ..state.sections import VirtualNode, VirtualNumaSection
from ..values import cpulist, signatures, sizes
from .area import Area

# A node's MemTotal is less than its range by the kernel's reservations, which no plan can know exactly.
_LEAST_OF_PLANNED = 0.5
_HINTS = {
    "acpi": "The kernel did not load the tables, or a hardware change withdrew them. See 'dmesg | grep ACPI'.",
    "fake": "The kernel did not make the fake nodes. See 'dmesg | grep -i numa'.",
}
_TABLES = Rule(
    "virtual_numa.tables",
    "The ACPI tables that split the NUMA nodes were made for this hardware",
    "The ACPI tables that split the NUMA nodes were made for other hardware or firmware",
    "From the next boot the firmware's own tables are used. Reboot, then run tune-worker.yml.",
    blocks=True,
)
_SYSTEM_POOLS = Rule(
    "virtual_numa.system_pools",
    "No huge pages are reserved on the system's NUMA nodes",
    "Huge pages take up memory on the system's NUMA nodes",
    f"They starve the daemons. Remove what reserves them, and declare the pool in {PREFIX}hugepages.",
    blocks=True,
)


def stale_table_causes(live: LiveNode) -> List[str]:
    """How the hardware has changed since its ACPI tables were rewritten."""
    if not live.generation["sections"].get("virtual_numa", {}).get("early_files"):
        return []
    return hardware.all_changes(live.generation["physical"]["fingerprint"], hardware.read_fingerprint(live.host))


def _part(node: VirtualNode) -> str:
    return f"{'system' if node['is_system'] else 'job'} part of node {node['physical']}"


class VirtualNuma(Area[VirtualNumaSection]):
    name = "virtual_numa"
    heading = "Virtual NUMA nodes"
    blocks = True

    def prepare(self, context: Context) -> None:
        choose_method(context)
        context.warnings += filter(None, (context.cpus.remark, context.memory.remark))

    def plan(self, context: Context) -> Optional[VirtualNumaSection]:
        method = context.values["virtual_numa"]
        if method == "none":
            return None
        try:
            section = plan_nodes(context, method)
        except Unfit as unfit:
            raise context.policy.refusal("virtual_numa", str(unfit)) from None
        context.own_arguments(["numa"], section.get("kernel_args", []), "virtual_numa")
        cpu_lists = [node["cpus"] for node in context.physical["topology"]["nodes"] if node["cpus"]]
        if len(set(cpu_lists)) < len(cpu_lists):
            context.blockers.append(
                "The node's NUMA nodes already share CPUs, as fake ones do. Boot it with its real topology first."
            )
        if method == "fake" and context.facts["cpu"]["coherent_gpu"] == signatures.OWN_NODES:
            context.warnings.append(
                "With fake nodes, older kernels lose the NUMA nodes that appear after the boot, and so the GPU's "
                f"memory. Set {PREFIX}virtual_numa to acpi or none."
            )
        self._block_foreign_pools(context)
        return section

    @staticmethod
    def _block_foreign_pools(context: Context) -> None:
        """The kernel spreads a pool over all nodes, which would fill the system's small ones."""
        booted = context.booted_sections.get("hugepages", {})
        pools = [pool for pool in context.values["hugepages"] if is_reserved(pool)]
        ours = {pool["size_kib"] for pool in pools + booted.get("pools", [])}
        # One that is only on nodes without CPUs, such as HBM, was put there by their numbers.
        spread = {
            *context.memory.home_kib,
            *(node["id"] for node in context.facts["topology"]["nodes"] if node["cpus"]),
        }
        foreign = {pool["size_kib"] for pool in context.facts["hugepages"]["pools"] if pool["node"] in spread} - ours
        context.own_arguments(["hugepages"], [], "virtual_numa")
        if foreign:
            context.blockers.append(
                f"Something else reserves {' and '.join(map(sizes.render, sorted(foreign)))} pages, which would fill "
                f"the system's nodes. Remove that setting, and declare the pool in {PREFIX}hugepages."
            )

    def gains(self, section: VirtualNumaSection) -> List[str]:
        return [
            f"{section['method']} NUMA, {_part(node)}: {sizes.describe(node['memory_kib'])}, "
            f"CPUs {node['cpus'] or 'none'}"
            for node in sorted(section["nodes"], key=lambda node: (node["physical"], not node["is_system"]))
            if node["is_split"]
        ]

    def verify(self, section: VirtualNumaSection, live: LiveNode) -> Iterator[Check]:
        if section["method"] == "acpi":
            causes = stale_table_causes(live)
            found = f"a stale SRAT: {'; '.join(causes)}" if causes else "made for this hardware"
            yield _TABLES.judged(not causes, "an SRAT made for this hardware", found)
        misplaced = [
            f"{pool['count']} of {sizes.render(pool['size_kib'])} on node {pool['node']}"
            for pool in topology.read_hugepages(live.host)["pools"]
            if pool["node"] in live.system_nodes
        ]
        yield _SYSTEM_POOLS.none_of("no huge pages on the system's nodes", misplaced)
        shown = numactl.parse_hardware(live.host.run_checked(["numactl", "--hardware"]))
        for planned in section["nodes"]:
            if planned["is_split"]:
                yield self._part_check(planned, live, shown, _HINTS[section["method"]])

    @staticmethod
    def _part_check(planned: VirtualNode, live: LiveNode, shown: Dict[int, numactl.NumaNode], hint: str) -> Check:
        part = (planned["physical"], planned["is_system"])
        ids = [node.id for node in live.nodes if live.system_nodes and (node.physical, node.is_system) == part]
        nodes = [shown[node] for node in ids if node in shown]
        cpus = {cpu for node in nodes for cpu in node.cpus} & live.online_cpus
        memory_kib = sum(node.memory_kib for node in nodes)
        found = f"node {cpulist.render(ids)}: CPUs {cpulist.render(cpus) or 'none'}, {sizes.describe(memory_kib)}"
        return Rule(
            f"virtual_numa.{'system' if planned['is_system'] else 'jobs'}.{planned['physical']}",
            f"The {_part(planned)} is a separate NUMA node, with the planned CPUs and memory",
            f"The {_part(planned)} is missing, or does not have the planned CPUs and memory",
            hint,
            blocks=True,
        ).judged(
            cpus == cpulist.parse(planned["cpus"]) & live.online_cpus
            and memory_kib >= _LEAST_OF_PLANNED * planned["memory_kib"],
            f"CPUs {planned['cpus'] or 'none'}, about {sizes.describe(planned['memory_kib'])}",
            found if nodes else f"no separate {_part(planned)}",
        )
