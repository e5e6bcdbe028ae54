"""Measurements and comparisons as text for the terminal."""

import statistics

from ..module_utils.common import PREFIX, Json
from ..module_utils.operations.probes.results import Capacity, Measured, Probe
from ..module_utils.values import sizes
from ..module_utils.values.probe_catalog import OK
from .comparison import Comparison
from .significance import INCONCLUSIVE


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def reasons(probes: dict[str, Probe], harmless: set[str]) -> list[str]:
    """One line for each cause that kept probes from a result."""
    names: dict[str, list[str]] = {}
    for name, probe in probes.items():
        if probe["status"] not in harmless:
            names.setdefault(f"{probe['status']}: {probe['message']}", []).append(name)
    return [f"{', '.join(stopped)}: {reason}" for reason, stopped in names.items()]


def _findings(probes: dict[str, Probe]) -> list[str]:
    details: Json = {name: probe["details"] for name, probe in probes.items() if probe["status"] == OK}
    lines = reasons(probes, {OK})
    if "numa" in details:
        runs, interleaving = details["numa"]["bindings"], details["numa"]["interleaving"]
        lines.append("numactl: " + ", ".join(f"{name} {run['relative']:.0%}" for name, run in runs.items()))
        if interleaving["verdict"] != "no":
            lines.append(f"node interleaving: {interleaving['verdict']}: {interleaving['reason']}")
    if "messaging" in details:
        gains = [
            f"{sizes.render(row['kib'])} {row['single_copy_mb_s'] / row['two_copy_mb_s']:.0%}"
            for row in details["messaging"]["sizes"]
        ]
        lines.append("one copy's speed against two, by message size: " + ", ".join(gains))
        wins_from = details["messaging"]["single_copy_wins_from_kib"]
        lines += [f"one copy wins from {sizes.render(wins_from)}"] if wins_from else []
    for load, smt in details.get("throughput", {}).get("smt", {}).items():
        if smt:
            lines.append(
                f"SMT, {load}: {smt['gain']:+.0%} with all threads; pays up to {smt['pays_up_to_copies']} copies"
            )
    return lines + [f"accounting: {fault}" for fault in details.get("accounting", {}).get("faults", [])]


def _energy(probes: dict[str, Probe]) -> list[str]:
    """Which meter was read, or why none was. Probes are named only where they differ."""
    names: dict[str, list[str]] = {}
    for name, probe in probes.items():
        if "meter" in probe:
            names.setdefault(f"read from {probe['meter']}", []).append(name)
        elif "why_no_energy" in probe:
            names.setdefault(f"not measured: {probe['why_no_energy']}", []).append(name)
    return [f"energy{' of ' + ', '.join(some) if len(names) > 1 else ''}: {said}" for said, some in names.items()]


def measurement_table(measured: Measured) -> str:
    rows = [
        [
            f"{probe}.{name}",
            *(_number(pick(metric["samples"])) for pick in (statistics.fmean, min, max)),
            metric["unit"],
        ]
        for probe, result in measured["probes"].items()
        for name, metric in result["metrics"].items()
    ]
    heading = [f"on CPUs {measured['cpus']}", "mean", "least", "most", "unit"]
    table = aligned([heading, *rows]) if rows else []
    return "\n".join([*table, *_findings(measured["probes"]), *_energy(measured["probes"])])


def _capacity(capacity: Capacity | None) -> str:
    return f"{capacity['cpus']} CPUs and {sizes.describe(capacity['memory_kib'])}" if capacity else "an unknown share"


def comparison_table(comparison: Comparison) -> str:
    rows = [["metric (* decides)", "before", "after", "gain", "90% interval", "verdict"]]
    for row in comparison["metrics"]:
        interval = "" if row["low"] is None else f"{row['low']:+.1%} to {row['high']:+.1%}"
        numbers = [_number(row["before"]), _number(row["after"]), f"{row['change']:+.1%}", interval]
        rows.append([row["name"] + " *" * row["is_gated"], *numbers, row["verdict"]])
    capacity = comparison["capacity"]
    lines = [
        *aligned(rows),
        f"capacity: jobs had {_capacity(capacity['before'])}, and have {_capacity(capacity['after'])}",
    ]
    if any(row["is_gated"] and row["verdict"] == INCONCLUSIVE for row in comparison["metrics"]):
        repeats = "gate_repeats" if comparison["kind"] == "gate" else "probe_repeats"
        lines.append(f"An inconclusive metric passes; more {PREFIX}{repeats} narrow its interval.")
    notes = [comparison["outcome"], comparison["reason"], comparison["accepted"]]
    return "\n".join([*lines, ": ".join(filter(None, notes))])
