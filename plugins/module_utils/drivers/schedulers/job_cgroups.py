"""Which branches of the cgroup hierarchy hold jobs."""

from typing import List

from ...common import JOBS_SLICE
from ...host.cgroups import children
from ...host.tree import Host

_UNIT_TYPES = (".slice", ".scope", ".service", ".socket", ".mount", ".swap")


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


def job_branches(host: Host) -> List[str]:
    return list(filter(is_a_jobs, children(host, "") + children(host, "/system.slice")))
