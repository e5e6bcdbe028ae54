"""Which branches of the cgroup hierarchy hold jobs."""

from typing import Dict, List, Set

from ...common import JOBS_SLICE
from ...host.cgroups import ROOT, children, of_process
from ...host.tree import Host
from ...values import cpulist

_UNIT_TYPES = (".slice", ".scope", ".service", ".socket", ".mount", ".swap")
_MOST_VISITED = 4096


def is_a_jobs(cgroup: str) -> bool:
    """A scheduler may also make cgroups that are no units, at the top or in system.slice."""
    top, below = [*cgroup.split("/"), "", ""][1:3]
    name = below if top == "system.slice" else top
    is_foreign = name != "" and not name.endswith(_UNIT_TYPES)
    if top == JOBS_SLICE or is_foreign:
        return True
    # Late, for the sake of 'node-tuning run'.
    from .services import is_a_schedulers

    return is_a_schedulers(cgroup)


def may_have_jobs(host: Host) -> bool:
    """Also those of a scheduler that we do not know: users' processes in cgroups that are no units."""
    from ...host import tasks
    from .services import has_any_jobs, is_a_schedulers

    places = (of_process(host, pid) for pid in host.numbered("/proc") if not tasks.is_roots(host, pid))
    return has_any_jobs(host) or any(is_a_jobs(place) and not is_a_schedulers(place) for place in places)


def job_branches(host: Host) -> List[str]:
    return list(filter(is_a_jobs, children(host, "") + children(host, "/system.slice")))


def running_on(host: Host, cpus: Set[int]) -> Dict[str, Set[int]]:
    """The jobs' cgroups that have processes, each with its cpuset, which is empty where it has none.

    It goes level by level, so on a node with too many it is the steps and tasks that are left out, before any job.
    """
    found: Dict[str, Set[int]] = {}
    # Thousands of cgroups may have the same thousands of CPUs.
    cpusets: Dict[str, Set[int]] = {}
    waiting = [(cgroup, "") for cgroup in job_branches(host)]
    for cgroup, inherited in waiting:
        # No cgroup of version 1 has this file.
        if "populated 1" not in host.lines(f"{ROOT}{cgroup}/cgroup.events"):
            continue
        listed = host.read(f"{ROOT}{cgroup}/cpuset.cpus.effective") or inherited
        if listed not in cpusets:
            cpusets[listed] = cpulist.parse(listed)
        if not listed or not cpus.isdisjoint(cpusets[listed]):
            found[cgroup] = cpusets[listed]
            if len(waiting) < _MOST_VISITED:
                waiting += [(child, listed) for child in children(host, cgroup)[: _MOST_VISITED - len(waiting)]]
    return found
