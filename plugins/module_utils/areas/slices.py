"""The system on its CPUs and memory, jobs.slice on the rest. systemd owns the cgroups, so it gets drop-ins."""

from typing import Dict, Iterator, List, Optional, Sequence, Tuple

from ..common import JOBS_SLICE, PREFIX
from ..drivers.schedulers import services
from ..drivers.systemd import slice_layout
from ..drivers.systemd.placement import placement_checks, unplanned_schedulers
from ..drivers.systemd.slice_layout import drop_in_of
from ..drivers.systemd.units import drop_in_text, refresh_cgroups
from ..host import cgroups, kernel, tasks
from ..planning.confinement import plan_confinement
from ..planning.context import Context
from ..settings import checks
from ..settings.checks import Check, Rule
from ..settings.claims import Claims
from ..state.live import LiveNode
from ..state.sections import SlicesSection
from ..values import cmdline, cpulist, sizes
from .area import Area

_UNIFIED = "systemd.unified_cgroup_hierarchy=1"
_V1_OFFER = f"set {PREFIX}switch_to_cgroup_v2=true to boot with {_UNIFIED}, once the site's software is ready for v2"
_CGROUP_V2 = Rule(
    "slices.cgroup_v2",
    "The node uses cgroup v2",
    "The node uses cgroup v1, where systemd cannot keep the system and the jobs apart",
    f"To switch, {_V1_OFFER}.",
    blocks=True,
)
_SYSTEM_MEMORY = Rule(
    "slices.system_memory_low",
    "The system keeps its share of memory when memory runs short",
    "The system's share of memory is not protected as planned",
    blocks=True,
)
_JOBS_MEMORY = Rule(
    "slices.jobs_memory_max",
    f"The memory limit of {JOBS_SLICE} leaves the system its share",
    f"The memory limit of {JOBS_SLICE} is not the planned one",
    blocks=True,
)


def _asks_for_v1(arguments: Sequence[str]) -> bool:
    """systemd takes the last."""
    value = cmdline.value_of(arguments, cmdline.key_of(_UNIFIED)) or ""
    return value.lower() in ("0", "no", "n", "false", "f", "off")


def _unit_file(unit: str, settings: Dict[str, object]) -> Tuple[str, str]:
    return drop_in_of(unit), drop_in_text(unit, settings)


def _move_early_daemons_pages(live: LiveNode) -> None:
    """A service's first cpuset leaves its pages where they are, and a job's pressure would swap those out."""
    system = cpulist.render(live.system_nodes)
    for pid in live.host.numbered("/proc") if system else ():
        if tasks.allowed(live.host, pid)[1] == live.system_nodes:
            # libnuma refuses a node outside the caller's cpuset by name. A process that has ended is no error.
            live.host.run(["migratepages", str(pid), f"!{system}", system])


class Slices(Area[SlicesSection]):
    name = "slices"
    heading = "CPUs and memory of the system and the jobs"
    blocks = True

    def plan(self, context: Context) -> Optional[SlicesSection]:
        if context.values["slices"] is False:
            return None
        confinement = plan_confinement(context)
        if not (confinement or context.values["slices"] or context.values["system_memory"]):
            return None
        section: SlicesSection = {"at_boot": confinement} if confinement else {}
        if self._defaults_to_v1(context):
            if context.values["switch_to_cgroup_v2"]:
                section["kernel_args"] = [_UNIFIED]
                if _asks_for_v1(context.values["kernel_args"]):
                    reason = f"it asks for cgroup v1, which contradicts {PREFIX}switch_to_cgroup_v2; leave one out"
                    raise context.policy.refusal("kernel_args", reason)
            elif confinement:
                context.blockers.append(f"The node uses cgroup v1, where systemd cannot confine anything; {_V1_OFFER}.")
            else:
                context.warnings.append(f"The node uses cgroup v1, so the system's memory is unprotected; {_V1_OFFER}.")
        if "virtual_numa" not in context.sections:
            context.require_kernel_option("MEMCG", "slices", f"set {PREFIX}slices=false")
            if context.facts["services"]["schedulers"] and not confinement:
                context.warnings.append(
                    f"The scheduler starts its jobs outside {JOBS_SLICE}, so only its own limits keep them from the "
                    "system's memory."
                )
            pools = context.sections.get("hugepages", {}).get("pools", [])
            total = sum(context.memory.home_kib.values()) + sum(context.further_kib.values())
            rest = total - context.memory.system_kib - sizes.of_pools(pools)
            # Whole MiB, because the kernel rounds to pages.
            section["system_low_kib"] = context.memory.system_kib // sizes.MIB * sizes.MIB
            section["jobs_max_kib"] = max(rest // sizes.MIB, 1) * sizes.MIB
        return section

    @staticmethod
    def _defaults_to_v1(context: Context) -> bool:
        """Also true of a node that is on v2 only through our kernel argument, or only until its next boot."""
        booted = context.booted_sections
        is_ours = _UNIFIED in booted.get("slices", {}).get("kernel_args", []) and _UNIFIED not in context.site_arguments
        return context.facts["kernel"]["cgroup_version"] == 1 or is_ours or _asks_for_v1(context.given_arguments)

    def gains(self, section: SlicesSection) -> List[str]:
        gains, confinement = [], section.get("at_boot", {})
        if confinement.get("housekeeping_cpus"):
            gains.append(f"no daemon or login on CPUs {confinement['job_cpus']}, which {JOBS_SLICE} has to itself")
        if confinement.get("splits_memory"):
            gains.append("no daemon's memory on the job nodes")
        if "jobs_max_kib" in section:
            gains.append(f"{sizes.describe(section['system_low_kib'])} that the system keeps under memory pressure")
        return gains

    def files(self, section: SlicesSection, live: LiveNode) -> Dict[str, str]:
        if kernel.cgroup_version(live.host) != 2:
            return {}
        units: Dict[str, Dict[str, object]] = {JOBS_SLICE: {}, "system.slice": {}}
        confinement, further = section.get("at_boot"), {}
        # A scheduler installed after the tuning would start its jobs on the housekeeping CPUs.
        if confinement and not unplanned_schedulers(confinement, live):
            units.update(slice_layout.confined(confinement, live))
            further = {**slice_layout.unhiding_files(units, live), **slice_layout.whole_node_files(confinement, live)}
        elif confinement and live.host.exists(drop_in_of("init.scope")):
            units.update(slice_layout.unconfined(live, "scheduler" in confinement))
        if "jobs_max_kib" in section:
            units["system.slice"]["MemoryLow"] = f"{section['system_low_kib']}K"
            units[JOBS_SLICE]["MemoryMax"] = self._jobs_limit(section, live)
        return {**dict(_unit_file(unit, settings) for unit, settings in units.items() if settings), **further}

    @staticmethod
    def _jobs_limit(section: SlicesSection, live: LiveNode) -> str:
        """A running job keeps the limit that it started under, if that is higher."""
        current = live.host.read(f"{cgroups.JOBS}/memory.max") or "max"
        if (current == "max" or int(current) > section["jobs_max_kib"] << 10) and services.has_any_jobs(live.host):
            return "infinity" if current == "max" else f"{int(current) >> 10}K"
        return f"{section['jobs_max_kib']}K"

    def apply(self, section: SlicesSection, live: LiveNode, claims: Claims) -> None:
        if kernel.cgroup_version(live.host) == 2 and not live.host.exists(cgroups.JOBS):
            claims.changes.run(["systemctl", "start", JOBS_SLICE])
        if claims.changed_files:
            refresh_cgroups(claims)
            if not claims.changes.dry_run:
                _move_early_daemons_pages(live)

    def undo(self, live: LiveNode, claims: Claims) -> None:
        if drop_in_of("init.scope") in claims.changed_files:
            unconfined = slice_layout.unconfined(live, drop_in_of("scope") in claims.changed_files)
            for files in (dict(_unit_file(*unit) for unit in unconfined.items()), {}):
                claims.set_files(files)
                claims.changes.run(["systemctl", "daemon-reload"])
                refresh_cgroups(claims)
        elif claims.changed_files:
            refresh_cgroups(claims)

    def verify(self, section: SlicesSection, live: LiveNode) -> Iterator[Check]:
        if kernel.cgroup_version(live.host) != 2:
            status = checks.FAIL if "at_boot" in section or "kernel_args" in section else checks.UNSUPPORTED
            yield _CGROUP_V2.result(status, "cgroup v2", "cgroup v1")
            return
        if "jobs_max_kib" in section:
            low = section["system_low_kib"] << 10
            yield _SYSTEM_MEMORY.knob(live.host, f"{cgroups.ROOT}/system.slice/memory.low", low)
            limit = _JOBS_MEMORY.knob(live.host, f"{cgroups.JOBS}/memory.max", section["jobs_max_kib"] << 10)
            if self._jobs_limit(section, live) != f"{section['jobs_max_kib']}K":
                hint = "The limit is not lowered while jobs run. Drain the node, then run 'node-tuning apply'."
                limit = limit._replace(status=checks.PENDING_REBOOT, hint=hint)
            yield limit
        if "at_boot" in section:
            yield from placement_checks(section["at_boot"], live)
