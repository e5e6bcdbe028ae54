"""What the scheduler's configuration must say of the tuned node, and whether it does."""

from typing import List, Optional

from ..drivers.schedulers import drain, slurm_hooks
from ..drivers.schedulers.registry import SCHEDULERS
from ..drivers.schedulers.scheduler import Offer, Share, Terms
from ..drivers.schedulers.slurm import Slurm
from ..host.topology import Topology
from ..values import cpulist, signatures, sizes
from .confinement import scheduler_names
from .context import Context
from .plan import ConfigurationLine, SchedulerTerms

# What the kernel takes for the bookkeeping of further NUMA nodes; about 3 MiB in the lab.
_COST_OF_VIRTUAL_NUMA_MIB = 32
_BEFORE_THE_LINES = "Merge this into its configuration first: "


def without_lines(blocker: str, in_their_place: str) -> str:
    """For a list of many nodes' blockers, where each node's own lines would make it a blocker of its own."""
    verdict, has_lines, _lines = blocker.partition(_BEFORE_THE_LINES)
    return f"{verdict}Merge {in_their_place} into its configuration first." if has_lines else blocker


def is_about_the_lines(blocker: str) -> bool:
    return _BEFORE_THE_LINES in blocker


def _mib(topology: Topology) -> int:
    return sum(node["memory_kib"] for node in topology["nodes"]) // sizes.MIB


def _share(context: Context, job_memory_kib: int, is_running: bool) -> Share:
    topology, split = context.physical["topology"], context.sections.get("virtual_numa")
    expected_mib = _mib(topology) - (_COST_OF_VIRTUAL_NUMA_MIB if split else 0)
    total_mib = _mib(context.facts["topology"]) if is_running else expected_mib
    # All of HBM, CXL and persistent memory is the jobs', but for its pools.
    other_mib = _mib(topology) - sum(context.memory.home_kib.values()) // sizes.MIB
    pools = context.sections.get("hugepages", {}).get("pools", [])
    pooled_mib = sizes.of_pools(pool for pool in pools if pool["node"] in context.further_kib) // sizes.MIB
    has_gpu_nodes = context.facts["cpu"]["coherent_gpu"] == signatures.OWN_NODES
    nodes = split["nodes"] if split and split["method"] == "acpi" else topology["nodes"]
    return Share(
        node=(context.facts["scheduler"] and context.facts["scheduler"]["node"])
        or context.values["scheduler_node"]
        or "NAME",
        topology=topology,
        numa_cpus=[cpulist.parse(node["cpus"]) for node in nodes],
        housekeeping=context.cpus.housekeeping,
        jobs=context.cpus.jobs,
        total_mib=total_mib,
        jobs_mib=job_memory_kib // sizes.MIB + (0 if has_gpu_nodes else other_mib - pooled_mib),
        is_confined="at_boot" in context.sections.get("slices", {}),
        has_virtual_numa=bool(split),
        # The GPU's driver may have been loaded or unloaded since the topology was recorded.
        gpu_mib=max(0, total_mib - (_mib(topology) - other_mib)) if has_gpu_nodes else 0,
        is_running=is_running,
        divides_numa_cpus=bool(split and split["method"] == "acpi"),
        confines_daemons=bool(context.sections.get("slices", {}).get("at_boot", {}).get("confines_scheduler")),
    )


def _job_lines(context: Context, node: str, offer: Optional[Offer]) -> List[ConfigurationLine]:
    presets, earlier = (
        each.get("presets", {}).get("presets", {}) for each in (context.sections, context.booted_sections)
    )
    if not presets and "huge_malloc" not in context.sections:
        return []
    lines = slurm_hooks.lines(node, sorted(presets), [*earlier, context.values["slurm_feature"]], offer)
    return [{"place": place, "line": line} for place, line in lines]


def plan_terms(context: Context, job_memory_kib: int, is_running: bool) -> Optional[SchedulerTerms]:
    """A disagreement blocks where jobs would not get what they were promised. A reserve that is soft only warns."""
    names, answer = scheduler_names(context), context.facts["scheduler"]
    if len(names) != 1:
        return None
    share, offer = _share(context, job_memory_kib, is_running), answer["offer"] if answer else None
    kind = SCHEDULERS[names[0]]
    for_a_drain = kind.terms_of_a_drain(offer or {})
    context.warnings += [*for_a_drain.disagreements, *([] if context.values["drain_command"] else for_a_drain.warnings)]
    locks_memory = bool(context.sections.get("gpu_and_fabric", {}).get("unlimited_memlock"))
    for_a_fabric = kind.terms_of_a_fabric(offer) if locks_memory else Terms([], [])
    context.warnings += for_a_fabric.warnings
    loses_threads = context.sections.get("power", {}).get("smt") is False
    has_pools = any(pool["count"] for pool in context.sections.get("hugepages", {}).get("pools", []))
    is_binding = share.is_confined or has_pools or loses_threads
    job_lines = _job_lines(context, share.node, offer) if kind is Slurm else []
    if not (is_binding or share.housekeeping or "slices" in context.sections):
        only_for_jobs = SchedulerTerms(name=kind.name, node=share.node, lines=[], job_lines=job_lines, disagreements=[])
        return only_for_jobs if job_lines else None
    lines, disagreements, warnings = kind.terms(share, offer)
    context.warnings += warnings
    if share.gpu_mib:
        gpu = sizes.describe(share.gpu_mib * sizes.MIB)
        context.warnings.append(f"{gpu} of the node's memory is its GPUs', and is not offered to jobs as RAM.")
        # Release 0.1.0 had the site offer it. That must not keep a node that is tuned already closed.
        as_ram = share._replace(gpu_mib=0, jobs_mib=share.jobs_mib + share.gpu_mib)
        if disagreements and (is_running or context.is_way_back) and not kind.terms(as_ram, offer).disagreements:
            is_binding = False
    verdict = f"{kind.title} would disagree with the tuned node: {'; '.join(disagreements)}."
    advice = _BEFORE_THE_LINES + "; ".join(f"{line} ({place})" for place, line in lines)
    if disagreements:
        (context.blockers if is_binding else context.warnings).append(f"{verdict} {advice}" if is_binding else verdict)
    elif answer and offer is None and answer["state"] != drain.UNKNOWN:
        context.warnings.append(f"{kind.title}'s own commands gave no answer, so its configuration was not checked.")
    elif answer and offer is None:
        unchecked = f"{kind.title}'s configuration could not be checked, since {drain.describe(answer)}."
        is_urgent = is_binding and not is_running and context.values["reboot"]
        (context.blockers if is_urgent else context.warnings).append(unchecked)
    return {
        "name": kind.name,
        "node": share.node,
        "lines": [{"place": place, "line": line} for place, line in lines + for_a_drain.lines + for_a_fabric.lines],
        "job_lines": job_lines,
        "disagreements": disagreements if is_binding else [],
    }
