"""Count all that interrupts one busy job CPU, while the system and other jobs work on the other cores."""

import collections
import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .node import JOB_CPUS, WRITING, as_a_job, product, step, system_load

WINDOW_S = 60
_SETTLE_S, _SPARE_S = 5, 3
_TRACING = Path("/sys/kernel/tracing/instances/node-tuning")
_SHORT_JOB = f"{WRITING.format('/var/tmp/job-load')}; dd if=/dev/zero of=/dev/null bs=64M count=1 status=none"
# The second counts the same interrupts as a part of CAL, and the others are no interrupts of their own.
_WITHIN_ANOTHER_ROW = ("TLB", "MCP", "PMI")


def why() -> Any:
    return product("operations.diagnosis.why").diagnose(product("host.tree").Host(), WINDOW_S + _SPARE_S, sys.argv[2])


def _counters(cpu: int, pid: int) -> collections.Counter[str]:
    counts = product("operations.probes.noise").interrupt_counts(Path("/proc/interrupts").read_text())[cpu]
    found: collections.Counter[str] = collections.Counter()
    for name, count in counts.items():
        found["devices" if name[0].isdigit() else name] += count
    found["preemptions"] = int(
        Path(f"/proc/{pid}/status").read_text().split("nonvoluntary_ctxt_switches:")[1].split()[0]
    )
    return found


def _cpu_seconds(pid: int) -> float:
    return int(Path(f"/proc/{pid}/stat").read_text().split()[13]) / os.sysconf("SC_CLK_TCK")


def _is_tracing() -> bool:
    """A new instance is on for a moment, before it has any event."""
    files = (_TRACING / "events/sched/sched_switch/enable", _TRACING / "tracing_on")
    try:
        return all(file.read_text() == "1\n" for file in files)
    except OSError:
        return False


def _repeat(action: Callable[[], Any], until: threading.Event, done: list[Any]) -> None:
    while not until.wait(1):
        done.append(action())


def _count(cpu: int, pid: int, is_traced: bool) -> dict[str, Any]:
    """Within the trace, since switching its events on and off interrupts every CPU."""
    tracer = subprocess.Popen(step("why", str(cpu)), stdout=subprocess.PIPE) if is_traced else None
    while tracer and tracer.poll() is None and not _is_tracing():
        time.sleep(0.1)
    before, used_s = _counters(cpu, pid), _cpu_seconds(pid)
    time.sleep(WINDOW_S)
    counts = _counters(cpu, pid) - before
    if tracer and not _is_tracing():
        sys.exit("the trace ended before the count did")
    if _cpu_seconds(pid) - used_s < WINDOW_S / 2:
        sys.exit("the job did not keep its CPU busy")
    causes = json.loads(tracer.communicate()[0])["causes"] if tracer else []
    total = sum(count for kind, count in counts.items() if kind not in _WITHIN_ANOTHER_ROW)
    return {"counts": counts, "total": total, "causes": {cause["name"]: cause["count"] for cause in causes}}


def interruptions() -> dict[str, Any]:
    """The caller adds logins and network traffic."""
    cpu, is_traced = int(sys.argv[2]), sys.argv[3] == "traced"
    siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text()
    others = JOB_CPUS - product("values.cpulist").parse(siblings)
    ended, short_jobs = threading.Event(), list[subprocess.CompletedProcess[bytes]]()
    with contextlib.ExitStack() as stack:
        victim = subprocess.Popen(as_a_job([cpu], "sh", "-c", "while :; do :; done"))
        stack.callback(victim.kill)
        stack.enter_context(system_load())
        argv = as_a_job(others, "sh", "-ec", _SHORT_JOB)
        starter = threading.Thread(target=_repeat, args=(lambda: subprocess.run(argv, check=False), ended, short_jobs))
        starter.start()
        stack.callback(starter.join)
        stack.callback(ended.set)
        time.sleep(_SETTLE_S)
        found = _count(cpu, victim.pid, is_traced)
    if not short_jobs or any(job.returncode for job in short_jobs):
        sys.exit("the short jobs did not run")
    return {**found, "short_jobs": len(short_jobs)}
