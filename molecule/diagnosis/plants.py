"""Sources of noise, and the kernel's own counts during a trace. This runs in the guest: plants.py NAME CPU [MORE]."""

import ctypes
import hashlib
import json
import os
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

LIBC = ctypes.CDLL(None)
TRACING = Path("/sys/kernel/tracing/instances/node-tuning")
PERF_EVENT_OPEN = 298


def process(cpu):
    os.sched_setaffinity(0, {cpu})
    while True:
        until = time.monotonic() + 0.01
        while time.monotonic() < until:
            pass
        time.sleep(0.03)


def worker(_cpu):
    while True:
        Path("/proc/sys/vm/stat_refresh").write_text("1")
        time.sleep(0.03)


def timer(cpu):
    """A profiler that samples by the CPU's clock, every 10 ms."""
    attributes = struct.pack("IIQQ", 1, 64, 0, 10_000_000).ljust(64, b"\0")
    assert LIBC.syscall(PERF_EVENT_OPEN, attributes, -1, cpu, -1, 0) >= 0
    time.sleep(3600)


def shootdowns(cpu, other):
    """One thread computes, outside Python's lock, while the other takes memory and gives it back."""
    os.sched_setaffinity(0, {cpu})
    threading.Thread(target=hashlib.pbkdf2_hmac, args=("sha256", b"", b"", 2**31 - 1), daemon=True).start()
    os.sched_setaffinity(0, {int(other)})
    LIBC.malloc.restype = ctypes.c_void_p
    while True:
        block = ctypes.c_void_p(LIBC.malloc(64 << 20))
        ctypes.memset(block, 1, 1)
        LIBC.free(block)
        time.sleep(0.01)


def _counts(cpu, job):
    rows = [line.split() for line in Path("/proc/interrupts").read_text().splitlines()[1:]]
    found = {row[0].rstrip(":"): int(row[1 + cpu]) for row in rows if len(row) > 2}
    status = Path(f"/proc/{job}/status").read_text()
    return {**found, "preemptions": int(status.split("nonvoluntary_ctxt_switches:")[1].split()[0])}


def _is_tracing():
    """A new instance is on for a moment, before it has any event."""
    files = (TRACING / "events/sched/sched_switch/enable", TRACING / "tracing_on")
    try:
        return all(file.read_text() == "1\n" for file in files)
    except OSError:
        return False


def counted(cpu, job):
    """A diagnosis, with what the kernel counted from just before its trace to just after."""
    with subprocess.Popen(["node-tuning", "why", "--json"], stdout=subprocess.PIPE) as why:
        before = latest = _counts(cpu, job)
        while not _is_tracing():
            assert why.poll() is None
            before, latest = latest, _counts(cpu, job)
            time.sleep(0.01)
        while _is_tracing():
            time.sleep(0.01)
        kernel = {name: count - before[name] for name, count in _counts(cpu, job).items()}
        print(json.dumps({"diagnosis": json.load(why.stdout), "kernel": kernel}))


if __name__ == "__main__":
    globals()[sys.argv[1]](int(sys.argv[2]), *sys.argv[3:])
