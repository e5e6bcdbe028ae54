"""The node's threads: who they are and where they may run."""

from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence, Set, Tuple

from ..values import cpulist
from .tree import Host

_PF_KTHREAD = 0x00200000
_PF_NO_SETAFFINITY = 0x04000000


class Thread(NamedTuple):
    id: int
    name: str
    is_kernel: bool
    is_movable: bool
    cpus: Set[int]
    # The path in the unified hierarchy, such as /system.slice/ssh.service.
    cgroup: str

    def __str__(self) -> str:
        return f"{self.name}[{self.id}]"


def status_field(status: str, name: str) -> str:
    return status.partition(f"\n{name}:")[2].partition("\n")[0].strip()


def read_thread(host: Host, directory: str) -> Optional[Thread]:
    """None for a thread that has ended."""
    stat, status, cgroups = (host.read(f"{directory}/{name}") for name in ("stat", "status", "cgroup"))
    if not stat or not status or not cgroups:
        return None
    head, tail = stat.rsplit(") ", 1)
    number, name = head.split(" (", 1)
    fields = tail.split()
    if fields[0] in "ZX":
        return None
    flags = int(fields[6])
    return Thread(
        id=int(number),
        name=name,
        is_kernel=bool(flags & _PF_KTHREAD),
        is_movable=not flags & _PF_NO_SETAFFINITY,
        cpus=cpulist.parse(status_field(status, "Cpus_allowed_list")),
        cgroup=("\n" + cgroups).partition("\n0::")[2].partition("\n")[0],
    )


def threads(host: Host) -> Iterator[Thread]:
    for pid in host.numbered("/proc"):
        for tid in host.numbered(f"/proc/{pid}/task"):
            thread = read_thread(host, f"/proc/{pid}/task/{tid}")
            if thread:
                yield thread


def process_names(host: Host) -> Set[str]:
    return {host.read(f"/proc/{pid}/comm") or "" for pid in host.numbered("/proc")}


def field_of(host: Host, pid: int, name: str) -> str:
    return status_field(host.read(f"/proc/{pid}/status") or "", name)


def is_roots(host: Host, pid: int) -> bool:
    """By its real user. A capture may lack the file."""
    return field_of(host, pid, "Uid").split()[:1] in ([], ["0"])


def allowed(host: Host, pid: int) -> Tuple[Set[int], Set[int]]:
    """Its CPUs and its memory nodes; none once it has ended."""
    cpus, nodes = (cpulist.parse(field_of(host, pid, f"{kind}_allowed_list")) for kind in ("Cpus", "Mems"))
    return cpus, nodes


def descendants(host: Host, pids: Sequence[int]) -> List[int]:
    children: Dict[str, List[int]] = {}
    for pid in host.numbered("/proc") if pids else ():
        children.setdefault(field_of(host, pid, "PPid"), []).append(pid)
    found, waiting = [], list(pids)
    while waiting:
        born = children.pop(str(waiting.pop()), [])
        found += born
        waiting += born
    return found
