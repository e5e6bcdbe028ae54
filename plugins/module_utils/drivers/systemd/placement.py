"""Checks of where processes really run, as the kernel and numactl tell it."""

from typing import Iterator, List, Set

from ...common import JOBS_SLICE, PREFIX, Json
from ...host import cgroups, data_path, numactl, tasks
from ...settings import checks
from ...state.live import LiveNode
from ...values import cpulist
from ..schedulers import job_placement, services
from ..schedulers.registry import SCHEDULERS

# A service and not a scope, so that it inherits what any job started by systemd would.
AS_A_JOB = ("systemd-run", "--quiet", "--pipe", "--wait", "--collect", f"--slice={JOBS_SLICE}")
_CPUSET_HINT = "Look for another drop-in with 'systemctl cat', and for CPUAffinity= in system.conf."


def unplanned_schedulers(confinement: Json, live: LiveNode) -> List[str]:
    return sorted(set(services.read_schedulers(live.host)) - {confinement.get("scheduler")})


def placement_checks(confinement: Json, live: LiveNode) -> Iterator[checks.Check]:
    host, kind = live.host, SCHEDULERS.get(confinement.get("scheduler", ""))
    yield checks.none_of(
        "slices.scheduler",
        f"no scheduler but {kind.name}" if kind else "no scheduler",
        unplanned_schedulers(confinement, live),
        "Its jobs would share the system's CPUs. Run 'node-tuning apply', which lifts the confinement for it.",
    )
    housekeeping, jobs = (
        cpulist.parse(confinement[key]) & live.online_cpus for key in ("housekeeping_cpus", "job_cpus")
    )
    planned = cpulist.parse(confinement["housekeeping_cpus"]) | cpulist.parse(confinement["job_cpus"])
    offline = sorted(planned - live.online_cpus)
    yield checks.none_of("slices.offline_cpus", "every planned CPU online", offline, "See 'dmesg', and 'chcpu -e'.")
    yield _exempt_services(confinement, live)
    system_cpus, system_nodes = tasks.allowed(host, 1)
    if jobs:
        found = system_cpus & live.online_cpus
        yield checks.same_set("slices.system_cpus", housekeeping, found, _CPUSET_HINT)
        yield _user_threads(live, jobs, kind is not None)
    if confinement["splits_memory"]:
        yield _memory_nodes("slices.system_nodes", live, live.system_nodes, system_nodes)
        # PID 1 does not speak for the daemons, whose slice is another.
        daemons = "system.slice/systemd-journald.service" if kind else "system.slice"
        found = host.read_cpus(f"{cgroups.ROOT}/{daemons}/cpuset.mems.effective")
        yield _memory_nodes("slices.daemon_nodes", live, live.system_nodes, found)
    yield from _job_probe(live, jobs or live.online_cpus)
    if kind:
        yield from job_placement.checks_for(kind, live, housekeeping, jobs or live.online_cpus)


def _memory_nodes(check_id: str, live: LiveNode, wanted: Set[int], found: Set[int]) -> checks.Check:
    if not live.system_nodes:
        return checks.Check(check_id, checks.FAIL, "the system's own nodes", "no such nodes", "See virtual_numa.")
    return checks.same_set(check_id, wanted, found, _CPUSET_HINT)


def _exempt_services(confinement: Json, live: LiveNode) -> checks.Check:
    exempt = set(map(data_path.unit_name, data_path.services_on(live.host) + confinement["exempt_services"]))
    paths = (live.host.read(f"/proc/{pid}/cgroup") or "" for pid in live.host.numbered("/proc"))
    confined = {unit for path in paths if "::/system.slice/" in path for unit in exempt.intersection(path.split("/"))}
    hint = "It started before the tuning, or another drop-in sets its Slice=. Restart it when no job runs."
    return checks.none_of("slices.exempt_services", "none confined with the system", sorted(confined), hint)


def _may_use_job_cpus(cgroup: str, has_scheduler: bool) -> bool:
    top, unit = [*cgroup.split("/"), "", ""][1:3]
    if top in (JOBS_SLICE, data_path.SLICE):
        return True
    # A scheduler may make cgroups of its own at the top. What runs there is for slices.running_jobs to judge.
    is_foreign = top != "" and not top.endswith((".slice", ".scope"))
    is_scope = unit.endswith(".scope") and top not in ("user.slice", "machine.slice")
    return has_scheduler and (is_foreign or is_scope or services.is_a_schedulers(cgroup))


def _user_threads(live: LiveNode, jobs: Set[int], has_scheduler: bool) -> checks.Check:
    strays = [
        f"{thread} in {thread.cgroup}"
        for thread in tasks.threads(live.host)
        if not thread.is_kernel and thread.cpus & jobs and not _may_use_job_cpus(thread.cgroup, has_scheduler)
    ]
    hint = f"Start it in system.slice; if it works for the jobs, list its unit in {PREFIX}exempt_services."
    return checks.none_of("slices.user_threads", "none on job CPUs but the jobs' and the exempt", strays, hint)


def _job_probe(live: LiveNode, jobs: Set[int]) -> Iterator[checks.Check]:
    host, wanted = live.host, cpulist.render(jobs)
    if not host.exists(cgroups.JOBS):
        yield checks.Check("slices.job_cpus", checks.FAIL, wanted, f"no {JOBS_SLICE}", checks.REAPPLY)
        return
    output = host.run([*AS_A_JOB, host.which("numactl") or "numactl", "--show"])
    if output.status:
        found = output.error.strip() or f"numactl ended with status {output.status}"
        yield checks.Check("slices.job_cpus", checks.UNKNOWN, wanted, found, "This check needs root and numactl.")
        return
    binding = numactl.parse_show(output.text)
    yield checks.same_set("slices.job_cpus", jobs, binding.cpus & live.online_cpus, _CPUSET_HINT)
    yield checks.same_set("slices.job_nodes", live.job_nodes, binding.memory_nodes, _CPUSET_HINT)
