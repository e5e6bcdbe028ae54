"""One job to a core. A CPU's lock is a socket's name, which needs no privilege and ends with the job's last process."""

import contextlib
import errno
import fcntl
import socket
import zlib
from typing import Dict, List, Sequence

from .binding import Core

# Above the numbers that scripts redirect.
_FIRST_DESCRIPTOR = 100


def _lock(core: Core, owner: str, held: contextlib.ExitStack) -> List[socket.socket]:
    """Empty if a thread of it is taken."""
    with contextlib.ExitStack() as trying:
        locks = [trying.enter_context(socket.socket(socket.AF_UNIX)) for _cpu in core.cpus]
        for cpu, lock in zip(core.cpus, locks):
            try:
                lock.bind(f"\0node-tuning/{zlib.crc32(owner.encode())}/cpu{cpu}")
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
                return []
        held.push(trying.pop_all())
    return locks


def _first_free(cores: Sequence[Core], count: int, owner: str) -> List[Core]:
    """All of them or none."""
    with contextlib.ExitStack() as held:
        taken: Dict[Core, List[socket.socket]] = {}
        for core in cores:
            locks = _lock(core, owner, held)
            if locks:
                taken[core] = locks
            if len(taken) == count:
                for lock in (lock for each in taken.values() for lock in each):
                    # Unlike Python's own descriptors, this copy survives exec.
                    fcntl.fcntl(lock, fcntl.F_DUPFD, _FIRST_DESCRIPTOR)
                return list(taken)
    return []


def take(cores: List[Core], count: int, owner: str) -> List[Core]:
    """Several cores come from one node if any has them. Only jobs of the same owner compete."""
    nodes = sorted({core.nodes for core in cores})
    whole = [[core for core in cores if core.nodes == node] for node in nodes]
    blocks = [(own[first], own[first : first + count]) for own in whole for first in range(0, len(own), count)]
    order = {core: place for place, core in enumerate(cores)}
    choices = [block for _first, block in sorted(blocks, key=lambda each: order[each[0]])]
    for choice in [*choices, *whole, [core for own in whole for core in own]] if count > 1 else [cores]:
        taken = _first_free(choice, count, owner)
        if taken:
            return taken
    return []
