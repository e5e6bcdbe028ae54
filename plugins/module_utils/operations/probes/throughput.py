"""More and more copies of a compute-bound and a TLB-bound load: first one on each core, then on their siblings."""

import itertools
import os
from typing import Dict, List, Optional

from ...host.hardware import read_cpu
from ...values import sizes
from .results import Measurement
from .session import Session

_LOADS = ("compute", "tlb")
# More pages than a TLB holds. Machines with 64 KiB pages have smaller TLBs, and may have little memory.
_PAGES, _MOST_MIB = 8192, 128
# A smaller gain is within the noise of so short a run.
_PAYS = 1.03


def copy_counts(cores: int, cpus: int) -> List[int]:
    """Doubling up to the cores, and then quarters of the way to all threads."""
    doubling = [1 << exponent for exponent in range(cores.bit_length())]
    return sorted({*doubling, *(cores + (cpus - cores) * quarter // 4 for quarter in range(5))})


def smt_gain(steps: List[Dict[str, float]], cores: int, load: str) -> Optional[Dict[str, float]]:
    """The gain of all threads over one on each core, and the copies past which little more is gained."""
    shared = [step for step in steps if step["copies"] >= cores]
    if len(shared) < 2:
        return None
    best = max(step[load] for step in shared)
    enough = next(step["copies"] for step in shared if step[load] * _PAYS >= best)
    return {"gain": shared[-1][load] / shared[0][load] - 1, "pays_up_to_copies": enough}


def measure(session: Session) -> Measurement:
    order = [cpu for threads in itertools.zip_longest(*session.cores) for cpu in threads if cpu is not None]
    cores, ghz = len(session.cores), read_cpu(session.host)["ghz"]
    mib = min(_PAGES * os.sysconf("SC_PAGE_SIZE") >> 20, _MOST_MIB)
    session.require_memory(len(order) * mib * sizes.MIB)
    steps = []
    for copies in copy_counts(cores, len(order)):
        step: Dict[str, float] = {"copies": copies, "cores": min(copies, cores)}
        step.update(session.run("throughput", cpus=order[:copies], mib=mib, ms=100))
        steps.append(step)
    rated = [
        {**step, **{f"{load}_per_core_ghz": ghz and step[load] / step["cores"] / ghz for load in _LOADS}}
        for step in steps
    ]
    details = {"ghz": ghz, "steps": rated, "smt": {load: smt_gain(steps, cores, load) for load in _LOADS}}
    return Measurement({load: steps[-1][load] for load in _LOADS}, details)
