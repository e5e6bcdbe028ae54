"""When the jobs on each node of a Slurm cluster will have ended, by their time limits."""

import re
from typing import Dict, Optional

from ...values import hostlist
from .scheduler import JobsLeft

SQUEUE = ["squeue", "--noheader", "--all", "--states=RUNNING,SUSPENDED,CONFIGURING,COMPLETING", "--format=%L|%C|%N"]


def _seconds(left: str) -> Optional[int]:
    """Slurm prints INVALID for a job that is past its limit, and UNLIMITED or NOT_SET for one that has none."""
    match = re.fullmatch(r"(?:([0-9]+)-)?(?:([0-9]+):)?([0-9]+):([0-9]+)", left)
    if not match:
        return 0 if left == "INVALID" else None
    return sum(int(part or 0) * unit for part, unit in zip(match.groups(), (86400, 3600, 60, 1)))


def parse(text: str) -> Dict[str, JobsLeft]:
    """A node without a job is left out."""
    nodes: Dict[str, JobsLeft] = {}
    for left, cpus, listed in re.findall(r"(?m)^ *(\S+)\|([0-9]+)\|(\S+) *$", text):
        seconds, names = _seconds(left), hostlist.parse(listed)
        for name in names:
            jobs = nodes.setdefault(name, JobsLeft(first_s=seconds, last_s=seconds, cpu_s=0))
            first, last = jobs["first_s"], jobs["last_s"]
            jobs["first_s"] = min((each for each in (first, seconds) if each is not None), default=None)
            jobs["last_s"] = None if last is None or seconds is None else max(last, seconds)
            jobs["cpu_s"] += (seconds or 0) * int(cpus) // len(names)
    return nodes
