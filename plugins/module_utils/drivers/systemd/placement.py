"""Checks of where processes really run, as the kernel and numactl tell it."""

from typing import Iterator, List, Set

from ...common import JOBS_SLICE, PREFIX
from ...host import cgroups, data_path, numactl, tasks
from ...settings import checks
from ...settings.checks import Check, Rule
from ...state.live import LiveNode
from ...state.sections import Confinement
from ...values import cpulist
from ..schedulers import job_placement, services
from ..schedulers.registry import SCHEDULERS
from .as_a_job import run_as_a_job

_CPUSET_HINT = "Look for another drop-in with 'systemctl cat', and for CPUAffinity= in system.conf."
_SCHEDULER = Rule(
    "slices.scheduler",
    "No scheduler has been installed since the node was tuned",
    "The node has a scheduler that its tuning was not planned for",
    "Its jobs would share the system's CPUs. Run 'node-tuning apply' to lift the confinement, then tune-worker.yml.",
    blocks=True,
)
_ONLINE = Rule(
    "slices.offline_cpus",
    "Every planned CPU is online",
    "A planned CPU is offline",
    "See 'dmesg' for the reason. 'chcpu -e' brings a CPU back.",
    blocks=True,
)
_EXEMPT = Rule(
    "slices.exempt_services",
    "No service that works for the jobs is confined with the system",
    "A service that works for the jobs is confined with the system",
    "It started before the tuning, or another drop-in sets its Slice=. Restart it when no job runs.",
    blocks=True,
)
_THREADS = Rule(
    "slices.user_threads",
    "No system process can run on a job CPU",
    "A system process can run on a job CPU",
    f"Start it in system.slice. If it works for the jobs, list its unit in {PREFIX}exempt_services.",
    blocks=True,
)


def _cpuset_rule(check_id: str, who: str, what: str) -> Rule:
    return Rule(check_id, f"{who} gets exactly {what}", f"{who} does not get exactly {what}", _CPUSET_HINT, blocks=True)


_SYSTEM_CPUS = _cpuset_rule("slices.system_cpus", "systemd", "the system's CPUs")
_SYSTEM_NODES = _cpuset_rule("slices.system_nodes", "systemd", "the system's NUMA nodes")
_DAEMON_NODES = _cpuset_rule("slices.daemon_nodes", "A daemon", "the system's NUMA nodes")
_JOB_CPUS = _cpuset_rule("slices.job_cpus", "A new job", "the job CPUs")
_JOB_NODES = _cpuset_rule("slices.job_nodes", "A new job", "the jobs' NUMA nodes")


def unplanned_schedulers(confinement: Confinement, live: LiveNode) -> List[str]:
    return sorted(set(services.read_schedulers(live.host)) - {confinement.get("scheduler")})


def placement_checks(confinement: Confinement, live: LiveNode) -> Iterator[Check]:
    host, kind = live.host, SCHEDULERS.get(confinement.get("scheduler", ""))
    wanted = f"no scheduler but {kind.name}" if kind else "no scheduler"
    yield _SCHEDULER.none_of(wanted, unplanned_schedulers(confinement, live))
    housekeeping, jobs = cpulist.parse(confinement["housekeeping_cpus"]), cpulist.parse(confinement["job_cpus"])
    yield _ONLINE.none_of("every planned CPU online", sorted((housekeeping | jobs) - live.online_cpus))
    housekeeping, jobs = housekeeping & live.online_cpus, jobs & live.online_cpus
    yield _exempt_services(confinement, live)
    system_cpus, system_nodes = tasks.allowed(host, 1)
    if jobs:
        yield _SYSTEM_CPUS.same_set(housekeeping, system_cpus & live.online_cpus)
        yield _user_threads(live, jobs, kind is not None)
    if confinement["splits_memory"]:
        yield _memory_nodes(_SYSTEM_NODES, live, system_nodes)
        # PID 1 does not speak for the daemons, whose slice is another.
        daemons = "system.slice/systemd-journald.service" if kind else "system.slice"
        found = host.read_cpus(f"{cgroups.ROOT}/{daemons}/cpuset.mems.effective")
        yield _memory_nodes(_DAEMON_NODES, live, found)
    yield from _job_probe(live, jobs or live.online_cpus)
    if kind:
        is_confined = confinement.get("confines_scheduler", False)
        yield from job_placement.checks_for(kind, live, housekeeping, jobs or live.online_cpus, is_confined)


def _memory_nodes(rule: Rule, live: LiveNode, found: Set[int]) -> Check:
    if not live.system_nodes:
        return rule.result(checks.FAIL, "the system's own nodes", "no such nodes", "See the virtual_numa checks.")
    return rule.same_set(live.system_nodes, found)


def _exempt_services(confinement: Confinement, live: LiveNode) -> Check:
    exempt = set(map(data_path.unit_name, data_path.services_on(live.host) + confinement["exempt_services"]))
    paths = (live.host.read(f"/proc/{pid}/cgroup") or "" for pid in live.host.numbered("/proc"))
    confined = {unit for path in paths if "::/system.slice/" in path for unit in exempt.intersection(path.split("/"))}
    return _EXEMPT.none_of("none confined with the system", sorted(confined))


def _may_use_job_cpus(cgroup: str, has_scheduler: bool) -> bool:
    top, unit = [*cgroup.split("/"), "", ""][1:3]
    if top in (JOBS_SLICE, data_path.SLICE):
        return True
    # A scheduler may make cgroups of its own at the top. What runs there is for slices.running_jobs to judge.
    is_foreign = top != "" and not top.endswith((".slice", ".scope"))
    is_scope = unit.endswith(".scope") and top not in ("user.slice", "machine.slice")
    return has_scheduler and (is_foreign or is_scope or services.is_a_schedulers(cgroup))


def _user_threads(live: LiveNode, jobs: Set[int], has_scheduler: bool) -> Check:
    strays = [
        f"{thread} in {thread.cgroup}"
        for thread in tasks.threads(live.host)
        if not thread.is_kernel and thread.cpus & jobs and not _may_use_job_cpus(thread.cgroup, has_scheduler)
    ]
    return _THREADS.none_of("none on job CPUs but the jobs' and the exempt", strays)


def _job_probe(live: LiveNode, jobs: Set[int]) -> Iterator[Check]:
    host, wanted = live.host, cpulist.render(jobs)
    if not host.exists(cgroups.JOBS):
        yield _JOB_CPUS.result(checks.FAIL, wanted, f"no {JOBS_SLICE}", checks.REAPPLY)
        return
    output = run_as_a_job(host, [host.which("numactl") or "numactl", "--show"])
    if output.status:
        found = output.error.strip() or f"numactl ended with status {output.status}"
        yield _JOB_CPUS.unknown(
            "No test job could be started", wanted, found, "Run the check as root, with numactl installed."
        )
        return
    binding = numactl.parse_show(output.text)
    yield _JOB_CPUS.same_set(jobs, binding.cpus & live.online_cpus)
    yield _JOB_NODES.same_set(live.job_nodes, binding.memory_nodes)
