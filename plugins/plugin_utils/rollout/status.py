"""Where a rollout stands, from the report directory alone. It writes nothing, so anyone who can read may ask."""

import time
from collections import Counter
from typing import TypedDict

from ..probe_tables import aligned
from . import history, ledger
from .directory import Directory
from .ledger import Entry
from .orders import PAUSE
from .progress import IN_ORDER, one_line
from .times import duration, moment

_IF_RUN = ", if it is run again soon."
_MEANINGS = {
    ledger.DRAINING: "it waits for its jobs to end",
    ledger.DRAINED: "it is empty, and waits for its turn or for a window",
    ledger.TUNING: "it is being changed",
}


class OutOfService(TypedDict):
    host: str
    state: str
    reason: str
    seconds: int
    age: str


class Status(TypedDict):
    # Sentences on who is at work, and on what holds the rollout up.
    notes: list[str]
    counts: dict[str, int]
    out: list[OutOfService]
    ends_at: float | None
    bands: list[str]
    samples: list[list[float]]


def _out_of_service(host: str, node: Entry, now: float) -> OutOfService:
    seconds = max(now - node["out_since"], 0)
    reason = one_line(node["detail"]) or _MEANINGS.get(node["state"], "")
    return {"host": host, "state": node["state"], "reason": reason, "seconds": int(seconds), "age": duration(seconds)}


def read_status(directory: Directory) -> Status | None:
    """None if no rollout has run there."""
    nodes, course, order, now = directory.nodes(), directory.history.read(), directory.orders.read(), time.time()
    runs, states = directory.runs.alive(), Counter(map(ledger.shown_state, nodes.values()))
    if not (nodes or runs or order):
        return None
    has_work = any(states[state] for state in (ledger.QUEUED, ledger.DEFERRED, *ledger.WAITING, *ledger.AT_WORK))
    notes = [f"The rollout began at {moment(course['samples'][0][0])}."] if course else []
    notes += [f"At work: {run}." for run in runs] or ["No run is at work now."]
    is_binding = order and (order.kind == PAUSE or not course or course["rollout"] in order.rollouts)
    stopped, ends_at = (course["stopped"], course["ends_at"]) if course else (None, None)
    if order and is_binding:
        notes.append(f"{'Paused' if order.kind == PAUSE else 'Stopped'}: {order}. rollout_resume.yml lets it go on.")
    elif stopped:
        notes.append(f"Stopped: {stopped}")
    elif not has_work:
        notes += ["No node is left to change."] * bool(nodes)
    elif ends_at:
        ends_at = max(ends_at, now)
        notes.append(
            f"It should end at about {moment(ends_at)}, in {duration(ends_at - now)}" + ("." if runs else _IF_RUN)
        )
    else:
        notes.append("Its end cannot be told.")
    return {
        "notes": notes,
        "counts": {state: states[state] for state in IN_ORDER if states[state]},
        "out": sorted(
            (_out_of_service(host, node, now) for host, node in nodes.items() if node["is_out"]),
            key=lambda each: (-each["seconds"], each["host"]),
        ),
        "ends_at": ends_at if has_work and not (is_binding or stopped) else None,
        "bands": list(history.BANDS),
        "samples": course["samples"] if course else [],
    }


def in_words(status: Status) -> str:
    rows = [[each["host"], each["state"], f"for {each['age']}", each["reason"]] for each in status["out"]]
    counts = [f"{state}: {count}" for state, count in status["counts"].items()]
    out = [f"out of service: {len(rows) or 'none'}", *(f"  {row}" for row in aligned(rows))]
    return "\n".join([*status["notes"], *counts, *out])
