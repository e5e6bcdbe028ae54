"""The gate's record on the node: what was measured before a change, and what ran then.

It outlives a playbook that is killed, so the next run still judges the change, and can still take it back.
"""

from typing import Optional

from ..areas.registry import NAMES
from ..common import PREFIX, Json, Record, TuningError
from ..drivers.schedulers import drain
from ..host.tree import Host
from ..state import history, store, trial
from ..state.changes import Changes
from ..state.generation import NO_GENERATION
from . import lifecycle
from .apply import update_areas


class GateState(Record):
    is_open: bool
    is_under_way: bool
    # The running generation has passed its trial, and only its promotion was cut short.
    has_passed: bool


class TakenBack(Record):
    needs_reboot: bool
    # Why the change cannot go now.
    stays: Optional[str]


def _running(host: Host) -> history.Running:
    return {"id": store.running_id(host), "sections": (store.running_generation(host) or NO_GENERATION)["sections"]}


def state(host: Host) -> GateState:
    record, own_trial = history.peek(host).get("gate"), trial.of_generation(host, store.booted_id(host))
    return {
        "is_open": record is not None,
        "is_under_way": record is not None and record["previous"] != _running(host),
        "has_passed": own_trial is not None and own_trial["stage"] == trial.PASSED,
    }


def open_record(changes: Changes, before: Optional[Json]) -> Json:
    """Without a new measurement, return the one that is on record."""
    if before:
        _save(changes, {"before": before, "previous": _running(changes.host)})
    return before or _required(changes.host)["before"]


def close_record(changes: Changes) -> None:
    _save(changes, None)


def _save(changes: Changes, record: Optional[history.Gate]) -> None:
    history.save(changes, {**history.load(changes.host), "gate": record})


def _required(host: Host) -> history.Gate:
    record = history.load(host).get("gate")
    if record is None:
        raise TuningError("the gate has no measurement from before the change")
    return record


def take_back(changes: Changes, reason: str, may_reboot: bool) -> TakenBack:
    """Undo a change to the running generation, or reject a trial."""
    host, previous = changes.host, _required(changes.host)["previous"]
    if previous["id"] != store.running_id(host):
        lifecycle.reject(changes, store.booted_id(host), f"the gate found that {reason}", by_gate=True)
        if lifecycle.default_id(host) == store.booted_id(host):
            return {"needs_reboot": False, "stays": "It stays, since it is the default already; run rollback.yml."}
        obstacles = drain.busy_now(host) if may_reboot else [f"{PREFIX}reboot is false."]
        stays = f"It stays until the next boot. {' '.join(obstacles)}" if obstacles else None
        return {"needs_reboot": not obstacles, "stays": stays}
    running, is_repair = store.running_generation(host), previous == _running(host)
    if running and not is_repair:
        update_areas(changes, {**running, "sections": previous["sections"]}, NAMES)
    close_record(changes)
    stays = "It stays, because it only restored settings that the node's policy already had." if is_repair else None
    return {"needs_reboot": False, "stays": stays}
