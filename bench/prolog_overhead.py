"""Time the prolog of a job that asks for a preset, on a made-up node of 256 CPUs: python -m bench.prolog_overhead"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from plugins.module_utils.areas.presets import Presets
from plugins.module_utils.drivers.schedulers import slurm_hooks
from plugins.module_utils.host.tree import Host
from plugins.module_utils.state import presets, store
from plugins.module_utils.state.generation import NO_GENERATION
from plugins.module_utils.state.live import LiveNode
from plugins.plugin_utils import zipapp
from tests.unit.machine import CPU, Machine

from .playbook_cost import judge

ROUNDS, MOST_MS, CPUS = 40, 150, 256
PRESETS: dict[str, dict[str, int | str]] = {
    "memory": {"thp": "never", "swappiness": 10},
    "clocks": {"thp": "never", "governor": "powersave", "max_frequency_khz": 2000000},
}
# What each job asks for, and how many CPUs it has. With fewer than the node's, the prolog starts scontrol.
JOBS = {
    "no preset": ("", CPUS),
    "a preset of 2 files": ("memory", CPUS),
    "a preset of 513 files": ("clocks", CPUS),
    "513 files and scontrol": ("clocks", CPUS - 2),
}
_OF_EACH_CPU = {
    "scaling_governor": "performance",
    "energy_performance_preference": "performance",
    "scaling_min_freq": 800000,
    "scaling_max_freq": 3500000,
}
# Added to the program's host/tree.py, so that it tunes the made-up node and never this machine.
_REDIRECTION = """
Host.__init__.__defaults__, Host.is_capture = ({root!r},), False
_COMMAND_PATH = {programs!r} + ":" + _COMMAND_PATH
"""


def make_node(root: Path) -> None:
    machine = Machine(root, cores=CPUS // 4)
    for cpu in machine.cpus:
        for name, value in _OF_EACH_CPU.items():
            machine.write(f"{CPU}/cpu{cpu}/cpufreq/{name}", value)
    machine.write("proc/sys/vm/swappiness", 1)
    machine.write("sys/kernel/mm/transparent_hugepage/enabled", "always")
    machine.write("run/systemd/system/.keep", "")
    for path, text in Presets().files({"presets": PRESETS}, LiveNode(Host(str(root)), NO_GENERATION)).items():
        machine.write(path, text)


def install(root: Path, programs: Path) -> dict[str, Path]:
    """The scripts that the plan prints, and the program on the system's Python, as an archive: its slower form."""
    whole, program = programs / "unchanged", programs / "node-tuning"
    whole.write_bytes(zipapp.build(Host().which("python3") or sys.executable))
    program.write_bytes(whole.read_bytes().splitlines(keepends=True)[0])
    redirection = _REDIRECTION.format(root=str(root), programs=str(programs))
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(program, "a") as archive:
        for name in source.namelist():
            text = source.read(name).decode().replace(zipapp.UNPACKED, str(root / "absent"))
            text = text.replace('samefile("/proc/1/root", "/")', 'samefile("/", "/")')
            archive.writestr(name, text + redirection * name.endswith("host/tree.py"))
    (programs / "scontrol").write_text(f"#!/bin/sh\necho CPUAlloc={CPUS - 2} CPUEfctv={CPUS - 2}\n")
    for path in (program, programs / "scontrol"):
        path.chmod(0o755)
    scripts = {}
    for place, line in slurm_hooks.lines("n1", list(PRESETS), [], None):
        name = Path(place.partition(",")[0]).name.removeprefix("node-tuning-")
        scripts[name] = programs / name
        with scripts[name].open("a") as script:
            print(line.replace(store.PROGRAM, str(program)).replace(" /run/", f" {root}/run/"), file=script)
        scripts[name].chmod(0o755)
    return scripts


def milliseconds(script: Path, environment: dict[str, str]) -> tuple[float, float]:
    """By the clock, and of CPU time."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([script], env=environment, check=True)
    elapsed, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * elapsed, 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def time_job(root: Path, scripts: dict[str, Path], preset: str, cpus: int) -> tuple[float, float]:
    environment = {"SLURM_JOB_ID": "7", "SLURM_JOB_CONSTRAINTS": preset, "SLURM_JOB_CPUS_PER_NODE": str(cpus)}
    # As Slurm 24.11 says of --exclusive.
    environment["SLURM_JOB_OVERSUBSCRIBE"] = "NO"
    host, took = Host(str(root)), milliseconds(scripts["prolog"], environment)
    during = host.read("/sys/kernel/mm/transparent_hugepage/enabled")
    milliseconds(scripts["epilog"], environment)
    if during != ("never" if preset else "always") or presets.in_force(host):
        sys.exit(f"the job that asked for '{preset}' saw {during}, or its preset has stayed")
    return took


def main() -> int:
    # In memory, as /run and /sys are.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as node, tempfile.TemporaryDirectory() as programs:
        root = Path(node)
        make_node(root)
        scripts = install(root, Path(programs))
        times = {job: [time_job(root, scripts, *asked) for _ in range(ROUNDS)] for job, asked in JOBS.items()}
    medians = {
        job: [statistics.median(column) for column in zip(*rounds, strict=True)] for job, rounds in times.items()
    }
    return judge(
        *((f"ms for {job} ({cpu:.0f} ms of CPU time)", clock, MOST_MS) for job, (clock, cpu) in medians.items())
    )


if __name__ == "__main__":
    sys.exit(main())
