"""Reclaim, swap, NUMA balancing and compaction, and a scheduler's daemon that outlives its jobs' OOM kills."""

from typing import Dict, Iterator, List, Optional

from ..common import JOBS_SLICE, PREFIX, Record
from ..drivers import swapping
from ..drivers.schedulers import job_cgroups, services
from ..drivers.schedulers.new_limits import awaits_idle, deferred
from ..drivers.schedulers.registry import SCHEDULERS
from ..drivers.systemd.units import drop_in, drop_in_text, refresh_cgroups
from ..host import cgroups, kernel, systemd
from ..planning.confinement import scheduler_names
from ..planning.context import Context
from ..settings import checks
from ..settings.claims import Claims
from ..state.live import LiveNode
from .plain import AreaWithSettings

_NAME = "70-node-tuning-memory"
_NO_SWAP = drop_in(JOBS_SLICE, _NAME)
_DAEMON_SCORE = "-900"
_JOB_SWAP = checks.Rule(
    "memory.job_swap",
    "No job can use swap",
    "Jobs can use swap",
    "See 'systemctl cat' for another MemorySwapMax=, and the kernel's command line for swapaccount=0.",
    blocks=True,
)
_PROTECTION = checks.Rule(
    "oom.scheduler",
    "The scheduler's daemon outlives a job that runs out of memory",
    "A job that runs out of memory could take the scheduler's daemon with it",
)


class MemorySection(Record):
    sysctls: Dict[str, int]
    forbids_swap: bool
    schedulers: List[str]
    protected: List[str]


def _score_knobs(live: LiveNode, names: List[str]) -> List[str]:
    daemons = [SCHEDULERS[name].daemon for name in names if SCHEDULERS[name].resets_oom_score]
    return [f"/proc/{pid}/oom_score_adj" for pid in services.daemon_pids(live.host, *daemons)] if daemons else []


class Memory(AreaWithSettings[MemorySection]):
    name = "memory"
    heading = "Memory"
    blocks = True
    follows_hardware = False

    def plan(self, context: Context) -> Optional[MemorySection]:
        values, sysctls = context.values, context.plain_settings.get("sysctls", {})
        forbids_swap = not values["job_swap"]
        if forbids_swap and context.stays_on_cgroup_v1:
            context.warnings.append(f"The node uses cgroup v1, so {PREFIX}job_swap is left out.")
            forbids_swap = False
        names = scheduler_names(context)
        in_scopes = any(not SCHEDULERS[name].runs_jobs_in_its_unit for name in names)
        if forbids_swap and in_scopes and not context.facts["services"]["systemd"]["has_type_drop_ins"]:
            ignored = (
                f"This systemd ignores scope.d, so jobs could still swap. Update it, or set {PREFIX}job_swap=true."
            )
            is_in_place = context.is_way_back or context.booted_sections.get("memory", {}).get("forbids_swap")
            is_asked_for = context.policy.is_explicit("job_swap") and not is_in_place
            (context.blockers if is_asked_for else context.warnings).append(ignored)
        protected = names if values["protect_scheduler"] else []
        if not (sysctls or forbids_swap or protected):
            return None
        return {"sysctls": sysctls, "forbids_swap": forbids_swap, "schedulers": names, "protected": protected}

    def gains(self, section: MemorySection) -> List[str]:
        return [
            *(["no job in swap"] if section["forbids_swap"] else []),
            *(f"{SCHEDULERS[name].title} outlives a job that runs out of memory" for name in section["protected"]),
        ]

    def files(self, section: MemorySection, live: LiveNode) -> Dict[str, str]:
        units: Dict[str, Dict[str, object]] = {}
        for kind in (SCHEDULERS[name] for name in section["protected"]):
            # By default systemd stops a whole service, with all its other jobs, after one OOM kill.
            score = {"OOMScoreAdjust": _DAEMON_SCORE} if kind.resets_oom_score else {}
            units.update((unit, {"OOMPolicy": "continue", **score}) for unit in kind.units)
        if section["forbids_swap"] and not awaits_idle(live.host, _NO_SWAP):
            kinds = [SCHEDULERS[name] for name in section["schedulers"]]
            scopes = ["scope" for kind in kinds if not kind.runs_jobs_in_its_unit]
            for unit in (JOBS_SLICE, *scopes, *(unit for kind in kinds for unit in kind.units)):
                units.setdefault(unit, {})["MemorySwapMax"] = 0
        drop_ins = {drop_in(unit, _NAME): drop_in_text(unit, given) for unit, given in units.items()}
        return {**super().files(section, live), **drop_ins}

    def apply(self, section: MemorySection, live: LiveNode, claims: Claims) -> None:
        super().apply(section, live, claims)
        self._settle(section["protected"], live, claims)

    def undo(self, live: LiveNode, claims: Claims) -> None:
        self._settle([], live, claims)

    @staticmethod
    def _settle(protected: List[str], live: LiveNode, claims: Claims) -> None:
        """A daemon that runs already gets its score here. No original is recorded: its process id will be another's."""
        for name, kind in SCHEDULERS.items():
            before, after = ("0", _DAEMON_SCORE) if name in protected else (_DAEMON_SCORE, "0")
            if name in protected or drop_in(kind.units[0], _NAME) in claims.changed_files:
                for knob in _score_knobs(live, [name]):
                    if live.host.read(knob) == before:
                        claims.changes.write_knob(knob, before, after)
        if _NO_SWAP in claims.changed_files:
            refresh_cgroups(claims)

    def verify(self, section: MemorySection, live: LiveNode) -> Iterator[checks.Check]:
        yield from super().verify(section, live)
        if section["forbids_swap"]:
            yield self._no_swap(live)
        if section["protected"]:
            yield self._protection(section["protected"], live)
        yield swapping.check(live)

    @staticmethod
    def _no_swap(live: LiveNode) -> checks.Check:
        host, wanted = live.host, "no job that may swap"
        if awaits_idle(live.host, _NO_SWAP):
            return deferred(_JOB_SWAP, wanted)
        # Without swap accounting the kernel has no such limit, which matters only if there is swap.
        absent = "max" if swapping.has_swap(host) else "0"
        units = [each for each in job_cgroups.job_branches(host) if each.endswith((".slice", ".scope", ".service"))]
        free = [each for each in units if (host.read(f"{cgroups.ROOT}{each}/memory.swap.max") or absent) != "0"]
        if kernel.cgroup_version(host) != 2:
            return _JOB_SWAP.result(checks.FAIL, wanted, "cgroup v1", "Boot with cgroup v2; see slices.cgroup_v2.")
        return _JOB_SWAP.none_of(wanted, free)

    @staticmethod
    def _protection(names: List[str], live: LiveNode) -> checks.Check:
        host = live.host
        units = [unit for name in names for unit in SCHEDULERS[name].units if systemd.is_installed(host, unit)]
        # systemd before 243 has no such policy, and stops nothing.
        policies = {unit: host.run(["systemctl", "show", "--property=OOMPolicy", unit]).text.strip() for unit in units}
        exposed = [f"{unit} has {said}" for unit, said in policies.items() if said not in ("", "OOMPolicy=continue")]
        exposed += [f"{knob} is {host.read(knob)}" for knob in _score_knobs(live, names) if host.read(knob) == "0"]
        return _PROTECTION.none_of("no daemon that a job's OOM kill would take along", exposed)
