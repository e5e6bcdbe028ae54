"""The policy that a node has, the one before it, and what it ran when a change that is under way began."""

from typing import Optional

from ..common import Json
from ..host.tree import Host
from ..values import digests
from . import store
from .changes import Changes

PATH = f"{store.STATE}/history.json"
UNTUNED: Json = {"profile": "none"}


def digest(generation: Optional[Json]) -> str:
    """Of what it does to the node."""
    sections = {name: part for name, part in (generation or {}).get("sections", {}).items() if name != "scheduler"}
    return digests.of(sections)[:16]


def load(host: Host) -> Json:
    first = {"current": UNTUNED, "digest": digest(None), "previous": UNTUNED, "is_rolled_back": False, "change": None}
    return store.load(host, PATH, *first) or first


def save(changes: Changes, history: Json) -> None:
    if history != load(changes.host):
        changes.write_file(PATH, store.encode(history))


def overview(host: Host) -> Json:
    """way_back is where a rollback goes: it never takes two steps, however often it is run."""
    history = load(host)
    change, is_as_recorded = history["change"], history["digest"] == digest(store.running_generation(host))
    way_back = history["previous" if is_as_recorded and not (change or history["is_rolled_back"]) else "current"]
    return {
        "current": history["current"],
        "digest": history["digest"],
        "way_back": (change or {}).get("rolls_back_to") or way_back,
        "is_changing": change is not None,
    }


def settle(changes: Changes, variables: Json, is_rollback: bool = False) -> None:
    """Record the policy of what runs now. A new wording, or a new release's plan for the same one, is no step."""
    history, running = load(changes.host), digest(store.running_generation(changes.host))
    is_step = variables != history["current"] and running != history["digest"]
    save(
        changes,
        {
            **history,
            "current": variables,
            "digest": running,
            "previous": history["current"] if is_step else history["previous"],
            "is_rolled_back": is_rollback or (history["is_rolled_back"] and not is_step),
            "change": None,
        },
    )
