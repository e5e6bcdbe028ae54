"""What 'node-tuning why --json' prints, and what diagnose.yml stores for each node."""

from typing import Dict, List, Optional

from ..common import Record

PROBED, WATCHED = "probed", "watched"
DEFAULT_SECONDS, MOST_SECONDS = 10, 300
# By kind of cause, what an administrator calls it. These take a CPU from a job for a while.
DISTURBANCES = {
    "thread": "Processes",
    "kernel_thread": "Kernel threads",
    "workqueue": "Kernel workers",
    "interrupt": "Interrupts",
    "softirq": "Soft interrupts",
    "timer": "Timers",
    "ipi": "Calls from other CPUs",
}
# These make a job slower without taking its CPU.
SLOWDOWNS = {
    "throttling": "Throttling",
    "clock": "A low clock",
    "remote_memory": "Remote memory",
    "swap": "Swapped memory",
    "compaction": "Compaction stalls",
    "link": "Degraded links",
}
KINDS = {**DISTURBANCES, **SLOWDOWNS}


class Cause(Record):
    kind: str
    # The same on every node that has this cause, so it holds no process ID, interrupt number or measured value.
    name: str
    # Empty for a slowdown that belongs to no CPU.
    cpus: List[int]
    count: int
    # Summed over the CPUs. It is 0 for a slowdown whose cost in time the kernel does not tell.
    stolen_us: int
    longest_us: int
    # A sentence with what is particular to this node, or nothing.
    detail: str
    # Whole sentences that name a variable or a command.
    remedy: str
    # The command of the remedy, for a root shell, or nothing if it has none.
    command: str


class Unexplained(Record):
    """Each is None where the node cannot tell. Only the probe sees the first three."""

    count: Optional[int]
    stolen_us: Optional[int]
    longest_us: Optional[int]
    smi_count: Optional[int]
    steal_us: Optional[int]


class CpuTotals(Record):
    cpu: int
    # As traced, whether or not a job wanted the CPU at the time.
    interrupts: int
    switches: int
    stolen_us: int
    # One [slot, stolen_us, index] for each slot that lost time. The index in "causes" is of the one that took most,
    # or -1 if that one is not listed.
    timeline: List[List[int]]


class Diagnosis(Record):
    format: int
    time: str
    # PROBED or WATCHED.
    mode: str
    cpus: List[int]
    # How long it traced, which is less than asked if a buffer filled or a job arrived.
    seconds: float
    # The timeline divides those seconds into this many equal slots.
    slots: int
    # Those that stole most come first.
    causes: List[Cause]
    unexplained: Unexplained
    per_cpu: List[CpuTotals]
    # "read" and "lost".
    events: Dict[str, int]
    # Sentences on what limits this diagnosis.
    notes: List[str]
