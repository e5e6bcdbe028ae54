"""Run a short program as a job, to see what a job would get."""

import contextlib
import os
import shlex
from typing import Sequence

from ...common import JOBS_SLICE, RUN
from ...host.tree import Host, Output

# A service and not a scope, so that it inherits what any job started by systemd would.
_START = ("systemd-run", "--quiet", "--collect", "--service-type=oneshot", f"--slice={JOBS_SLICE}")


def run_as_a_job(host: Host, argv: Sequence[str]) -> Output:
    """The job opens its own output. SELinux would keep a pipe of ours from D-Bus and from systemd."""
    name = f"node-tuning-check-{os.urandom(8).hex()}"
    path = f"{RUN}/{name}"
    script = f"exec {' '.join(map(shlex.quote, argv))} > {path} 2>&1"
    try:
        # Through env, because EL's policy takes a service that starts with a shell for an init script.
        started = host.run([*_START, f"--unit={name}", host.which("env") or "env", "sh", "-c", script])
        printed = host.read(path) or ""
    finally:
        with contextlib.suppress(OSError):
            os.unlink(host.path(path))
    return Output(started.status, "", printed or started.error) if started.status else Output(0, printed)
