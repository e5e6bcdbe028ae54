"""Reclaim, swap, NUMA balancing and compaction, and a scheduler's daemon that outlives its jobs' OOM kills."""

from typing import Dict, Iterator, List, Optional

from ..common import JOBS_SLICE, PREFIX, Json
from ..drivers import swapping
from ..drivers.schedulers import job_cgroups, services
from ..drivers.schedulers.new_limits import awaits_idle, deferred
from ..drivers.schedulers.registry import SCHEDULERS
from ..drivers.systemd.units import drop_in, drop_in_text, refresh_cgroups
from ..host import cgroups, kernel, systemd
from ..host.job_support import MEMORY_SYSCTLS
from ..planning.confinement import scheduler_names
from ..planning.context import Context
from ..policy.scalars import KEEP
from ..settings import checks
from ..settings.claims import HEADER, Claims
from ..state.live import LiveNode
from ..values import cmdline
from .area import Area

_NAME = "70-node-tuning-memory"
_NO_SWAP = drop_in(JOBS_SLICE, _NAME)
_DAEMON_SCORE = "-900"


def _knob(sysctl: str) -> str:
    return "/proc/sys/" + sysctl.replace(".", "/")


def _present(section: Json, live: LiveNode) -> Dict[str, int]:
    """A kernel without NUMA has nothing to balance, and an old one no proactive compaction."""
    return {name: value for name, value in sorted(section["sysctls"].items()) if live.host.exists(_knob(name))}


def _sites_setting(context: Context, sysctl: str) -> Optional[Json]:
    arguments = context.given_arguments
    words = {"enable": "1", "disable": "0"}
    given = cmdline.value_of(arguments, f"sysctl.{sysctl}") or cmdline.value_of(arguments, sysctl.partition(".")[2])
    on_the_line = {"value": words.get(given, given), "place": "the kernel's command line"} if given else None
    return context.facts["job_support"]["site_sysctls"].get(sysctl) or on_the_line


def _score_knobs(live: LiveNode, names: List[str]) -> List[str]:
    daemons = [SCHEDULERS[name].daemon for name in names if SCHEDULERS[name].resets_oom_score]
    return [f"/proc/{pid}/oom_score_adj" for pid in services.daemon_pids(live.host, *daemons)] if daemons else []


class Memory(Area):
    name = "memory"
    follows_hardware = False

    def plan(self, context: Context) -> Optional[Json]:
        values, sysctls = context.values, {}
        for variable, sysctl in MEMORY_SYSCTLS.items():
            theirs = None if values[variable] == KEEP else _sites_setting(context, sysctl)
            yields = False
            if theirs and theirs["value"] != str(values[variable]):
                yields = not context.policy.is_explicit(variable)
                outcome = "the profile's value yields" if yields else f"{PREFIX}{variable} overrides it"
                context.warnings.append(f"The site has {sysctl}={theirs['value']} in {theirs['place']}; {outcome}.")
            if values[variable] != KEEP and not yields:
                sysctls[sysctl] = values[variable]
        forbids_swap = not values["job_swap"]
        if forbids_swap and context.stays_on_cgroup_v1:
            context.warnings.append(f"The node uses cgroup v1, so {PREFIX}job_swap is left out.")
            forbids_swap = False
        names = scheduler_names(context)
        protected = names if values["protect_scheduler"] else []
        if not (sysctls or forbids_swap or protected):
            return None
        return {"sysctls": sysctls, "forbids_swap": forbids_swap, "schedulers": names, "protected": protected}

    def gains(self, section: Json) -> List[str]:
        settings = ", ".join(f"{name.partition('.')[2]} {value}" for name, value in sorted(section["sysctls"].items()))
        return [
            *([f"memory: {settings}"] if settings else []),
            *(["no job in swap"] if section["forbids_swap"] else []),
            *(f"{SCHEDULERS[name].title} outlives a job that runs out of memory" for name in section["protected"]),
        ]

    def files(self, section: Json, live: LiveNode) -> Dict[str, str]:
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
        lines = "".join(f"{name} = {value}\n" for name, value in _present(section, live).items())
        return {
            **({"/run/sysctl.d/zz-node-tuning-memory.conf": HEADER + lines} if lines else {}),
            **{drop_in(u, _NAME): drop_in_text(u, given) for u, given in units.items()},
        }

    def apply(self, section: Json, live: LiveNode, claims: Claims) -> None:
        for name, value in _present(section, live).items():
            claims.set_knob(_knob(name), str(value))
        self._settle(section["protected"], live, claims)

    def undo(self, live: LiveNode, claims: Claims) -> None:
        self._settle([], live, claims)

    @staticmethod
    def _settle(protected: List[str], live: LiveNode, claims: Claims) -> None:
        """A daemon that runs already gets its score here. Not through a claim: its process id will be another's."""
        for name, kind in SCHEDULERS.items():
            before, after = ("0", _DAEMON_SCORE) if name in protected else (_DAEMON_SCORE, "0")
            if name in protected or drop_in(kind.units[0], _NAME) in claims.changed_files:
                for knob in _score_knobs(live, [name]):
                    if live.host.read(knob) == before:
                        claims.changes.write_knob(knob, before, after)
        if _NO_SWAP in claims.changed_files:
            refresh_cgroups(claims)

    def verify(self, section: Json, live: LiveNode) -> Iterator[checks.Check]:
        for name, value in _present(section, live).items():
            yield checks.knob(f"memory.{name.partition('.')[2]}", live.host, _knob(name), value)
        if section["forbids_swap"]:
            yield self._no_swap(live)
        if section["protected"]:
            yield self._protection(section["protected"], live)
        yield swapping.check(live)

    @staticmethod
    def _no_swap(live: LiveNode) -> checks.Check:
        host, wanted = live.host, "no job that may swap"
        if awaits_idle(live.host, _NO_SWAP):
            return deferred(checks.Rule("memory.job_swap", "No job can swap", "Jobs can swap", blocks=True), wanted)
        # Without swap accounting the kernel has no such limit, which matters only if there is swap.
        absent = "max" if swapping.has_swap(host) else "0"
        units = [each for each in job_cgroups.job_branches(host) if each.endswith((".slice", ".scope", ".service"))]
        free = [each for each in units if (host.read(f"{cgroups.ROOT}{each}/memory.swap.max") or absent) != "0"]
        hint = "See 'systemctl cat' for another MemorySwapMax=, and the kernel's command line for swapaccount=0."
        if kernel.cgroup_version(host) != 2:
            return checks.Check("memory.job_swap", checks.FAIL, wanted, "cgroup v1", "See slices.cgroup_v2.")
        return checks.none_of("memory.job_swap", wanted, free, hint)

    @staticmethod
    def _protection(names: List[str], live: LiveNode) -> checks.Check:
        host = live.host
        units = [unit for name in names for unit in SCHEDULERS[name].units if systemd.is_installed(host, unit)]
        # systemd before 243 has no such policy, and stops nothing.
        policies = {unit: host.run(["systemctl", "show", "--property=OOMPolicy", unit]).text.strip() for unit in units}
        exposed = [f"{unit} has {said}" for unit, said in policies.items() if said not in ("", "OOMPolicy=continue")]
        exposed += [f"{knob} is {host.read(knob)}" for knob in _score_knobs(live, names) if host.read(knob) == "0"]
        return checks.none_of("oom.scheduler", "no daemon that a job's OOM kill would take along", exposed)
