"""The gate's record on the node: what was measured before a change, and what ran then.

It outlives a playbook that is killed, so the next run still judges the change, and can still take it back.
"""

from typing import Optional

from ..areas.registry import NAMES
from ..common import PREFIX, Json, TuningError
from ..drivers.schedulers import drain
from ..host.tree import Host
from ..state import store
from ..state.changes import Changes
from . import lifecycle
from .apply import update_areas


def _running(host: Host) -> Json:
    return {"id": store.running_id(host), "sections": (store.running_generation(host) or {}).get("sections", {})}


def _load(host: Host) -> Optional[Json]:
    return store.load(host, store.GATE, "before", "previous")


def state(host: Host) -> Json:
    record = _load(host)
    is_under_way = record is not None and record["previous"] != _running(host)
    return {"is_open": record is not None, "is_under_way": is_under_way}


def open_record(changes: Changes, before: Optional[Json]) -> Json:
    """Without a new measurement, return the one that is on record."""
    if before:
        changes.write_file(store.GATE, store.encode({"before": before, "previous": _running(changes.host)}))
    return before or dict(_required(changes.host)["before"])


def _required(host: Host) -> Json:
    record = _load(host)
    if record is None:
        raise TuningError("the gate has no measurement from before the change")
    return record


def close_record(changes: Changes) -> None:
    changes.remove_file(store.GATE)


def take_back(changes: Changes, reason: str, may_reboot: bool) -> Json:
    """Undo a change to the running generation, or reject a trial. stays says why the change cannot go now."""
    host, previous = changes.host, _required(changes.host)["previous"]
    running = store.running_generation(host)
    if previous["id"] != store.running_id(host):
        lifecycle.reject(changes, store.booted_id(host), f"the gate found that {reason}", by_gate=True)
        obstacles = drain.busy_now(host) if may_reboot else [f"{PREFIX}reboot is false."]
        stays = f"It stays until the next boot. {' '.join(obstacles)}" if obstacles else None
        return {"needs_reboot": not obstacles, "stays": stays}
    is_repair = previous == _running(host)
    if running and not is_repair:
        update_areas(changes, {**running, **previous}, NAMES)
    close_record(changes)
    stays = "It stays, because it only restored settings that the node's policy already had." if is_repair else None
    return {"needs_reboot": False, "stays": stays}
