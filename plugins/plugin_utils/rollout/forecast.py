"""How long the rest of a rollout will take, and what it will cost, if jobs run to their limits and no node fails."""

import math
import statistics
from collections import Counter
from typing import NamedTuple

from . import ledger
from .classes import NodeClass, by_class
from .decisions import Scene, usual_work_s
from .jobs import IDLE
from .ledger import Entry
from .limits import Cap


class Forecast(NamedTuple):
    # Infinite if the windows do not suffice.
    seconds: float
    core_hours: float
    work_s: float
    # The busy nodes whose jobs have no known end. They are taken to drain as the others do.
    untold: int


class _Cost(NamedTuple):
    drain_s: float
    work_s: float
    core_s: float


def _cost(scene: Scene, node: Entry, work_s: float, usual_drain_s: float) -> _Cost:
    if node["state"] in ledger.AT_WORK:
        left = max(node["since"] + work_s - scene.now, 0)
        return _Cost(0, left, 0 if node.get("is_live") else left * node["cores"])
    jobs = IDLE if node["state"] == ledger.DRAINED else scene.jobs_of(node)
    if jobs.last_end == math.inf:
        # Cores that fall free one after another are idle for half of the time.
        return _Cost(usual_drain_s, work_s, (usual_drain_s / 2 + work_s) * node["cores"])
    drain_s = max(jobs.last_end - scene.now, 0)
    return _Cost(drain_s, work_s, (max(drain_s - jobs.cpu_s / node["cpus"], 0) + work_s) * node["cores"])


def _canaries_s(kind: NodeClass, costs: list[_Cost], work_s: float) -> float:
    if kind.is_proven:
        return 0
    return min(cost.drain_s for cost in costs) + min(max(kind.least_canaries - kind.passed, 1), len(costs)) * work_s


def _forks_s(scene: Scene, kind: NodeClass, count: int, work_s: float) -> float:
    """With the slow start."""
    passed, rounds = kind.passed, 0
    while count > 0:
        is_canary = passed < kind.least_canaries
        at_once = 1 if is_canary else min((kind.growth - 1) * passed + 1, scene.forks, scene.caps.most_out)
        passed, count, rounds = passed + at_once, count - at_once, rounds + 1
    return rounds * work_s


def _usual_drain_s(scene: Scene, left: list[Entry]) -> float:
    ends = [scene.jobs_of(node).last_end for node in left if node["state"] == ledger.QUEUED]
    told = [end - scene.now for end in ends if scene.now < end < math.inf]
    timed = [node["drain_s"] for node in scene.own.values() if node.get("drain_s")]
    return statistics.fmean(told or timed or [0])


def forecast(scene: Scene) -> Forecast | None:
    """None if nothing is left to do."""
    states = (ledger.QUEUED, *ledger.WAITING, *ledger.AT_WORK)
    left = {host: node for host, node in scene.own.items() if node["state"] in states}
    if not left:
        return None
    work_s, usual_drain_s = usual_work_s(scene.own), _usual_drain_s(scene, list(left.values()))
    costs = {host: _cost(scene, node, work_s, usual_drain_s) for host, node in left.items()}
    untold = sum(scene.jobs_of(node).last_end == math.inf for node in left.values())
    canaries_s, forks_s = 0.0, sum(cost.work_s for cost in costs.values()) / scene.forks
    hosts_by_class: dict[str, list[str]] = {}
    for host, node in left.items():
        hosts_by_class.setdefault(node["hardware"], []).append(host)
    classes = by_class(scene.own, scene.rules)
    after_canaries = dict(costs)
    for name, hosts in hosts_by_class.items():
        kind = classes[name]
        canaries_s = max(canaries_s, _canaries_s(kind, [costs[host] for host in hosts], work_s))
        forks_s = max(forks_s, _forks_s(scene, kind, len(hosts), work_s))
        hosts.sort(key=lambda host: costs[host].drain_s)
        canaries = 0 if kind.is_proven else max(kind.least_canaries - kind.passed, 1)
        for host in hosts[:canaries]:
            del after_canaries[host]
        for host in hosts[canaries:]:
            if left[host]["is_safe_under_jobs"] and not left[host]["is_out"]:
                costs[host] = after_canaries[host] = _Cost(0, work_s, 0)
    by_cap = Counter[Cap]()
    for host, cost in after_canaries.items():
        for cap in scene.caps.of[host]:
            by_cap[cap] += round(cost.drain_s + cost.work_s)
    longest_s = max((cost.drain_s + cost.work_s for cost in after_canaries.values()), default=0)
    ends = scene.now + canaries_s + max([longest_s, *(seconds / cap.most for cap, seconds in by_cap.items())])
    if any(node["needs_reboot"] for node in left.values()):
        ends = max(
            scene.calendar.next_start(ends - work_s), scene.calendar.after_open_seconds(scene.now, forks_s) - work_s
        )
        ends += work_s
    seconds = max(ends - scene.now, forks_s)
    return Forecast(seconds, sum(cost.core_s for cost in costs.values()) / 3600, work_s, untold)
