"""What a playbook costs the controller."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

PROJECT = Path(__file__).parents[1]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


def run_playbook(*arguments: str) -> Cost:
    """The peak is that of the largest process."""
    program = str(Path(sys.executable).with_name("ansible-playbook"))
    command = [program, *arguments]
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=PROJECT, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        status, usage = os.wait4(process.pid, 0)[1:]
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def judge(*targets: tuple[str, float, float]) -> int:
    """Each is a name, a figure and its limit. Returns the exit code."""
    for what, found, most in targets:
        print(f"{'met' if found <= most else 'MISSED'}: {found:.1f} {what}, of at most {most}")
    return int(any(found > most for what, found, most in targets))
