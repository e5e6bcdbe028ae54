"""Whether a node may be confined, and to what."""

from typing import List, Optional, Type

from ..common import PREFIX, Json
from ..drivers.schedulers.registry import SCHEDULERS
from ..drivers.schedulers.scheduler import Scheduler
from ..host import hardware
from ..policy.variables import AUTO
from ..state.sections import Confinement
from ..values import cmdline, cpulist
from .context import Context
from .facts import Facts


def plan_confinement(context: Context) -> Optional[Confinement]:
    """Confinement starts only at a boot: moving a running node's processes would move its jobs too."""
    housekeeping, splits_memory = context.cpus.housekeeping, "virtual_numa" in context.sections
    if not housekeeping and not splits_memory:
        return None
    context.require_kernel_option("CPUSETS", "slices", f"set {PREFIX}slices=false")
    blocker = _scheduler_blocker(context)
    if blocker:
        context.blockers.append(blocker)
    affinity = _inherited_affinity(context)
    if affinity and housekeeping:
        context.warnings.append(f"{affinity} is inherited by jobs, and may keep them off the job CPUs; remove it.")
    fingerprint, names = context.physical["fingerprint"], scheduler_names(context)
    confinement: Confinement = {
        # A boot on other hardware leaves the node open, so that must be another generation, with a boot of its own.
        "hardware": [fingerprint["present_cpus"], hardware.ram_gib(fingerprint)],
        "housekeeping_cpus": cpulist.render(housekeeping),
        "job_cpus": cpulist.render(context.cpus.jobs) if housekeeping else "",
        "splits_memory": splits_memory,
        "exempt_services": sorted(set(context.values["exempt_services"])),
    }
    if names:
        confinement["scheduler"] = names[0]
    if names and context.values["confine_scheduler"] and _parts_from_its_jobs(context, SCHEDULERS[names[0]]):
        confinement["confines_scheduler"] = True
    # A node that has booted it, now or before the last change, is for its checks to judge.
    if "at_boot" not in context.booted_sections.get("slices", {}) and not context.is_way_back:
        context.blockers += _systemd_blockers(context, names)
    return confinement


def _parts_from_its_jobs(context: Context, kind: Type[Scheduler]) -> bool:
    """Slurm's daemon is with the system anyway."""
    if kind.runs_jobs_in_its_unit and not kind.can_part_from_its_jobs:
        context.warnings.append(
            f"{kind.title}'s jobs inherit the CPUs of the daemon that starts them, so that one stays on the job CPUs "
            f"despite {PREFIX}confine_scheduler."
        )
    return kind.can_part_from_its_jobs


def _systemd_blockers(context: Context, schedulers: List[str]) -> List[str]:
    systemd = context.facts["services"]["systemd"]
    if not systemd["has_cpusets"]:
        lack = "has no AllowedCPUs=, so it cannot keep the system and the jobs apart"
    elif schedulers and not systemd["has_type_drop_ins"]:
        lack = f"ignores service.d and scope.d, so it cannot confine the daemons without {schedulers[0]}'s jobs"
    else:
        return []
    return [
        f"systemd {systemd['version']} {lack}. Update it to 244, or on EL8 to 239-59 (EL 8.7), or later; or set "
        f"{PREFIX}slices=false."
    ]


def _inherited_affinity(context: Context) -> Optional[str]:
    """systemd lets the command line override its configuration files."""
    cpus = cmdline.value_of(context.given_arguments, "systemd.cpu_affinity")
    in_a_file = context.facts["services"]["cpu_affinity"]
    return f"systemd.cpu_affinity={cpus} on the kernel's command line" if cpus else in_a_file


def scheduler_names(context: Context) -> List[str]:
    declared = context.values["scheduler"]
    return sorted(context.facts["services"]["schedulers"]) if declared in (AUTO, "none") else [declared]


def scheduler_warnings(running_sections: Json, facts: Facts) -> List[str]:
    confinement = running_sections.get("slices", {}).get("at_boot")
    names = " and ".join(sorted(set(facts["services"]["schedulers"]) - {(confinement or {}).get("scheduler")}))
    if not names or not confinement:
        return []
    return [
        f"The running generation confines {names} and its jobs. 'node-tuning apply' on the node lifts that at once."
    ]


def _scheduler_blocker(context: Context) -> Optional[str]:
    declared, services = context.values["scheduler"], context.facts["services"]
    found = sorted(services["schedulers"])
    unexpected = [name for name in found if name != declared and (declared != AUTO or len(found) > 1)]
    if unexpected:
        return (
            f"The node has {' and '.join(found)} ({PREFIX}scheduler = {declared}), and only one scheduler's jobs can "
            f"be kept off the system's CPUs and memory. Name it in {PREFIX}scheduler, and mask the unit of one that "
            "is never used."
        )
    if services["stray_daemons"]:
        name = services["stray_daemons"][0]
        return (
            f"{name} was not started by {' or '.join(SCHEDULERS[name].units)}, so its jobs would share the system's "
            "CPUs and memory. Start it with its unit."
        )
    if declared == AUTO and not found:
        return (
            "No scheduler was found, so this may be a login or storage server. "
            f"If it is a worker whose jobs start in jobs.slice, set {PREFIX}scheduler=none to confine it."
        )
    return None
