"""Checks of where a scheduler's jobs start, and of where those that run now are."""

from typing import Dict, Iterator, List, Set, Tuple, Type

from ...host import cgroups, tasks
from ...settings.checks import Check, Rule
from ...state.live import LiveNode
from ...values import cpulist
from . import services
from .scheduler import Scheduler
from .slurm import SCOPE_SUFFIX


def _shown(cpus: Set[int], nodes: Set[int]) -> str:
    return f"CPUs {cpulist.render(cpus)} and nodes {cpulist.render(nodes)}"


def checks_for(
    kind: Type[Scheduler], live: LiveNode, housekeeping: Set[int], jobs: Set[int], is_confined: bool
) -> Iterator[Check]:
    """At boot the daemon has not started, and so nothing of it is out of place. is_confined is said of the daemon."""
    host, wanted = live.host, _shown(jobs, live.job_nodes)
    starts: Dict[str, Tuple[Set[int], Set[int]]] = {}
    if is_confined:
        yield _confined_daemon(kind, live, housekeeping)
        homes = {pid: cgroups.of_process(host, pid) for pid in services.daemon_pids(host, kind.daemon)}
        # From anywhere but the top of the tree, its jobs' cgroups end up beside or below its own.
        starts = {f"{kind.daemon} in {at}": tasks.allowed(host, pid) for pid, at in homes.items() if at.count("/") > 1}
    elif kind.runs_jobs_in_its_unit:
        starts = {f"{kind.daemon}[{pid}]": tasks.allowed(host, pid) for pid in services.daemon_pids(host, kind.daemon)}
    else:
        starts = {
            scope: (host.read_cpus(f"{scope}/cpuset.cpus.effective"), host.read_cpus(f"{scope}/cpuset.mems.effective"))
            for scope in _scopes(live)
        }
        yield _reserved_cpus(kind, live, housekeeping)
    astray = [
        f"{name} has {_shown(cpus, nodes)}"
        for name, (cpus, nodes) in starts.items()
        if cpus and (cpus & live.online_cpus, nodes) != (jobs, live.job_nodes)
    ]
    yield Rule(
        "slices.job_starter",
        f"{kind.title} starts its jobs on the jobs' CPUs and NUMA nodes",
        f"{kind.title} would start its jobs on other CPUs or NUMA nodes than planned",
        "It started before the tuning, or outside its unit. Drain the node, and reboot it.",
        blocks=True,
    ).none_of(f"none without {wanted}", astray)
    running = {pid: tasks.allowed(host, pid) for pid in services.job_pids(host, [kind.shepherd])}
    outside = [
        f"process {pid} has {_shown(cpus, nodes)}"
        for pid, (cpus, nodes) in running.items()
        if cpus & live.online_cpus - jobs or nodes - live.job_nodes
    ]
    check = Rule(
        "slices.running_jobs",
        "No running job can use the system's CPUs or NUMA nodes",
        "A running job can use the system's CPUs or NUMA nodes",
        f"{kind.title} puts its jobs in cgroups of its own. See /proc/PID/cgroup, and the lines that plan.yml prints.",
        blocks=True,
    ).none_of(f"no job outside {wanted}", outside)
    yield check if outside else check._replace(found=f"none of {len(running)} processes")


def _confined_daemon(kind: Type[Scheduler], live: LiveNode, housekeeping: Set[int]) -> Check:
    found = {pid: tasks.allowed(live.host, pid)[0] for pid in services.daemon_pids(live.host, kind.daemon)}
    astray = [
        f"{kind.daemon} has CPUs {cpulist.render(cpus)}"
        for cpus in found.values()
        if housekeeping and cpus & live.online_cpus - housekeeping
    ]
    return Rule(
        "slices.scheduler_daemon",
        f"{kind.title}'s daemon runs on the system's CPUs",
        f"{kind.title}'s daemon can run on a job CPU",
        "It started before the tuning, or outside its unit. Drain the node, and reboot it.",
    ).none_of(f"no {kind.daemon} on a job CPU", astray)


def _scopes(live: LiveNode) -> List[str]:
    slices = [f"{cgroups.ROOT}/{name}" for name in live.host.names(cgroups.ROOT) if name.endswith(".slice")]
    return [f"{top}/{name}" for top in slices for name in live.host.names(top) if name.endswith(SCOPE_SUFFIX)]


def _reserved_cpus(kind: Type[Scheduler], live: LiveNode, housekeeping: Set[int]) -> Check:
    """slurmd moves itself to the CPUs that it takes CpuSpecList to mean, which tests our reading of its ids."""
    host, astray = live.host, []
    for pid in services.daemon_pids(host, kind.daemon):
        cpus = tasks.allowed(host, pid)[0]
        if cpus and housekeeping - cpus and ":/system.slice/" in (host.read(f"/proc/{pid}/cgroup") or ""):
            astray.append(f"{kind.daemon} has CPUs {cpulist.render(cpus)}")
    return Rule(
        "slices.reserved_cpus",
        f"{kind.title} and the plan agree on which CPUs are the system's",
        f"{kind.title} reserves other CPUs for the system than the plan does",
        "CpuSpecList names other CPUs, or SlurmdOffSpec is set. See 'Reserved machine CPU IDs' in slurmd's log.",
        blocks=True,
    ).none_of(f"no {kind.daemon} off the system's CPUs", astray)
