"""Watch the CPU time of a busy process. A scheduler kills jobs by these counters."""

import os
import re
import time
from typing import Callable, Dict, List, Optional, Tuple

from ...host.cgroups import ROOT
from ...host.tree import Host
from ...values import cpulist
from .launcher import UNIT_PREFIX
from .results import Measurement
from .session import Session

_LOAD_MS, _PAUSE_S = 600, 0.02
# For each CPU: a counter may be ahead of the clock by some ticks.
_SLACK_S = 0.05
# Seconds since the start, and CPU seconds used since then.
Series = List[Tuple[float, float]]


def faults_of(counter: str, series: Series, cpus: int) -> List[str]:
    faults = [
        f"{counter} ran backwards, from {earlier:.2f} s to {later:.2f} s"
        for (_wall, earlier), (_next_wall, later) in zip(series, series[1:])
        if later < earlier
    ]
    return faults + [
        f"{counter} counted {used:.2f} s in {wall:.2f} s on {cpus} CPUs"
        for wall, used in series
        if used > (wall + _SLACK_S) * cpus
    ]


def _process_seconds(host: Host, pid: int) -> Optional[float]:
    fields = (host.read(f"/proc/{pid}/stat") or "").rpartition(") ")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK") if fields else None


def _cgroup_seconds(host: Host, pid: int, must_be_ours: bool) -> Optional[float]:
    """None until systemd has moved the process into its scope, if it has to."""
    cgroups = host.read(f"/proc/{pid}/cgroup") or ""
    for controllers, path in re.findall(r"(?m)^[0-9]+:([^:]*):(.*)$", cgroups):
        if must_be_ours and f"/{UNIT_PREFIX}" not in path:
            continue
        if "cpuacct" in controllers.split(","):
            nanoseconds = host.read_int(f"{ROOT}/cpuacct{path}/cpuacct.usage")
            return None if nanoseconds is None else nanoseconds / 1e9
        usage = re.search(r"usage_usec ([0-9]+)", host.read(f"{ROOT}{path}/cpu.stat") or "")
        if usage and not controllers:
            return int(usage.group(1)) / 1e6
    return None


def measure(session: Session) -> Measurement:
    host, has_scope = session.host, session.launcher.uses_scope
    began = time.monotonic()
    # Without a scope the cgroup is our own, which has a past and other members.
    starts = {"process": 0.0, "cgroup": 0.0 if has_scope else _cgroup_seconds(host, os.getpid(), False) or 0.0}
    all_cpus = len(cpulist.parse(session.topology["online_cpus"]))
    limits = {"process": len(session.cpus), "cgroup": len(session.cpus) if has_scope else all_cpus}
    series: Dict[str, Series] = {"process": [], "cgroup": []}

    def watch(pid: int, runs_after: Callable[[float], bool]) -> None:
        while runs_after(_PAUSE_S) and time.monotonic() - began < session.settings["probe_timeout"]:
            readings = {"process": _process_seconds(host, pid), "cgroup": _cgroup_seconds(host, pid, has_scope)}
            for counter, used in readings.items():
                if used is not None:
                    series[counter].append((time.monotonic() - began, used - starts[counter]))

    session.run("spin", watcher=watch, cpus=session.cpus, ms=_LOAD_MS)
    faults = [fault for counter in series for fault in faults_of(counter, series[counter], limits[counter])]
    counters = {name: {"readings": len(seen), "used_s": seen[-1][1] if seen else None} for name, seen in series.items()}
    return Measurement({"faults": len(faults)}, {**counters, "faults": faults[:5]})
