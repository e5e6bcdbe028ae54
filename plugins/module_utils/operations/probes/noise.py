"""Fixed work quanta on all job CPUs at once, and what interrupted them."""

import collections
import math
from typing import Counter, Dict, List, cast

from ...common import Record
from .results import Measurement
from .session import Session
from .slowdown import noise_slowdown

_QUANTUM_US = 50
# The local timer on x86, POWER and Arm.
_TICKS = ("LOC", "arch_timer")


class Worker(Record):
    """What the timing program saw on one CPU."""

    fastest_ns: int
    slowest_ns: int
    p50_ns: int
    p99_ns: int
    p999_ns: int
    preemptions: int
    # For each power of two of nanoseconds: how many quanta were that late, and their total delay.
    bins: List[List[int]]


class Noise(Record):
    workers: List[Worker]
    # The text of /proc/interrupts.
    interrupts_before: str
    interrupts_after: str


def interrupt_counts(text: str) -> Dict[int, Counter[str]]:
    """/proc/interrupts, by CPU and source. A device's is named by its number and last handler."""
    header, *rows = text.splitlines() or [""]
    cpus = [int(word[len("CPU") :]) for word in header.split()]
    counts: Dict[int, Counter[str]] = {cpu: collections.Counter() for cpu in cpus}
    for label, *words in filter(None, map(str.split, rows)):
        numbers, source = words[: len(cpus)], label.rstrip(":")
        # ERR and MIS have one count for the machine, and no description.
        if len(words) > len(cpus) and all(map(str.isdigit, numbers)):
            if source.isdigit():
                source = words[-1] if words[-1] in _TICKS else f"{source} {words[-1]}"
            for cpu, number in zip(cpus, numbers):
                counts[cpu][source] += int(number)
    return counts


def _histogram(workers: List[Worker]) -> List[Dict[str, float]]:
    bins = []
    for exponent, parts in enumerate(zip(*(worker["bins"] for worker in workers))):
        count, total_ns = map(sum, zip(*parts))
        if count:
            bins.append({"from_us": (1 << exponent) / 1e3, "count": count, "mean_us": total_ns / count / 1e3})
    return bins


def _one_cpu(cpu: int, worker: Worker, causes: Counter[str]) -> Dict[str, float]:
    fastest = max(worker["fastest_ns"], 1)
    count, excess_ns = map(sum, zip(*worker["bins"]))
    ticks = sum(causes[source] for source in _TICKS)
    return {
        "cpu": cpu,
        "longest_us": (worker["slowest_ns"] - fastest) / 1e3,
        "rate": excess_ns / count / fastest,
        "p50_us": (worker["p50_ns"] - fastest) / 1e3,
        "p99_us": (worker["p99_ns"] - fastest) / 1e3,
        "p999_us": (worker["p999_ns"] - fastest) / 1e3,
        "ticks": ticks,
        "interrupts": sum(causes.values()) - ticks,
        "preemptions": worker["preemptions"],
    }


def summarise(raw: Noise, cpus: List[int], seconds: float, sync_s: float, nodes: int) -> Measurement:
    before, after = interrupt_counts(raw["interrupts_before"]), interrupt_counts(raw["interrupts_after"])
    causes = {cpu: after.get(cpu, collections.Counter()) - before.get(cpu, collections.Counter()) for cpu in cpus}
    per_cpu = [_one_cpu(cpu, worker, causes[cpu]) for cpu, worker in zip(cpus, raw["workers"])]
    histogram = _histogram(raw["workers"])
    metrics = {
        "longest_us": max(row["longest_us"] for row in per_cpu),
        "p99_us": max(row["p99_us"] for row in per_cpu),
        "rate": sum(row["rate"] for row in per_cpu) / len(cpus),
        # Noise on any CPU holds up the node. Each bin is one kind of noise, and the worst kind sets the pace.
        "slowdown": max(
            noise_slowdown(group["mean_us"] / 1e6, seconds / group["count"], sync_s, nodes) for group in histogram
        ),
    }
    for cause in ("ticks", "interrupts", "preemptions"):
        metrics[f"{cause}_per_s"] = sum(row[cause] for row in per_cpu) / len(cpus) / seconds
    sources: Counter[str] = sum(causes.values(), collections.Counter())
    details = {"seconds": seconds, "quantum_us": _QUANTUM_US, "sync_s": sync_s, "nodes": nodes}
    # By column, since a fleet's report has to parse it for every CPU of every node.
    columns = {name: [row[name] for row in per_cpu] for name in per_cpu[0]}
    return Measurement(metrics, {**details, "per_cpu": columns, "histogram": histogram, "interrupts": dict(sources)})


def measure(session: Session) -> Measurement:
    settings, seconds = session.settings, session.settings["noise_seconds"]
    # Room for CPUs that are twice as fast as the one that sets the quantum.
    samples = math.ceil(2e6 * seconds / _QUANTUM_US)
    session.require_memory(4 * samples * (len(session.cpus) + 1) >> 10)
    raw = session.run("noise", cpus=session.cpus, ms=1000 * seconds, quantum_ns=1000 * _QUANTUM_US, samples=samples)
    return summarise(cast(Noise, raw), session.cpus, seconds, settings["noise_sync_us"] / 1e6, settings["noise_nodes"])
