"""The loop of a rollout: look at the waiting nodes, decide, write that down, and only then act on it."""

import abc
import math
from collections.abc import Callable, Collection

from . import ledger
from .classes import Stop
from .decisions import Decision, Scene, decide
from .jobs import IDLE, UNTOLD, Jobs
from .ledger import Entry, Ledger, Nodes
from .limits import Caps, Room, Rules
from .orders import PAUSE, STOP, Order
from .times import Calendar, moment

_SHORTEST_PAUSE_S, _RETRY_PAUSE_S, _LONGEST_PAUSE_S = 10, 60, 120
# Well within a waiting node's lease.
LONGEST_UNSEEN_S = 300
_FRESH_JOBS_S, _FRESH_BUSINESS_S = 30, 600
STOPPED = "the rollout has stopped"


class World(abc.ABC):
    """The clock, the nodes and the operator."""

    @abc.abstractmethod
    def now(self) -> float: ...

    @abc.abstractmethod
    def wait(self, seconds: float, is_over: Callable[[], bool]) -> None:
        """It also ends when a change does."""

    @abc.abstractmethod
    def visit(self, steps: dict[str, str]) -> None:
        """Take one short step on each of these nodes. Each puts what it finds in the ledger."""

    @abc.abstractmethod
    def change(self, hosts: list[str]) -> None:
        """Begin to change these nodes, and return at once."""

    @abc.abstractmethod
    def changing(self) -> Collection[str]:
        """The nodes of every call of change that has not ended."""

    @abc.abstractmethod
    def jobs_of(self, node: Entry) -> Jobs: ...

    @abc.abstractmethod
    def order(self) -> Order | None: ...

    @abc.abstractmethod
    def is_at_work(self, run: str) -> bool:
        """Whether another run is still alive."""

    @abc.abstractmethod
    def record(self, scene: Scene, stop: Stop | None, is_final: bool) -> None:
        """For those who watch."""


def intentions(scene: Scene, decision: Decision) -> Nodes:
    """What goes into the ledger before anything is done about a decision."""
    news: Nodes = {}
    for host in decision.start + decision.start_live:
        is_live = scene.own[host]["state"] == ledger.QUEUED
        news[host] = {"state": ledger.TUNING, "detail": "", "is_live": is_live, "is_slower": False}
        news[host]["is_canary"] = host in decision.canaries
    for host in (*decision.drain, *decision.reserve):
        node, jobs = scene.own[host], scene.jobs_of(scene.own[host])
        detail = "" if jobs == IDLE or jobs.last_end == UNTOLD.last_end else f"its jobs end by {moment(jobs.last_end)}"
        news[host] = {"state": ledger.DRAINING, "detail": detail, "is_out": True, "is_told": False}
        news[host]["was_closed"] = node["is_out"]
        if host in decision.reserve:
            at = decision.reserve[host]
            news[host] |= {"state": ledger.RESERVED, "detail": f"from {moment(at)}", "reserved_from": at}
        if node["state"] == ledger.QUEUED:
            news[host]["is_canary"] = host in decision.canaries
        if not node["is_out"]:
            news[host]["is_untouched"] = True
    return news


class Supervisor:
    def __init__(
        self, book: Ledger, world: World, run: str, inventory: Collection[str], rules: Rules, forks: int
    ) -> None:
        """Its nodes are those that the ledger gives to run. Any that has left the inventory no longer counts."""
        self._book, self._world, self._run, self._inventory = book, world, run, set(inventory)
        self._rules, self._forks, self._calendar = rules, forks, Calendar(rules.reboot_windows)
        self._began = self._last_news = world.now()
        self._caps: Caps | None = None
        self._seen: dict[str, float] = {}
        self._reopened: set[str] = set()
        self._jobs_read, self._readers = -math.inf, 0
        self._stamp: object = None
        self._decision, self._scene = Decision(is_provisional=True), self._load()

    def run(self) -> None:
        if self._rules.one_pass:
            self._one_pass()
        else:
            while self._pass():
                pause = (self._world.now() - self._last_news) / 4
                self._world.wait(min(max(pause, _SHORTEST_PAUSE_S), _LONGEST_PAUSE_S), self._has_news)
        self._finish()

    def _one_pass(self) -> None:
        """The nodes have only just been read. One that is empty when it is closed is changed in the same pass."""
        decisions = [self._decide_and_act()]
        if decisions[0].drain:
            decisions.append(self._decide_and_act())
        if any(each.start or each.start_live for each in decisions):
            while self._world.changing():
                self._world.wait(_LONGEST_PAUSE_S, lambda: False)
            self._read_jobs()
            self._decide_and_act(is_last=True)

    def _pass(self) -> bool:
        """Returns whether there is anything left to wait for."""
        self._look()
        if self._has_news() or self._decision.is_provisional or self._has_abandoned_nodes():
            self._decide_and_act()
        own, decision = self._scene.own, self._decision
        if decision.acts or self._world.changing() or self._has_news():
            return True
        if decision.stop:
            return False
        if decision.is_provisional or any(node["state"] in ledger.WAITING for node in own.values()):
            return True
        others = {
            node.get("run", "")
            for host, node in self._scene.nodes.items()
            if host not in own and node["state"] in (*ledger.WAITING, *ledger.AT_WORK)
        }
        has_work = any(node["state"] == ledger.QUEUED for node in own.values())
        return has_work and (self._scene.is_paused or any(map(self._world.is_at_work, others)))

    def _current_stamp(self) -> object:
        return self._book.stamp(), self._world.order()

    def _has_news(self) -> bool:
        return self._current_stamp() != self._stamp

    def _load(self, is_last: bool = False) -> Scene:
        nodes = {host: node for host, node in self._book.load().items() if host in self._inventory}
        own = {host: node for host, node in nodes.items() if node.get("run") == self._run}
        if not self._caps or self._caps.of.keys() != nodes.keys():
            self._caps = Caps(nodes, own, self._rules)
        order = self._world.order()
        return Scene(
            nodes=nodes,
            own=own,
            rules=self._rules,
            caps=self._caps,
            calendar=self._calendar,
            jobs_of=self._world.jobs_of,
            now=self._world.now(),
            forks=self._forks,
            # From cron, no single run waits at all.
            waits_from=0 if self._rules.one_pass else self._began,
            is_paused=order is not None and order.kind == PAUSE,
            stop=Stop(str(order)) if order and order.kind == STOP else None,
            is_last=is_last,
        )

    def _read_jobs(self) -> None:
        """From one node of each cluster, in turn. Under another scheduler, from those that were seen longest ago."""
        now, by_cluster = self._world.now(), dict[str | None, list[str]]()
        for host, node in self._scene.own.items():
            if node["state"] == ledger.QUEUED or (node["state"] in ledger.WAITING and node["cluster"]):
                by_cluster.setdefault(node["cluster"], []).append(host)
        untold = sorted(by_cluster.pop(None, []), key=lambda host: self._seen.get(host, 0))[: self._forks]
        untold = [host for host in untold if now - self._seen.get(host, self._began) >= _FRESH_BUSINESS_S]
        self._seen.update(dict.fromkeys(untold, now))
        self._jobs_read, self._readers = now, self._readers + 1
        readers = untold + [hosts[self._readers % len(hosts)] for hosts in by_cluster.values()]
        if readers:
            self._world.visit(dict.fromkeys(readers, "jobs"))

    def _look(self) -> None:
        if self._decision.stop:
            return
        if self._has_news():
            self._scene = self._load()
        now, own = self._world.now(), self._scene.own
        waiting = {host: node for host, node in own.items() if node["state"] in ledger.WAITING and node["is_told"]}
        may_close = self._has_news() or self._decision.is_provisional
        if (waiting or may_close) and now - self._jobs_read >= _FRESH_JOBS_S:
            self._read_jobs()
        due = [host for host, node in waiting.items() if now - self._seen.get(host, -math.inf) >= self._patience(node)]
        self._seen.update(dict.fromkeys(due, now))
        if due:
            self._world.visit(dict.fromkeys(due, "wait"))

    def _patience(self, node: Entry) -> float:
        """A node is not asked in every pass while Slurm lists a job on it."""
        if node.get("silent_since") or node.get("stalled_since"):
            return _RETRY_PAUSE_S
        may_be_empty = node["state"] == ledger.DRAINING and (not node["cluster"] or self._world.jobs_of(node) == IDLE)
        return _SHORTEST_PAUSE_S if may_be_empty else LONGEST_UNSEEN_S

    def _has_abandoned_nodes(self) -> bool:
        changing = self._world.changing()
        return any(node["state"] in ledger.AT_WORK and host not in changing for host, node in self._scene.own.items())

    def _decide_and_act(self, is_last: bool = False) -> Decision:
        # Asked first, since a change that has ended has written all its news.
        changing = set(self._world.changing())
        with self._book.exclusive():
            self._fail_the_abandoned(changing)
            stamp, scene = self._current_stamp(), self._load(is_last)
            decision = decide(scene)
            self._leave_out_repeats(scene, decision)
            news = intentions(scene, decision)
            if news:
                self._book.append(news)
        self._last_news = scene.now if stamp != self._stamp else self._last_news
        self._stamp, self._scene, self._decision = stamp, scene, decision
        self._reopened = self._reopened.union(decision.reopen).difference(decision.drain, decision.reserve)
        self._seen.update(dict.fromkeys([*decision.drain, *decision.reserve], scene.now))
        if decision.start or decision.start_live:
            self._world.change(decision.start + decision.start_live)
        steps = {"drain": [*decision.drain, *decision.reserve], "defer": decision.defer, "reopen": decision.reopen}
        if any(steps.values()):
            self._world.visit({host: step for step, hosts in steps.items() for host in hosts})
        self._world.record(scene, decision.stop, is_final=False)
        return decision

    def _leave_out_repeats(self, scene: Scene, decision: Decision) -> None:
        """A node is reopened once. One whose closing got no answer is tried again after a pause."""
        unanswered = {
            host
            for host in (*decision.drain, *decision.reserve)
            if scene.own[host].get("silent_since") and scene.now - self._seen.get(host, 0) < _RETRY_PAUSE_S
        }
        decision.drain = [host for host in decision.drain if host not in unanswered]
        decision.reserve = {host: at for host, at in decision.reserve.items() if host not in unanswered}
        decision.reopen = [host for host in decision.reopen if host not in self._reopened]

    def _fail_the_abandoned(self, changing: set[str]) -> None:
        detail = "the ansible-playbook that was changing it has ended; run the rollout again"
        news: Nodes = {
            host: {"state": ledger.FAILED, "detail": detail, "is_slower": False}
            for host, node in self._book.load().items()
            if node["state"] in ledger.AT_WORK and node.get("run") == self._run and host not in changing
        }
        if news:
            self._book.append(news)

    def _finish(self) -> None:
        """Say of each node that is left why."""
        with self._book.exclusive():
            self._fail_the_abandoned(set())
            scene = self._load()
            stop, room = decide(scene).stop, Room(scene.caps, scene.nodes)
            news: Nodes = {}
            for host, node in scene.own.items():
                cap = None if self._rules.one_pass else room.in_the_way(host)
                has_no_window = node.get("needs_reboot") and self._calendar.next_start(scene.now) == math.inf
                reason = (stop and STOPPED) or (has_no_window and "no window is left") or (cap and f"{cap} was reached")
                if reason and node["state"] == ledger.QUEUED:
                    news[host] = {"detail": reason}
            self._book.append(news)
        self._world.record(scene, stop, is_final=True)
