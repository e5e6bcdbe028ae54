"""Start a program where jobs run, and leave nothing of it behind."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import time
import uuid
from typing import IO, Callable, Dict, List, NamedTuple, Optional, Sequence

from ...common import JOBS_SLICE
from ...host import cgroups
from ...host.tree import Host, Output
from ...values.probe_catalog import TIMEOUT
from .results import Stopped

UNIT_PREFIX = "node-probe-"
_KEPT_OUTPUT_BYTES = 16 << 20
_GRACE_S = 5
# Called with the process id, and with a function that waits some seconds and says whether it still runs.
Watcher = Callable[[int, Callable[[float], bool]], None]


class Limit(NamedTuple):
    seconds: float
    # For the message.
    name: str


def _volunteer_for_the_oom_killer() -> None:
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w", encoding="ascii") as knob:
        knob.write("1000")


def _text(stream: IO[bytes], only_its_end: bool) -> str:
    stream.seek(max(0, stream.seek(0, os.SEEK_END) - _KEPT_OUTPUT_BYTES) if only_its_end else 0)
    return stream.read().decode(errors="replace")


def _ends_in_time(process: "subprocess.Popen[bytes]", seconds: float, watcher: Optional[Watcher]) -> bool:
    # Popen's own timeout polls, which the noise probe would count.
    waiter = threading.Thread(target=process.wait, daemon=True)
    waiter.start()

    def runs_after(pause: float) -> bool:
        waiter.join(max(pause, 0))
        return waiter.is_alive()

    try:
        if watcher:
            watcher(process.pid, runs_after)
        return not runs_after(seconds)
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        runs_after(_GRACE_S)


def _members(unit: str) -> List[int]:
    """Those in the scope, and for a run without one those that inherited its name."""
    host, mark = Host(), unit.encode()
    return [
        pid
        for pid in host.numbered("/proc")
        if any(mark in (host.read_bytes(f"/proc/{pid}/{name}") or b"") for name in ("cgroup", "environ"))
    ]


def _kill_members(unit: str) -> None:
    """MPI ranks and daemons leave their process group."""
    deadline, pids = time.monotonic() + _GRACE_S, _members(unit)
    while pids and time.monotonic() < deadline:
        for pid in pids:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.05)
        pids = _members(unit)


class Launcher:
    def __init__(self, host: Host) -> None:
        self.uses_scope = host.is_booted and os.geteuid() == 0
        # Starting the jobs' slice on an untuned node would leave it behind.
        self._slice = JOBS_SLICE if host.exists(cgroups.JOBS) else "system.slice"

    def run(
        self,
        argv: Sequence[str],
        limit: Limit,
        watcher: Optional[Watcher] = None,
        site_variables: Optional[Dict[str, str]] = None,
    ) -> Output:
        """site_variables is the environment of a command of the site's, which may start and print anything."""
        unit, is_the_sites = f"{UNIT_PREFIX}{uuid.uuid4().hex}.scope", site_variables is not None
        scope = ["systemd-run", "--quiet", "--scope", "--collect", f"--slice={self._slice}", f"--unit={unit}", "--"]
        # Files and not pipes, which a forgotten child would hold open.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            try:
                process = subprocess.Popen(  # pylint: disable=ansible-bad-function
                    [*(scope if self.uses_scope else []), *argv],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=errors,
                    env={**os.environ, **(site_variables or {}), "NODE_TUNING_PROBE": unit},
                    start_new_session=True,
                    preexec_fn=_volunteer_for_the_oom_killer,  # noqa: PLW1509
                )
            except OSError as error:
                return Output(126, "", f"{argv[0]}: {error.strerror}")
            has_ended = _ends_in_time(process, limit.seconds, watcher)
            if is_the_sites:
                _kill_members(unit)
            if not has_ended:
                raise Stopped(TIMEOUT, f"it ran past {limit.name}")
            return Output(process.returncode, _text(output, is_the_sites), _text(errors, True))
