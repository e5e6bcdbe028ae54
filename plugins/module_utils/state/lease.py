"""Which rollout has the node. The record outlives a reboot, and runs out if its controller falls silent."""

import time
from typing import Optional

from ..common import TuningError
from ..host.tree import Host
from .changes import Changes
from .files import LEASE, Owner

IS_TAKEN = "has this node"


class Holder(Owner):
    seconds_left: int


def holder(host: Host) -> Optional[Holder]:
    """By the node's clock alone."""
    lease = LEASE.peek(host)
    left = int(lease["expires"] - time.time()) if lease else 0
    return {**lease["owner"], "seconds_left": left} if lease and left > 0 else None


def describe(owner: Holder) -> str:
    return (
        f"a rollout of {owner['user']} on {owner['controller']} (process {owner['pid']}) {IS_TAKEN}, for "
        f"{owner['seconds_left'] // 60 + 1} more minutes if it has ended"
    )


def take(changes: Changes, owner: Owner, seconds: int, replaces: Optional[str] = None) -> None:
    """replaces is the id of a rollout that the caller knows to have ended."""
    other = holder(changes.host)
    if other and other["id"] not in (owner["id"], replaces):
        raise TuningError(describe(other))
    LEASE.save(changes, {"owner": owner, "expires": int(time.time()) + seconds})


def renew(changes: Changes, owner: Owner, seconds: int) -> None:
    """Another rollout may have come and gone while this one's lease had run out."""
    lease = LEASE.load(changes.host)
    if not lease or lease["owner"]["id"] != owner["id"]:
        raise TuningError("another rollout has taken this node over")
    take(changes, owner, seconds)


def release(changes: Changes) -> None:
    LEASE.save(changes, None)
