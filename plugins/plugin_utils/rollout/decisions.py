"""What one pass of a rollout does: which empty nodes it changes, and which it closes next. It touches nothing."""

import bisect
import math
import statistics
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from . import ledger
from .classes import NodeClass, Stop, by_class, reason_to_stop
from .jobs import IDLE, Jobs
from .ledger import Entry, Nodes
from .limits import Caps, Room, Rules
from .times import Calendar

# What changing a node is taken to last, until one has been timed.
_USUAL_WORK_S = 1800
# How long an empty node may be expected to wait, and the least time for which a reservation is worth making.
_SLACK_S = 120
_GOOD_PART = 0.25
# Half of the changes take longer than the usual one.
_SPARE_WORK = 1.25


class Scene(NamedTuple):
    """All that a pass goes by."""

    nodes: Nodes
    # The nodes of this run, in the inventory's order.
    own: Nodes
    rules: Rules
    caps: Caps
    calendar: Calendar
    jobs_of: Callable[[Entry], Jobs]
    now: float
    forks: int
    # From when a node's time-out counts at the earliest.
    waits_from: float = 0
    is_paused: bool = False
    # An operator's.
    stop: Stop | None = None
    # The run ends after this pass, so it changes no node, and closes none that is empty already.
    is_last: bool = False


@dataclass
class Decision:
    # Drained nodes to change, and nodes to change under their jobs.
    start: list[str] = field(default_factory=list)
    start_live: list[str] = field(default_factory=list)
    drain: list[str] = field(default_factory=list)
    # With the time from which each takes no job.
    reserve: dict[str, float] = field(default_factory=dict)
    defer: list[str] = field(default_factory=list)
    reopen: list[str] = field(default_factory=list)
    canaries: set[str] = field(default_factory=set)
    stop: Stop | None = None
    # Whether time alone, or the end of a job, could change it.
    is_provisional: bool = False

    @property
    def acts(self) -> bool:
        return bool(self.start or self.start_live or self.drain or self.reserve or self.defer or self.reopen)


def usual_work_s(own: Nodes) -> float:
    times = [node["work_s"] for node in own.values() if "work_s" in node]
    return statistics.median(times) if times else _USUAL_WORK_S


def may_reopen(node: Entry) -> bool:
    """A node that was closed when a rollout came to it may be half changed, or may have failed its checks."""
    is_waiting = node["state"] in (*ledger.WAITING, ledger.DEFERRED, ledger.BLOCKED, ledger.DOWN, ledger.QUEUED)
    return node["is_out"] and node.get("is_untouched", False) and is_waiting


class _Timetable:
    """When the nodes that are in hand should begin their change."""

    def __init__(self, work_s: float, at_once: Callable[[int], int]) -> None:
        """at_once is given how many of them will have passed."""
        self._work_s, self._at_once = work_s, at_once
        self._starts: list[float] = []

    def add(self, start: float) -> None:
        bisect.insort(self._starts, start)

    def has_room(self, start: float) -> bool:
        ended = bisect.bisect_right(self._starts, start - self._work_s)
        return bisect.bisect_left(self._starts, start + self._work_s) - ended < self._at_once(ended)


class _Pass:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._own = scene, scene.own
        self._classes = by_class(scene.own, scene.rules)
        self.decision = Decision(stop=scene.stop or reason_to_stop(scene.own, self._classes, scene.rules))
        self._in_state: dict[str, list[str]] = {
            state: [] for state in (*ledger.WAITING, *ledger.AT_WORK, ledger.QUEUED)
        }
        for host, node in scene.own.items():
            self._in_state.get(node["state"], []).append(host)
        self._at_work = [host for state in ledger.AT_WORK for host in self._in_state[state]]
        self._at_work_by_class = Counter(self._own[host]["hardware"] for host in self._at_work)
        self._room = Room(scene.caps, scene.nodes)

    def _class(self, host: str) -> NodeClass:
        return self._classes[self._own[host]["hardware"]]

    def _may_start_from(self, host: str, empty_at: float) -> float:
        at = max(empty_at, self._scene.now)
        return self._scene.calendar.next_start(at) if self._own[host]["needs_reboot"] else at

    def _has_a_fork(self, host: str) -> bool:
        is_within_class = self._at_work_by_class[self._own[host]["hardware"]] < self._class(host).at_once()
        return is_within_class and len(self._at_work) < self._scene.forks and not self._scene.is_last

    def _start(self, host: str, among: list[str]) -> None:
        among.append(host)
        self._at_work.append(host)
        self._at_work_by_class[self._own[host]["hardware"]] += 1
        self._mark_if_canary(host)

    def _mark_if_canary(self, host: str) -> None:
        if not self._class(host).is_proven:
            self.decision.canaries.add(host)

    def reopen(self) -> None:
        self.decision.reopen = [host for host, node in self._own.items() if may_reopen(node)]

    def start_the_empty(self) -> None:
        for host in sorted(self._in_state[ledger.DRAINED], key=lambda host: self._own[host]["since"]):
            start = self._may_start_from(host, 0)
            if start == math.inf:
                self.decision.defer.append(host)
            elif start > self._scene.now:
                self.decision.is_provisional = True
            elif self._has_a_fork(host):
                self._start(host, self.decision.start)

    def tend_the_waiting(self) -> None:
        scene, decision = self._scene, self.decision
        for host in self._in_state[ledger.DRAINING] + self._in_state[ledger.RESERVED]:
            node = self._own[host]
            timeout, is_reserved = node["drain_timeout"], node["state"] == ledger.RESERVED
            decision.is_provisional |= timeout is not None or is_reserved or not node["is_told"]
            if is_reserved and self._is_time_to_drain(host):
                decision.drain.append(host)
            elif not node["is_told"] and is_reserved:
                decision.reserve[host] = node["reserved_from"]
            elif not node["is_told"]:
                decision.drain.append(host)
            elif timeout is not None and scene.now >= max(node["out_since"], scene.waits_from) + timeout:
                decision.defer.append(host)

    def _is_time_to_drain(self, host: str) -> bool:
        """A reserved node's jobs may well end before their limits."""
        node, soon = self._own[host], self._scene.now + _SLACK_S
        is_ready = self._scene.jobs_of(node) == IDLE and self._may_start_from(host, 0) <= soon
        return is_ready or node["reserved_from"] <= self._scene.now

    def take_more(self) -> None:
        """Canaries first. No other node is taken while one is being changed, since it may be about to fail."""
        candidates = []
        is_canary_at_work = any(not self._class(host).is_proven for host in self._at_work)
        for host in self._in_state[ledger.QUEUED]:
            node, kind = self._own[host], self._class(host)
            if node["is_out"]:
                # An earlier run left it closed.
                self._close(host, None)
            elif not self._room.admits(host) or (is_canary_at_work and kind.is_proven):
                continue
            elif not (node["is_safe_under_jobs"] and (kind.is_proven or node.get("needs_no_canary"))):
                candidates.append(host)
            elif self._has_a_fork(host):
                self._room.take(host)
                self._start(host, self.decision.start_live)
        self._close_the_soonest([host for host in candidates if self._room.admits(host) and self._is_wanted(host)])

    def _is_wanted(self, host: str) -> bool:
        kind = self._class(host)
        return kind.is_proven or kind.missing_canaries > 0

    def _close(self, host: str, reserved_from: float | None) -> None:
        if reserved_from:
            self.decision.reserve[host] = reserved_from
        else:
            self.decision.drain.append(host)
        self._mark_if_canary(host)
        self._class(host).states[ledger.DRAINING] += 1

    def _timetables(self, work_s: float) -> dict[str, list[_Timetable]]:
        """For each class, its own and that of the forks."""
        scene, of_forks = self._scene, _Timetable(work_s, lambda _passed: self._scene.forks)
        tables = {name: [of_forks, _Timetable(work_s, kind.at_once)] for name, kind in self._classes.items()}
        begun = {*self.decision.start, *self.decision.start_live}
        waiting = [host for state in ledger.WAITING for host in self._in_state[state]]
        for host in {*self._at_work, *waiting, *self.decision.drain}:
            node = self._own[host]
            if node["state"] in ledger.AT_WORK:
                # One that is late still has its fork.
                start = max(node["since"], min(scene.now - work_s + 2 * _SLACK_S, scene.now))
            elif node["state"] == ledger.RESERVED:
                start = max(node["reserved_from"], scene.now)
            else:
                start = scene.now if host in begun else self._may_start_from(host, scene.jobs_of(node).last_end)
            for table in tables[node["hardware"]] if start < math.inf else ():
                table.add(start)
        return tables

    def _close_the_soonest(self, candidates: list[str]) -> None:
        """A node that would only wait once it is empty is not closed yet, but keeps its place from later ones."""
        if not candidates:
            return
        scene, work_s = self._scene, max(usual_work_s(self._own) * _SPARE_WORK, 1)
        tables, jobs = self._timetables(work_s), {host: scene.jobs_of(self._own[host]) for host in candidates}
        starts = {host: self._may_start_from(host, jobs[host].last_end) for host in candidates}
        held = Counter[str]()

        def urgency(host: str) -> tuple[bool, bool, bool, float, float]:
            is_proven, own = self._class(host).is_proven, jobs[host]
            is_retry = self._own[host].get("has_failed_before") and not is_proven
            # It only looks soonest: a new job will have started on it by the time it is closed.
            is_about_to_fill = own.first_end < scene.now + _SLACK_S and own.last_end > scene.now + work_s
            return is_proven, not is_retry, is_about_to_fill, starts[host], own.last_end

        for host in sorted(candidates, key=urgency):
            node, kind = self._own[host], self._class(host)
            is_wanted = kind.is_proven or kind.missing_canaries > held[node["hardware"]]
            has_a_window = self._may_start_from(host, 0) < math.inf
            if not (is_wanted and has_a_window and self._room.admits(host)):
                continue
            if jobs[host].last_end == math.inf:
                self._close(host, None)
            elif starts[host] == math.inf:
                # Its jobs outlast the last window, unless they end early.
                self.decision.is_provisional = True
                continue
            elif not self._book(host, jobs[host], starts[host], tables[node["hardware"]], work_s):
                self.decision.is_provisional = True
                held[node["hardware"]] += 1
            self._room.take(host)

    def _book(self, host: str, jobs: Jobs, start: float, tables: list[_Timetable], work_s: float) -> bool:
        """Left open, a node takes a new job when its first one ends. So it may wait, empty, as long as that is off.

        For a fork it waits only if that is a good part of its drain, as when one job has the whole node.
        """
        scene, may_reserve = self._scene, self._own[host]["may_reserve"]
        empty_at, patience = max(jobs.last_end, scene.now), max(jobs.first_end - scene.now, 0)
        # Short jobs fill the time until a reservation's window.
        latest = (start if may_reserve else empty_at) + max(patience, _SLACK_S)
        if patience < _GOOD_PART * (empty_at - scene.now):
            latest = min(latest, start + _SLACK_S)
        while start <= latest and not all(table.has_room(start) for table in tables):
            start = self._may_start_from(host, start + max(work_s / 4, _SLACK_S))
        is_soon = start <= scene.now + _SLACK_S
        if start > latest or (scene.is_last and is_soon):
            return False
        for table in tables:
            table.add(start)
        self._close(host, start if may_reserve and not is_soon else None)
        return True


def decide(scene: Scene) -> Decision:
    this = _Pass(scene)
    if this.decision.stop and this.decision.stop.reopens:
        this.reopen()
    elif not (this.decision.stop or scene.is_paused):
        this.start_the_empty()
        this.tend_the_waiting()
        this.take_more()
    return this.decision
