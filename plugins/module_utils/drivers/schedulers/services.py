"""The batch schedulers that the node has, and whether jobs run."""

from typing import Dict, List, Optional, Sequence

from ...common import JOBS_SLICE, Record
from ...host import systemd, tasks
from ...host.systemd_features import SystemdFeatures, read_features
from ...host.tree import Host
from .registry import SCHEDULERS, UNITS
from .slurm import SCOPE_SUFFIX


class Services(Record):
    schedulers: Dict[str, str]
    stray_daemons: List[str]
    has_jobs: bool
    # Where systemd's CPUAffinity is set, if anywhere.
    cpu_affinity: Optional[str]
    systemd: SystemdFeatures


def daemon_pids(host: Host, *names: str) -> List[int]:
    """Root's alone: a pilot job runs HTCondor's daemons as a user, and anyone can give a process a name."""
    named = (pid for pid in host.numbered("/proc") if host.read(f"/proc/{pid}/comm") in names)
    return [pid for pid in named if tasks.is_roots(host, pid)]


def read_schedulers(host: Host) -> Dict[str, str]:
    """Each scheduler that the node has, as running, enabled or installed. Many sites start it by hand or by script."""
    names = [name for kind in SCHEDULERS.values() for name in (kind.daemon, kind.shepherd)]
    processes, found = {host.read(f"/proc/{pid}/comm") for pid in daemon_pids(host, *names)}, {}
    for name, kind in SCHEDULERS.items():
        units = [unit for unit in kind.units if not systemd.is_masked(host, unit)]
        if processes & {kind.daemon, kind.shepherd}:
            found[name] = "running"
        elif any(systemd.is_enabled(host, unit) for unit in units):
            found[name] = "enabled"
        elif any(systemd.is_installed(host, unit) for unit in units):
            found[name] = "installed"
    return found


def is_a_schedulers(cgroup: str) -> bool:
    return any(part in UNITS or part.endswith(SCOPE_SUFFIX) for part in cgroup.replace("\n", "/").split("/"))


def _stray_daemons(host: Host, found: Dict[str, str]) -> List[str]:
    """Those that were started outside their units, as by a script, and so cannot be moved with them."""
    kinds = [SCHEDULERS[name] for name in found if SCHEDULERS[name].runs_jobs_in_its_unit]
    return [
        kind.name
        for kind in kinds
        if not all(is_a_schedulers(host.read(f"/proc/{pid}/cgroup") or "") for pid in daemon_pids(host, kind.daemon))
    ]


def has_jobs(host: Host) -> bool:
    """In the jobs' slice, apart from a scheduler's own units."""
    cgroups = (host.read(f"/proc/{pid}/cgroup") or "" for pid in host.numbered("/proc"))
    return any(f":/{JOBS_SLICE}/" in cgroup and not is_a_schedulers(cgroup) for cgroup in cgroups)


def job_pids(host: Host, shepherds: Sequence[str]) -> List[int]:
    """Users' processes only: prologs, hooks and helpers are root's."""
    below = tasks.descendants(host, daemon_pids(host, *shepherds))
    return [pid for pid in below if not tasks.is_roots(host, pid)]


def has_scheduler_jobs(host: Host) -> bool:
    per_job = [kind.shepherd for kind in SCHEDULERS.values() if kind.shepherd != kind.daemon]
    # On cgroup v2, Slurm keeps one idle shepherd to hold its scope open.
    if any(not (host.read(f"/proc/{pid}/cmdline") or "").endswith("infinity") for pid in daemon_pids(host, *per_job)):
        return True
    return bool(job_pids(host, [kind.shepherd for kind in SCHEDULERS.values()]))


def has_any_jobs(host: Host) -> bool:
    return has_jobs(host) or has_scheduler_jobs(host)


def read_services(host: Host) -> Services:
    schedulers = read_schedulers(host)
    return {
        "schedulers": schedulers,
        "stray_daemons": _stray_daemons(host, schedulers),
        "has_jobs": has_jobs(host),
        "cpu_affinity": systemd.manager_affinity(host),
        "systemd": read_features(host),
    }
