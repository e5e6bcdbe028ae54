"""Whether the node is free to be measured. Probes would slow a job, and a job would spoil their results."""

import time
from typing import Sequence

from ...drivers.schedulers import services
from ...host import activity
from ...host.tree import Host
from ...values.probe_catalog import BUSY
from .results import Stopped

_WINDOW_S = 0.25
# A node that has just booted needs a while to calm down.
_WINDOWS = 60
_MOST_BUSY_CPUS = 0.5


def require_no_jobs(host: Host) -> None:
    if services.has_any_jobs(host):
        raise Stopped(BUSY, "jobs run on this node; drain it first")


def _busy_seconds(host: Host, cpus: Sequence[int]) -> float:
    return activity.cpu_seconds(host, cpus, activity.BUSY_TIME) or 0


def require_calm(host: Host, cpus: Sequence[int]) -> None:
    load = 0.0
    for _window in range(_WINDOWS):
        began, before = time.monotonic(), _busy_seconds(host, cpus)
        time.sleep(_WINDOW_S)
        load = (_busy_seconds(host, cpus) - before) / (time.monotonic() - began)
        if load < _MOST_BUSY_CPUS:
            return
    raise Stopped(BUSY, f"something else keeps {load:.1f} of the job CPUs busy; see 'top'")
