"""Which rollout has the node. The record outlives a reboot, and runs out if its controller falls silent."""

import time
from typing import Optional

from ..common import Json, TuningError
from ..host.tree import Host
from . import store
from .changes import Changes

PATH = f"{store.STATE}/lease.json"
IS_TAKEN = "has this node"


def holder(host: Host) -> Optional[Json]:
    """By the node's clock alone."""
    lease = store.load(host, PATH, "owner", "expires")
    left = int(lease["expires"] - time.time()) if lease else 0
    return {**lease["owner"], "seconds_left": left} if lease and left > 0 else None


def describe(owner: Json) -> str:
    return (
        f"a rollout of {owner['user']} on {owner['controller']} (process {owner['pid']}) {IS_TAKEN}, for "
        f"{owner['seconds_left'] // 60 + 1} more minutes if it has ended"
    )


def take(changes: Changes, owner: Json, seconds: int, replaces: Optional[str] = None) -> None:
    """replaces is the id of a rollout that the caller knows to have ended."""
    other = holder(changes.host)
    if other and other["id"] not in (owner["id"], replaces):
        raise TuningError(describe(other))
    changes.write_file(PATH, store.encode({"owner": owner, "expires": int(time.time()) + seconds}))


def renew(changes: Changes, owner: Json, seconds: int) -> None:
    """Another rollout may have come and gone while this one's lease had run out."""
    lease = store.load(changes.host, PATH, "owner", "expires")
    if not lease or lease["owner"]["id"] != owner["id"]:
        raise TuningError("another rollout has taken this node over")
    take(changes, owner, seconds)


def release(changes: Changes) -> None:
    changes.remove_file(PATH)
