"""The order of a rollout: a canary of each hardware class, then growing waves. And who may start now."""

from . import ledger
from .ledger import Nodes
from .limits import Limits

STOPPED = "the rollout has stopped"


def plan_waves(nodes: Nodes, forks: int) -> list[list[str]]:
    """As it would go if every node passed. Those that an earlier run left drained go first, to free their places.

    With more nodes than forks, one could wait for hours between the check that it is idle and its reboot.
    """
    limits = Limits(nodes)
    widest = min(limits.most_out, forks)
    waiting = sorted(
        (host for host in nodes if nodes[host]["state"] == ledger.QUEUED), key=lambda h: not nodes[h]["is_out"]
    )
    untried, out = {nodes[host]["hardware"] for host in waiting}, limits.out_now()
    waves: list[list[str]] = []
    size = 1

    def fill(candidates: list[str], most: int, is_canaries: bool) -> list[str]:
        wave, classes, taken = [], set(untried), out.copy()
        for host in candidates:
            if (nodes[host]["hardware"] in classes) == is_canaries and not limits.in_the_way(host, taken):
                wave.append(host)
                classes.discard(nodes[host]["hardware"])
                taken += limits.tally([] if nodes[host]["is_out"] else [host])
                if len(wave) == most:
                    break
        return wave

    while waiting:
        wave = fill(waiting, widest, is_canaries=True)
        if not wave:
            size = min(size * limits.growth, widest)
            wave = fill(waiting, size, is_canaries=False)
        if not wave:
            break
        waves.append(wave)
        untried -= {nodes[host]["hardware"] for host in wave}
        out -= limits.tally(host for host in wave if nodes[host]["is_out"])
        chosen = set(wave)
        waiting = [host for host in waiting if host not in chosen]
    return waves


def admission(nodes: Nodes, host: str) -> tuple[str | None, bool]:
    """Why the node cannot start now, if so; and whether it would be its class's canary."""
    limits, hardware = Limits(nodes), nodes[host]["hardware"]
    states = {node["state"] for node in nodes.values() if node["hardware"] == hardware}
    is_canary = ledger.DONE not in states
    if limits.reason_to_stop():
        return STOPPED, is_canary
    if is_canary and states.intersection(ledger.IN_HAND):
        return "no node of its hardware class had passed yet", is_canary
    return limits.in_the_way(host, limits.out_now()), is_canary
