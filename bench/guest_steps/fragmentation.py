"""A short form of the test that was published for Fugaku: a daemon keeps memory while jobs come and go."""

import mmap
import os
import random
import subprocess
import time
from pathlib import Path
from typing import Any

from . import page_map
from .node import HOME, JOB_CPUS, as_a_job, product, service, step, system_load

JOBS, JOB_SHARE, JOB_S = 3, 0.95, 10
# The daemon's pace and size. Each step writes one small file and keeps one buffer.
DAEMON_STEPS_PER_S, FILE_BYTES, KEPT_BYTES = 50, (4096, 65536), 16384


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
    host, topology = product("host.tree").Host(), product("host.topology")
    nodes = product("values.cpulist").parse(host.read("/proc/self/status").split("Mems_allowed_list:")[1].split()[0])
    free_kib = sum(topology.read_meminfo(host, f"{topology.NODE}/node{node}/meminfo")["MemFree"] for node in nodes)
    size = int(JOB_SHARE * free_kib) << 10
    with mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE):
        time.sleep(JOB_S)
    return {"bytes": size}


def epilog() -> None:
    product("operations.jobs.epilog").clean_up(product("host.tree").Host())


def share() -> float:
    settings, host = product("policy.variables").resolve({}).values, product("host.tree").Host()
    run_probes = product("operations.probes.suite").run_probes
    result = run_probes(host, str(HOME / "probe"), ["fragmentation"], "2-7", 1, settings)["probes"]["fragmentation"]
    if result["status"] != "ok":
        raise SystemExit(result["message"])
    return float(result["metrics"]["contiguous_share"]["samples"][0])


def _pieces() -> list[str]:
    """Only where the jobs have NUMA nodes of their own. Elsewhere there are thousands."""
    host = product("host.tree").Host()
    system = host.read_cpus("/sys/fs/cgroup/system.slice/cpuset.mems")
    zones = [zone for zone in product("host.topology").zones(host) if system and zone[0] not in system]
    return [f"node {node}, {piece}" for node, first, count in zones for piece in page_map.pieces(first, count)]


def fragmentation() -> dict[str, Any]:
    with service("small-files", *step("daemon")):
        with system_load():
            for _ in range(JOBS):
                subprocess.run(as_a_job(JOB_CPUS, *step("job")), stdout=subprocess.DEVNULL, check=True)
        # Stopped, it keeps its memory and no longer makes the node look busy.
        subprocess.run(["systemctl", "kill", "--signal=STOP", "small-files"], check=True)
        os.sync()
        found = {"after_jobs": share(), "after_jobs_map": _pieces()}
        subprocess.run(step("epilog"), stdout=subprocess.DEVNULL, check=True)
        return {**found, "after_epilog": share(), "after_epilog_map": _pieces()}
