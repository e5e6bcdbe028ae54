"""Read a node's probes and its comparison of before and after."""

from functools import lru_cache
from statistics import median

from ...module_utils.common import Json
from ...module_utils.values.probe_catalog import HIGHER, LOWER, OK, is_energy
from .fields import Fields, Table
from .node import Metric, Problem, Run

PROBE_NOT_OK, ACCOUNTING, REJECTED, ACCEPTED = "probe not ok", "CPU time miscounted", "rejected", "cost accepted"
_DIRECTIONS = (HIGHER, LOWER)
# One object for the whole fleet, and not one for each node.
_shared_metric = lru_cache(maxsize=1024)(Metric)


def rounded(value: float | None) -> float | None:
    """Four digits are more than a page shows, and a quarter of the bytes."""
    if value is None:
        return None
    return round(value) if abs(value) >= 1000 else float(f"{value:.4g}")


def read_probes(probes: Fields) -> tuple[list[Run], list[Problem], Json]:
    runs, problems, details, times = [], [], {}, []
    for name in probes:
        probe = probes.part(name)
        if probe.text("status") != OK:
            problems.append(_no_result(name, probe))
            continue
        runs.append(_run(name, probe))
        times.append(probe.text("measured_at", ""))
        if name in _PLOTS and list(probe.part("details", {})):
            details[name] = _PLOTS[name](probe.part("details"))
        if name == "accounting" and _has_faults(runs[-1]):
            problems.append(Problem(ACCOUNTING, "accounting", "CPU time ran backwards, or faster than the clock."))
    return runs, problems, {**details, "measured": sorted({time[:10] for time in times if time})}


def _has_faults(run: Run) -> bool:
    return any(value for metric, value in zip(run.metrics, run.medians, strict=True) if not is_energy(metric.name))


def read_failed_probes(probes: Fields) -> list[Problem]:
    return [_no_result(name, probes.part(name), " (an earlier result is shown)") for name in probes]


def _no_result(name: str, probe: Fields, remark: str = "") -> Problem:
    return Problem(PROBE_NOT_OK, f"{name} ({probe.text('status')})", probe.text("message", "") + remark)


def _run(name: str, probe: Fields) -> Run:
    cores, listed = probe.integer("cores"), probe.part("metrics")
    if cores < 1:
        raise probe.fault("cores", "1 or more")
    metrics, medians, bests = [], [], []
    for short in listed:
        fields = listed.part(short)
        is_higher_better = fields.choice("better", _DIRECTIONS) == HIGHER
        samples = sorted(fields.numbers("samples"), reverse=is_higher_better)
        full_name, unit = f"{name}.{short}", fields.text("unit")
        if is_energy(full_name):
            unit += f" ({probe.text('meter')})"
        metrics.append(_shared_metric(full_name, unit, is_higher_better))
        medians.append(median(samples))
        bests.append(samples[0])
    program = probe.text("program", "")
    if name == "io":
        # Another path is another file system.
        program += probe.part("details", {}).text("path", "")
    return Run(program, probe.text("cpus"), cores, tuple(metrics), medians, bests)


def _noise(details: Fields) -> Json:
    per_cpu, histogram = details.part("per_cpu"), details.table("histogram")
    if len(per_cpu.numbers("cpu")) != len(per_cpu.numbers("longest_us")):
        raise per_cpu.fault("longest_us", "one number for each CPU")
    return {
        "longest_tenths": [round(length * 10) for length in per_cpu.numbers("longest_us")],
        "cpus": tuple(per_cpu.numbers("cpu")),
        "from": tuple(histogram.numbers("from_us")),
        "counts": histogram.numbers("count"),
    }


def _numa(details: Fields) -> Json:
    rows, columns = details.integers("cpu_nodes"), details.integers("memory_nodes")
    matrices = {
        key: [list(map(rounded, row)) for row in details.matrix(key, len(rows), len(columns))]
        for key in ("latency_ns", "bandwidth_mb_s")
    }
    bindings, interleaving = details.part("bindings", {}), details.part("interleaving", {})
    shares = {name: bindings.part(name).number_or_none("relative") for name in bindings if bindings.has(name)}
    return {
        **matrices,
        "rows": rows,
        "columns": columns,
        "bindings": {name: rounded(share) for name, share in shares.items()},
        "interleaving": (interleaving.text("verdict", "no"), interleaving.text("reason", "")),
    }


_PLOTS = {"noise": _noise, "numa": _numa}


def read_comparison(comparison: Fields) -> tuple[list[Problem], Json]:
    kind, at, reason = comparison.text("kind"), comparison.text("at"), comparison.text("reason", "")
    outcome = comparison.choice("outcome", ("passed", "accepted", "rejected"))
    accepted, capacity = comparison.text("accepted", ""), comparison.part("capacity", {})
    problems = {
        "passed": [],
        "accepted": [Problem(ACCEPTED, kind, f"{reason} The site accepted it: {accepted}")],
        "rejected": [Problem(REJECTED, kind, reason)],
    }
    sides = [capacity.part(side) for side in ("before", "after") if capacity.has(side)]
    return problems[outcome], {
        "kind": kind,
        "at": at,
        "outcome": outcome,
        "reason": reason,
        "capacity": [[side.integer("cpus"), side.integer("memory_kib")] for side in sides],
        **_changes(comparison.table("metrics")),
    }


def _changes(table: Table) -> Json:
    """By column. The gain and its interval are in thousandths."""
    headings = (table.of("name", str), table.of("unit", str), table.of("is_gated", bool))
    gains = {key: table.numbers_or_none(key) for key in ("change", "low", "high")}
    return {
        "headings": tuple(zip(*headings, strict=True)),
        "verdicts": tuple(table.of("verdict", str)),
        **{key: list(map(rounded, table.numbers_or_none(key))) for key in ("before", "after")},
        **{key: [None if gain is None else round(gain * 1000) for gain in gains[key]] for key in gains},
    }
