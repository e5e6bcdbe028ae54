"""Have each CPU give back the free pages that it keeps for itself. They cut the jobs' free memory into pieces.

The kernel has no command for that. But since Linux 5.18, a CPU that frees many blocks of a few pages in a row empties
its list for their zone, and the unread data of a socket is such blocks.
"""

import contextlib
import os
import socket
from typing import Iterator, List

from ...host import cgroups, topology
from ...host.tree import Host
from ...values import cpulist

# A burst is four of the kernel's batches of pages. As one buffer, it could cost the job's node a huge page.
_PART, _PARTS = bytes(256 << 10), 4
_SO_SNDBUFFORCE = 32


@contextlib.contextmanager
def _unconfined(host: Host) -> Iterator[None]:
    home, pid = cgroups.of_process(host, os.getpid()), str(os.getpid())
    host.write_knob(f"{cgroups.ROOT}/cgroup.procs", pid)
    try:
        yield
    finally:
        host.set_affinity(0, topology.online_cpus(host))
        host.write_knob(f"{cgroups.ROOT}{home}/cgroup.procs", pid)


def _free_a_burst(host: Host, near: int, cpu: int) -> None:
    """The blocks are from the NUMA node of the CPU near."""
    sender, receiver = socket.socketpair()
    with sender, receiver:
        sender.setsockopt(socket.SOL_SOCKET, _SO_SNDBUFFORCE, _PARTS * len(_PART))
        host.set_affinity(0, {near})
        for _part in range(_PARTS):
            sender.send(_PART, socket.MSG_DONTWAIT)
        host.set_affinity(0, {cpu})


def empty(host: Host, nodes: List[int]) -> None:
    online = topology.online_cpus(host)
    homes = [cpulist.parse(node["cpus"]) for node in topology.read_nodes(host, online) if node["id"] in nodes]
    with _unconfined(host):
        for cpus in filter(None, homes):
            # The CPU that allocates fills its own list, so its turn is the last.
            for cpu in sorted(online, key=lambda cpu: cpu == min(cpus)):
                _free_a_burst(host, min(cpus), cpu)
