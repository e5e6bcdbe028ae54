"""Compare two measurements of a node, and decide by the metrics that the site names."""

import functools
from typing import TypedDict

from ..module_utils.common import Json, timestamp
from ..module_utils.operations.probes.results import Capacity, Measured, Probe
from ..module_utils.values.probe_catalog import METRIC_NAMES, OK, is_energy
from .measuring import gated_metrics
from .significance import WORSE, judge

PASSED, ACCEPTED, REJECTED = "passed", "accepted", "rejected"


class Comparison(TypedDict):
    kind: str
    at: str
    outcome: str
    reason: str
    accepted: str | None
    tolerance: float
    metrics: list[Json]
    capacity: dict[str, Capacity | None]


def why_missing(probes: dict[str, Probe], name: str) -> str | None:
    probe, _dot, metric = name.partition(".")
    if probe not in probes:
        return f"the {probe} probe did not run"
    if probes[probe]["status"] != OK:
        return f"{probes[probe]['status']}: {probes[probe]['message']}"
    if metric in probes[probe]["metrics"]:
        return None
    if is_energy(name):
        return probes[probe].get("why_no_energy", "energy was not recorded before")
    return "the node has nothing of the kind to measure"


def _obstacle(before: dict[str, Probe], after: dict[str, Probe], name: str) -> str | None:
    reason = why_missing(after, name) or why_missing(before, name)
    if reason:
        return reason
    earlier, later = (probes[name.partition(".")[0]] for probes in (before, after))
    if earlier["program"] != later["program"]:
        return "another program measured it before"
    if earlier["cpus"] != later["cpus"]:
        return f"it was measured on CPUs {earlier['cpus']} before, and on {later['cpus']} now"
    if is_energy(name) and earlier.get("meter") != later.get("meter"):
        return f"the meter was {earlier.get('meter')} before, and is {later.get('meter')} now"
    return None


def compare(
    kind: str, before: Measured, after: Measured, values: Json, nodes: int = 1, first: Measured | None = None
) -> Comparison:
    """A gate that cannot measure rejects. Against a baseline, what cannot be compared is only named.

    nodes is how many are judged like this one. first is the measurement that after repeats, if that was rejected.
    """
    gated, rows, obstacles = gated_metrics(values), [], []
    is_one_boot = before.get("boot_id") is not None and before.get("boot_id") == after.get("boot_id")
    judged = functools.partial(
        judge,
        tolerance=values["gate_tolerance"],
        drift=0 if is_one_boot else values["gate_drift"],
        comparisons=len(gated) * nodes,
    )
    for name in METRIC_NAMES:
        obstacle = _obstacle(before["probes"], after["probes"], name)
        if obstacle is None:
            probe, _dot, metric = name.partition(".")
            earlier, later = (each["probes"][probe]["metrics"][metric] for each in (before, after))
            judgement = judged(earlier["samples"], later["samples"], later["better"])
            # A loss that did not come again was a disturbance, and its runs are left out.
            if (
                first
                and not _obstacle(first["probes"], after["probes"], name)
                and judgement.change < -values["gate_tolerance"]
            ):
                both = first["probes"][probe]["metrics"][metric]["samples"] + later["samples"]
                judgement = judged(earlier["samples"], both, later["better"])
            described = {"name": name, "unit": later["unit"], "better": later["better"], "is_gated": name in gated}
            rows.append({**described, **judgement._asdict()})
        elif name in gated:
            obstacles.append(f"{name} cannot be compared ({obstacle})")
    losses = [
        f"{row['name']} is {-row['change']:.1%} worse, past the tolerance of {values['gate_tolerance']:.1%}"
        for row in rows
        if row["is_gated"] and row["verdict"] == WORSE
    ]
    is_objected_to = losses or (obstacles and kind == "gate")
    # A site can accept that CPUs or a kind of page have gone, but not that its benchmark no longer runs.
    ran = {name for name, probe in after["probes"].items() if probe["status"] == OK}
    has_run = all(name.partition(".")[0] in ran for name in gated)
    outcome = PASSED if not is_objected_to else ACCEPTED if values["accept_cost"] and has_run else REJECTED
    return {
        "kind": kind,
        "at": timestamp(),
        "outcome": outcome,
        "reason": "; ".join(losses + obstacles),
        "accepted": values["accept_cost"] if outcome == ACCEPTED else None,
        "tolerance": values["gate_tolerance"],
        "metrics": rows,
        # A node that was too busy to be looked at has not lost any.
        "capacity": {"before": before["capacity"], "after": after["capacity"] or before["capacity"]},
    }
