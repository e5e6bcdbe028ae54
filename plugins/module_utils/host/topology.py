"""CPUs, cores, caches, NUMA nodes and huge page pools, as the kernel shows them now."""

import os
import re
from typing import Dict, List, Optional, Set, Tuple

from ..common import Record, TuningError
from ..values import cpulist
from ..values.sizes import Pool
from .tree import Host

CPU = "/sys/devices/system/cpu"
NODE = "/sys/devices/system/node"
HUGEPAGES = "/sys/kernel/mm/hugepages"


class Core(Record):
    cpus: List[int]
    socket: int


class Cache(Record):
    level: Optional[int]
    type: Optional[str]
    size_kib: int
    # A CPU list for each cache of this kind.
    shared_by: List[str]


class Node(Record):
    id: int
    cpus: str
    memory_kib: int
    distances: List[int]


class Topology(Record):
    online_cpus: str
    cores: List[Core]
    caches: List[Cache]
    nodes: List[Node]


class HugePages(Record):
    sizes_kib: List[int]
    pools: List[Pool]


def read_topology(host: Host) -> Topology:
    online = online_cpus(host)
    if not online:
        raise TuningError(f"{host.path(CPU)} lists no CPU; a captured tree needs a copy of /sys and /proc at its top")
    _require_meminfo(host)
    return {
        "online_cpus": cpulist.render(online),
        "cores": read_cores(host, online),
        "caches": _caches(host, online),
        "nodes": read_nodes(host, online),
    }


def _require_meminfo(host: Host) -> None:
    """/proc/meminfo does not say how the memory is divided between several nodes."""
    nodes = host.numbered(NODE, "node")
    with_memory = host.read_cpus(f"{NODE}/has_memory") or nodes
    missing = [f"{NODE}/node{node}/meminfo" for node in nodes if node in with_memory and not node_meminfo(host, node)]
    if missing and len(nodes) > 1:
        raise TuningError(f"the size of each NUMA node is needed, and the captured tree lacks {', '.join(missing)}")


def online_cpus(host: Host) -> Set[int]:
    return host.read_cpus(f"{CPU}/online") or {
        cpu
        for cpu in host.numbered(CPU, "cpu")
        if host.read(f"{CPU}/cpu{cpu}/online") != "0" and host.exists(f"{CPU}/cpu{cpu}/topology")
    }


def present_cpus(host: Host) -> Set[int]:
    return host.read_cpus(f"{CPU}/present") or set(host.numbered(CPU, "cpu"))


def read_cores(host: Host, online: Set[int]) -> List[Core]:
    cores, left = [], set(online)
    for cpu in sorted(online):
        if cpu not in left:
            continue
        directory = f"{CPU}/cpu{cpu}/topology"
        siblings = host.read_mask(f"{directory}/core_cpus") or host.read_mask(f"{directory}/thread_siblings")
        threads = (siblings or host.read_cpus(f"{directory}/thread_siblings_list")) & left | {cpu}
        # Not core_siblings: with Cluster-on-Die, some kernels show each half of a socket as a package there.
        cores.append(Core(cpus=sorted(threads), socket=host.read_int(f"{directory}/physical_package_id") or 0))
        left -= threads
    return cores


def _caches(host: Host, online: Set[int]) -> List[Cache]:
    """Each kind of cache, with the groups of CPUs that share one."""
    kinds: Dict[str, Cache] = {}
    covered: Dict[int, Set[int]] = {}
    for cpu in sorted(online):
        for index in host.numbered(f"{CPU}/cpu{cpu}/cache", "index"):
            if cpu in covered.setdefault(index, set()):
                continue
            directory = f"{CPU}/cpu{cpu}/cache/index{index}"
            sharing = host.read_mask(f"{directory}/shared_cpu_map") & online | {cpu}
            covered[index] |= sharing
            kind: Cache = {
                "level": host.read_int(f"{directory}/level"),
                "type": host.read(f"{directory}/type"),
                "size_kib": int((host.read(f"{directory}/size") or "0").rstrip("K")),
                "shared_by": [],
            }
            kinds.setdefault(str(kind), kind)["shared_by"].append(cpulist.render(sharing))
    return list(kinds.values())


def read_nodes(host: Host, online: Set[int]) -> List[Node]:
    ids = host.numbered(NODE, "node")
    if not ids:
        total = read_meminfo(host).get("MemTotal", 0)
        return [{"id": 0, "cpus": cpulist.render(online), "memory_kib": total, "distances": [10]}]
    read_memory = node_meminfo if len(ids) > 1 else node_or_whole_meminfo
    return [
        {
            "id": node,
            "cpus": cpulist.render(
                (host.read_mask(f"{NODE}/node{node}/cpumap") or host.read_cpus(f"{NODE}/node{node}/cpulist")) & online
            ),
            "memory_kib": read_memory(host, node).get("MemTotal", 0),
            "distances": [int(word) for word in (host.read(f"{NODE}/node{node}/distance") or "").split()],
        }
        for node in ids
    ]


def read_meminfo(host: Host, path: str = "/proc/meminfo") -> Dict[str, int]:
    return {name: int(number) for name, number in re.findall(r"(\S+): +([0-9]+)", host.read(path) or "")}


def node_meminfo(host: Host, node: int) -> Dict[str, int]:
    return read_meminfo(host, f"{NODE}/node{node}/meminfo")


def node_or_whole_meminfo(host: Host, node: int) -> Dict[str, int]:
    """A kernel without NUMA has only the whole machine's."""
    return node_meminfo(host, node) or read_meminfo(host)


def reclaimable_kib(meminfo: Dict[str, int]) -> int:
    """What can be had without pushing anything into swap or the OOM killer."""
    return sum(meminfo.get(name, 0) for name in ("MemFree", "Active(file)", "Inactive(file)"))


def zones(host: Host) -> List[Tuple[int, int, int]]:
    """The node, first page frame and number of frames of each zone that has memory."""
    found = []
    for zone in re.split(r"(?m)^Node ", host.read("/proc/zoneinfo") or "")[1:]:
        fields = dict(re.findall(r"(start_pfn|spanned):? +([0-9]+)", zone))
        if "start_pfn" in fields:
            found.append((int(zone.partition(",")[0]), int(fields["start_pfn"]), int(fields.get("spanned", 0))))
    return found


def node_start_addresses(host: Host) -> Dict[int, int]:
    """The lowest physical address of each node that has memory."""
    page_size = os.sysconf("SC_PAGE_SIZE")
    return {node: frame * page_size for node, frame, _count in sorted(zones(host), reverse=True)}


def pool_directory(size_kib: int, node: int) -> str:
    return f"{NODE}/node{node}/hugepages/hugepages-{size_kib}kB"


def reserved_pages(host: Host, size_kib: int, node: int) -> int:
    """The size of a node's pool. The kernel's nr_hugepages also counts pages lent on demand."""
    directory = pool_directory(size_kib, node)
    return (host.read_int(f"{directory}/nr_hugepages") or 0) - (host.read_int(f"{directory}/surplus_hugepages") or 0)


def read_hugepages(host: Host) -> HugePages:
    nodes = host.numbered(NODE, "node")
    directories = [HUGEPAGES] + [f"{NODE}/node{node}/hugepages" for node in nodes]
    page_sizes = sorted({size for directory in directories for size in host.numbered(directory, "hugepages-", "kB")})
    pools = (Pool(size_kib=s, node=n, count=reserved_pages(host, s, n)) for s in page_sizes for n in nodes)
    return {"sizes_kib": page_sizes, "pools": [pool for pool in pools if pool["count"]]}
