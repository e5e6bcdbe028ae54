"""For a site's own play, which takes a node through the steps itself as in release 0.1.0. It waits in its fork."""

import time

from . import ledger
from .classes import by_class
from .decisions import Decision, Scene, decide
from .limits import Room
from .waiting import WaitingNode

_PAUSE_S = 10


def _if_it_goes_on(scene: Scene, host: str, decision: Decision) -> Decision:
    if scene.is_paused or decide(scene).stop:
        return Decision()
    if not by_class(scene.own, scene.rules)[scene.own[host]["hardware"]].is_proven:
        decision.canaries.add(host)
    return decision


def to_drain(scene: Scene, host: str) -> Decision:
    node = scene.own[host]
    has_room = node["is_out"] or Room(scene.caps, scene.nodes).admits(host)
    is_due = node["state"] in (ledger.QUEUED, *ledger.WAITING) and has_room
    return _if_it_goes_on(scene, host, Decision(drain=[host])) if is_due else Decision()


def to_start(scene: Scene, host: str) -> Decision:
    if scene.own[host]["state"] != ledger.DRAINED:
        return Decision()
    return _if_it_goes_on(scene, host, Decision(start=[host]))


def wait(node: WaitingNode, timeout_s: float) -> None:
    deadline = time.monotonic() + timeout_s
    while node.entry["state"] == ledger.DRAINING:
        left = deadline - time.monotonic()
        time.sleep(max(min(left, _PAUSE_S), 1))
        node.take("wait" if left > 0 else "defer")
