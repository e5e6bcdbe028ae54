"""Runs as root in a benchmark guest, beside product.zip and the timing program. Prints one JSON object."""

import contextlib
import json
import mmap
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
JOB_CPUS = set(range(2, 8))
NOISE_S, JOBS, JOB_SHARE = 10, 3, 0.95
_TIMED_OUT = 124
# The daemon's pace and size. Each step writes one small file and keeps one buffer.
DAEMON_STEPS_PER_S, FILE_BYTES, KEPT_BYTES = 50, (4096, 65536), 16384


def _product(module: str) -> Any:
    sys.path.insert(0, str(HERE / "product.zip"))
    return import_module(f"node_tuning.{module}")


def _probe(name: str, cpus: str) -> Any:
    settings = _product("policy.variables").resolve({"noise_seconds": NOISE_S}).values
    run_probes, host = _product("operations.probes.suite").run_probes, _product("host.tree").Host()
    result = run_probes(host, str(HERE / "probe"), [name], cpus, 1, settings)["probes"][name]
    if result["status"] != "ok":
        sys.exit(f"{name}: {result['message']}")
    return result


def _as_a_job(*argv: str) -> list[str]:
    scope = ["systemd-run", "--quiet", "--scope", "--slice=jobs.slice"]
    return [*scope, "taskset", "--cpu-list", ",".join(map(str, JOB_CPUS)), *argv]


@contextlib.contextmanager
def _service(name: str, *argv: str) -> Iterator[None]:
    subprocess.run(["systemd-run", "--quiet", "--collect", f"--unit={name}", *argv], check=True)
    yield
    subprocess.run(["systemctl", "stop", name], check=True)


def noise() -> dict[str, Any]:
    details = _probe("noise", sys.argv[2])["details"]
    return {key: details["per_cpu"][key][0] for key in ("ticks", "preemptions")}


def interrupts() -> dict[str, Any]:
    """The network load arrives on standard input, and lasts as long as the caller sends."""
    host, devices = _product("host.tree").Host(), _product("host.interrupts")
    count = _product("operations.probes.noise").interrupt_counts
    movable = {str(irq.number) for irq in devices.read_interrupts(host) if devices.is_movable(host, irq)}
    before = count(host.read("/proc/interrupts"))
    writing = "while :; do dd if=/dev/zero of=/var/tmp/load$$ bs=64k count=256 oflag=direct status=none; done"
    with _service("disk-load", "sh", "-c", writing.replace("$$", "")):
        job = subprocess.Popen(_as_a_job("timeout", "10", "sh", "-c", writing))
        while sys.stdin.buffer.read(1 << 16):
            pass
        if job.wait() != _TIMED_OUT:
            sys.exit("the job's disk load did not last")
    fired = {cpu: counts - before[cpu] for cpu, counts in count(host.read("/proc/interrupts")).items()}
    by_cpu = {cpu: sum(n for name, n in counts.items() if name.split()[0] in movable) for cpu, counts in fired.items()}
    return {"movable_on_job_cpus": sum(by_cpu[cpu] for cpu in JOB_CPUS), "movable_anywhere": sum(by_cpu.values())}


def daemon() -> None:
    generator = random.Random(1)
    kept: list[bytes] = []
    directory = Path("/var/tmp", f"daemon-{time.time_ns()}")
    directory.mkdir()
    while True:
        (directory / str(len(kept))).write_bytes(bytes(generator.randint(*FILE_BYTES)))
        kept.append(b"k" * KEPT_BYTES)
        time.sleep(1 / DAEMON_STEPS_PER_S)


def job() -> dict[str, Any]:
    host, topology = _product("host.tree").Host(), _product("host.topology")
    nodes = _product("values.cpulist").parse(host.read("/proc/self/status").split("Mems_allowed_list:")[1].split()[0])
    free_kib = sum(topology.read_meminfo(host, f"{topology.NODE}/node{node}/meminfo")["MemFree"] for node in nodes)
    size = int(JOB_SHARE * free_kib) << 10
    with mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE):
        time.sleep(10)
    return {"bytes": size}


def fragmentation() -> dict[str, Any]:
    def share() -> float:
        return float(_probe("fragmentation", "2-7")["metrics"]["contiguous_share"]["samples"][0])

    at_boot = share()
    with _service("small-files", sys.executable, __file__, "daemon"):
        for _ in range(JOBS):
            subprocess.run(_as_a_job(sys.executable, __file__, "job"), stdout=subprocess.DEVNULL, check=True)
        # Stopped, it keeps its memory and no longer makes the node look busy.
        subprocess.run(["systemctl", "kill", "--signal=STOP", "small-files"], check=True)
        os.sync()
        return {"contiguous_at_boot": at_boot, "contiguous": share()}


if __name__ == "__main__":
    steps = (noise, interrupts, daemon, job, fragmentation)
    print(json.dumps({step.__name__: step for step in steps}[sys.argv[1]]()))
