"""Reach the product's code in the guest, and start jobs and services there."""

import contextlib
import subprocess
import sys
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

HOME = Path(__file__).parent.parent
JOB_CPUS = set(range(2, 8))
WRITING = "dd if=/dev/zero of={} bs=64k count=64 oflag=direct status=none"
_SERVICES = {
    "disk-load": f"while :; do {WRITING.format('/var/tmp/service-load')}; sleep 0.5; done",
    "monitoring": "while :; do cat /proc/cpuinfo /proc/meminfo /proc/stat /proc/vmstat; ps -e; df; sleep 5; done",
    "periodic-units": "while :; do systemd-run --quiet --wait --collect logger periodic; sleep 5; done",
}


def product(module: str) -> Any:
    sys.path.insert(0, str(HOME / "product.zip"))
    return import_module(f"node_tuning.{module}")


def step(*words: str) -> list[str]:
    return ["env", f"--chdir={HOME}", sys.executable, "-m", "guest_steps", *words]


def as_a_job(cpus: Iterable[int], *argv: str) -> list[str]:
    """It has a cpuset from the start, as a scheduler's job does. TuneD also narrows the affinity that it inherits."""
    listed = ",".join(map(str, cpus))
    scope = ["systemd-run", "--quiet", "--scope", "--slice=jobs.slice", f"--property=AllowedCPUs={listed}"]
    return [*scope, "taskset", "--cpu-list", listed, *argv]


@contextlib.contextmanager
def service(name: str, *argv: str) -> Iterator[None]:
    subprocess.run(["systemd-run", "--quiet", "--collect", f"--unit={name}", *argv], check=True)
    yield
    subprocess.run(["systemctl", "stop", name], check=True)


@contextlib.contextmanager
def system_load() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for name, script in _SERVICES.items():
            stack.enter_context(service(name, "sh", "-c", f"exec > /dev/null; {script}"))
        yield
