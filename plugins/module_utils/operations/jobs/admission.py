"""Into the jobs' slice from outside. Root's helper reads nothing from its caller, and moves only that process."""

import contextlib
import os
import socket
import struct
import time

from ...common import JOBS_SLICE, PREFIX, SOCKET, TuningError
from ...drivers.schedulers import job_cgroups
from ...host import cgroups, tasks
from ...host.tree import Host

_DONE = "admitted"
_SYSTEMDS_SOCKET = 3
# It ends when idle, so that it holds no memory, and a new release takes over.
_IDLE_S, _PATIENCE_S = 60, 60
_CALL_SYSTEMD = ("busctl", "call", "org.freedesktop.systemd1", "/org/freedesktop/systemd1")


def move(host: Host, pid: int) -> None:
    scope = f"job-{pid}-{os.urandom(4).hex()}.scope"
    properties = ["Slice", "s", JOBS_SLICE, "PIDs", "au", "1", str(pid), "CollectMode", "s", "inactive-or-failed"]
    # systemd then leaves the rest of the job alone after an OOM kill. Older ones would refuse OOMPolicy by name.
    properties += ["DelegateControllers", "as", "0"]
    method = ("org.freedesktop.systemd1.Manager", "StartTransientUnit", "ssa(sv)a(sa(sv))")
    host.run_checked([*_CALL_SYSTEMD, *method, scope, "fail", "4", *properties, "0"])
    deadline = time.monotonic() + _PATIENCE_S
    while cgroups.of_process(host, pid) not in ("", f"/{JOBS_SLICE}/{scope}"):
        if time.monotonic() > deadline:
            raise TuningError(f"systemd did not start {scope} in {_PATIENCE_S} s")
        time.sleep(0.002)
    # The kernel shows the new cgroup before it changes the CPUs. systemd has one thread, so it answers after both.
    host.run_checked([*_CALL_SYSTEMD, "org.freedesktop.DBus.Peer", "Ping"])


def require_movable(host: Host, pid: int, uid: int) -> None:
    """The caller may have ended, and left its number to another process."""
    from ...host import kernel

    cgroup = cgroups.of_process(host, pid)
    if kernel.cgroup_version(host) != 2:
        raise TuningError("the node is not on cgroup v2, so a memory limit could go unnoticed")
    if set(tasks.field_of(host, pid, "Uid").split()) != {str(uid)}:
        raise TuningError("the process is not the caller's own")
    if job_cgroups.is_a_jobs(cgroup):
        raise TuningError("a job stays in its own cgroup")
    for ancestor in cgroups.lineage(cgroup):
        if any(host.read_int(f"{cgroups.ROOT}{ancestor}/memory.{name}") is not None for name in ("max", "high")):
            raise TuningError(f"the move would lift the memory limit of {ancestor}")


def answer(host: Host, caller: socket.socket) -> None:
    pid, uid, _gid = struct.unpack("iII", caller.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    try:
        require_movable(host, pid, uid)
        move(host, pid)
        said = _DONE
    except TuningError as error:
        said = str(error)
    with contextlib.suppress(OSError):
        caller.send(said.encode(), socket.MSG_DONTWAIT)


def serve(host: Host) -> None:
    with socket.socket(socket.AF_UNIX, fileno=_SYSTEMDS_SOCKET) as listener, contextlib.suppress(socket.timeout):
        listener.settimeout(_IDLE_S)
        while True:
            with listener.accept()[0] as caller:
                answer(host, caller)


def enter(host: Host) -> None:
    if os.geteuid() == 0:
        move(host, os.getpid())
        return
    with socket.socket(socket.AF_UNIX) as helper:
        try:
            helper.connect(host.path(SOCKET))
        except PermissionError:
            raise TuningError(f"you are not in the group that {PREFIX}run_group names") from None
        except (FileNotFoundError, ConnectionRefusedError):
            raise TuningError(f"the site has opened it to no group with {PREFIX}run_group") from None
        helper.settimeout(2 * _PATIENCE_S)
        said = helper.recv(4096).decode(errors="replace")
    if said != _DONE:
        raise TuningError(said or "the helper gave no answer")
