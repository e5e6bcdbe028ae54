"""Whose each thread of a trace is: the kernel's, a unit's or a job's. Many have ended by the time it is read."""

import functools
import re
from typing import Dict, Iterable, NamedTuple, Optional, Set

from ...drivers.schedulers import job_cgroups
from ...drivers.schedulers.registry import SCHEDULERS
from ...drivers.tracing import text
from ...host import tasks
from ...host.tree import Host

# These stand in the place of a job's cgroup.
PROBE, OURSELVES = "probe", "ourselves"
UNBOUND_WORKER = "kworker/u"
_UNKNOWN_NAME = "<...>"
_DAEMONS = {name[:15] for kind in SCHEDULERS.values() for name in (kind.daemon, kind.shepherd)}
# Down to the deepest unit, and one more level, where a scheduler keeps its jobs apart.
_JOB = re.compile(r".*\.(?:scope|service)(?:/[^/]+)?|.*")
_SLURMS_OWN = re.compile(r"slurmstepd\.scope/(system|.*/slurm)$")
_SYSTEMDS_HIERARCHY = re.compile(r"(?m)^([0-9]+):(?:name=systemd)?:(.*)")


class Owner(NamedTuple):
    # A kernel thread's is without the numbers of its CPU.
    name: str
    cgroup: str = ""
    # Empty unless it is a job's.
    job: str = ""
    is_kernel: bool = False

    @property
    def unit(self) -> str:
        """The outermost one, which is the one that the system's systemd knows."""
        return next((part for part in self.cgroup.split("/") if part.endswith((".service", ".scope", ".mount"))), "")


def printable(name: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in name)


def _kernel_name(name: str) -> str:
    if name.startswith("kworker/"):
        return UNBOUND_WORKER if name.startswith(UNBOUND_WORKER) else "kworker"
    return re.sub(r"/[0-9]+$|(?<=^kswapd)[0-9]+|(?<=^kcompactd)[0-9]+", "", name)


class Owners:
    def __init__(self, host: Host, logins_are_jobs: bool = False) -> None:
        self._host, self._logins_are_jobs = host, logins_are_jobs
        # By thread, as of the event that is being read. The job is filled in only for our own.
        self._known: Dict[int, Owner] = {0: Owner("idle", is_kernel=True)}
        own = _SYSTEMDS_HIERARCHY.search(host.read("/proc/1/cgroup") or "")
        self._hierarchy = own.group(1) if own else "0"
        self._named = functools.lru_cache(maxsize=1 << 14)(self._name)

    def read_all(self) -> None:
        for pid in self._host.numbered("/proc"):
            owner = self._known.get(pid) or self._read(pid)
            if owner:
                self._known.update(dict.fromkeys([pid, *self._host.numbered(f"/proc/{pid}/task")], owner))

    def has_a_new_job(self, harmless: Set[int]) -> bool:
        """Each process but the harmless ones is read every time, since it may have moved."""
        born = (self._read(pid) for pid in self._host.numbered("/proc") if pid not in harmless)
        return any(self._named(owner, _UNKNOWN_NAME).job for owner in born if owner)

    def _read(self, thread_id: int) -> Optional[Owner]:
        thread = tasks.read_thread(self._host, f"/proc/{thread_id}")
        if thread is None:
            return None
        place = _SYSTEMDS_HIERARCHY.search(self._host.read(f"/proc/{thread_id}/cgroup") or "")
        return Owner(thread.name, printable(place.group(2)) if place else "", "", thread.is_kernel)

    def mark(self, thread_ids: Iterable[int], job: str) -> None:
        self._known.update(dict.fromkeys(thread_ids, Owner(job, job=job)))

    def forked(self, parent: int, child: int) -> None:
        self._known[child] = self._as_known(parent)

    def moved(self, thread_id: int, hierarchy: str, cgroup: str) -> None:
        if hierarchy == self._hierarchy:
            self._known[thread_id] = self._as_known(thread_id)._replace(cgroup=printable(text.decoded(cgroup)))

    def _as_known(self, thread_id: int) -> Owner:
        if thread_id not in self._known:
            self._known[thread_id] = self._read(thread_id) or Owner("an ended process")
        return self._known[thread_id]

    def of(self, thread_id: int, traced_name: str) -> Owner:
        return self._named(self._known.get(thread_id) or self._as_known(thread_id), traced_name)

    def _name(self, known: Owner, traced_name: str) -> Owner:
        if known.job:
            return known
        traced = text.decoded(traced_name).lstrip(" ")
        name = printable(known.name if traced in (_UNKNOWN_NAME, "<idle>") else traced)
        if known.is_kernel:
            return Owner(_kernel_name(name), is_kernel=True)
        is_login = self._logins_are_jobs and known.cgroup.startswith("/user.slice/")
        is_daemon = name in _DAEMONS or _SLURMS_OWN.search(known.cgroup)
        is_job = is_login or (job_cgroups.is_a_jobs(known.cgroup) and not is_daemon)
        return Owner(name, known.cgroup, _JOB.findall(known.cgroup)[0] if is_job else "")
