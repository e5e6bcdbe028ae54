"""Which rollout this is, and whether the one that has a node still runs."""

import getpass
import multiprocessing
import os
import socket
from pathlib import Path

from ...module_utils.common import PREFIX
from ...module_utils.planning.facts import Facts
from ...module_utils.state import lease
from ...module_utils.state.files import Owner

# In the environment of each ansible-playbook that a run starts, which then acts in that run's name.
RUN_PID = "NODE_TUNING_RUN_PID"


def _started(pid: int) -> str | None:
    """None once it has ended. A number is used again, but not with the same start."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(") ")[2].split()
    except OSError:
        return None
    return None if fields[0] in "ZX" else fields[19]


def of_process(pid: int) -> Owner:
    boot, space = Path("/proc/sys/kernel/random/boot_id").read_text().strip(), os.readlink("/proc/self/ns/pid")
    return {
        "id": f"{boot} {space} {pid} {_started(pid)}",
        "controller": socket.gethostname(),
        "user": getpass.getuser(),
        "uid": os.getuid(),
        "pid": pid,
    }


def _playbook() -> int:
    """A task runs in a child of ansible-playbook."""
    return (multiprocessing.parent_process() or multiprocessing.current_process()).pid or 0


def own() -> Owner:
    return of_process(int(os.environ.get(RUN_PID) or _playbook()))


def is_orphan() -> bool:
    return any(_started(pid) is None for pid in (_playbook(), own()["pid"]))


def is_here(owner: Owner) -> bool:
    """Whether it can be seen from this machine and by this user, since /proc may hide another's processes."""
    here = of_process(owner["pid"])
    return here["id"].split()[:2] == owner["id"].split()[:2] and here["uid"] in (0, owner["uid"])


def has_ended(owner: Owner) -> bool:
    return is_here(owner) and of_process(owner["pid"])["id"] != owner["id"]


def obstacle(facts: Facts, takes_over: bool) -> str | None:
    holder = facts["state"]["holder"]
    if not holder or takes_over or holder["id"] == own()["id"] or has_ended(holder):
        return None
    return f"Another run is at work: {lease.describe(holder)}. If you know that it has, set {PREFIX}take_over=true."
