"""A clock and a cluster for the collection's own supervisor to work on. It counts what really happens to its nodes."""

import contextlib
import math
import random
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from plugins.module_utils.common import Json
from plugins.module_utils.policy.variables import resolve
from plugins.plugin_utils.rollout import ledger
from plugins.plugin_utils.rollout.carry_over import Reading, carry_over
from plugins.plugin_utils.rollout.classes import Stop
from plugins.plugin_utils.rollout.decisions import Scene
from plugins.plugin_utils.rollout.forecast import Forecast, forecast
from plugins.plugin_utils.rollout.jobs import IDLE, Jobs
from plugins.plugin_utils.rollout.ledger import Entry, Ledger, Nodes
from plugins.plugin_utils.rollout.limits import agreed_rules
from plugins.plugin_utils.rollout.orders import Order
from plugins.plugin_utils.rollout.supervisor import Supervisor, World

from .model_node import SLOTS, WORKLOADS, ModelNode

# Starting ansible-playbook, and one module on as many nodes as there are forks.
_PLAYBOOK_S, _ROUND_S = 3, 5
# The standard error of one node's measurement with 3% drift and 5% noise.
_SHIFT_ERROR = 0.053


class ModelLedger(Ledger):
    """In memory, and by the model's clock."""

    def __init__(self, now: Callable[[], float]) -> None:
        super().__init__(Path())
        self._now, self._nodes, self._news = now, Nodes(), 0

    @contextlib.contextmanager
    def exclusive(self) -> Iterator[None]:
        yield

    def replace(self, nodes: Nodes) -> None:
        self._nodes, self._news = nodes, self._news + 1

    def append(self, news: Mapping[str, Entry]) -> None:
        for host, entry in news.items():
            self._nodes[host] = self._nodes[host].copy()
            ledger.update(self._nodes[host], entry, self._now())
        self._news += 1

    def stamp(self) -> object:
        return self._news

    def load(self) -> Nodes:
        return self._nodes


class ModelCluster(World):
    def __init__(
        self, count: int, seed: int, workload: str, variables: Json, forks: int, work_s: float, rack_size: int = 20
    ) -> None:
        self._dice, self.forks, self.work_s, self.clock = random.Random(seed), forks, work_s, 0.0
        self.values, self.book = resolve({"gate": True, **variables}).values, ModelLedger(self.now)
        self.nodes = {f"n{number}": ModelNode(WORKLOADS[workload], self._dice) for number in range(count)}
        self.racks = {host: f"rack{number // rack_size}" for number, host in enumerate(self.nodes)}
        self.given_order: Order | None = None
        # The nodes that are being changed, each with the time of its end.
        self.at_work: dict[str, float] = {}
        self.tuned: set[str] = set()
        self.started: list[tuple[float, str]] = []
        self._out, self._runs = Counter[str](), 0
        self._listed: dict[str, tuple[float, Jobs]] = {}
        self._forks_full: list[tuple[float, float]] = []
        self.most_out = self.most_out_in_a_rack = self.most_at_work = self.jobs_killed = 0
        self.longest_wait_s = self.longest_fork_wait_s = 0.0
        self.first_forecast: Forecast | None = None
        self.stop: Stop | None = None

    def read(self, host: str) -> Reading:
        node, values = self.nodes[host], self.values
        entry: Entry = {
            "state": ledger.COMPLIES if host in self.tuned else ledger.QUEUED,
            "detail": "",
            "is_out": node.is_out,
            "hardware": "one class",
            "change": "one change",
            "groups": [self.racks[host]],
            "cluster": "model",
            "scheduler_node": host,
            "cores": SLOTS,
            "cpus": SLOTS,
            "needs_reboot": True,
            "is_safe_under_jobs": False,
            "drain_timeout": None,
            "may_reserve": values["drain_method"] == "reservation",
            "tolerance": values["gate_tolerance"] if values["gate"] else None,
        }
        return Reading(entry, self._waits_as(node) if node.is_out else None)

    def supervisor(self, hosts: Collection[str] = ()) -> Supervisor:
        """As a run of rollout.yml makes it, after its first read."""
        rules, self._runs = agreed_rules({"all": self.values}), self._runs + 1
        readings = {host: self.read(host) for host in hosts or self.nodes}
        self.book.replace(carry_over(self.book.load(), readings, str(self._runs), rules.one_pass, self.clock)[0])
        return Supervisor(self.book, self, str(self._runs), self.nodes, rules, self.forks)

    def _waits_as(self, node: ModelNode) -> str:
        if node.takes_jobs_until > 0:
            return ledger.RESERVED
        return ledger.DRAINING if node.jobs(self.clock) else ledger.DRAINED

    def now(self) -> float:
        return self.clock

    def advance(self, to: float) -> None:
        while self.at_work and min(self.at_work.values()) <= to:
            host = min(self.at_work, key=self.at_work.__getitem__)
            self.clock = self.at_work.pop(host)
            self.finish(host)
        self.clock = to

    def wait(self, seconds: float, is_over: Callable[[], bool]) -> None:
        if not is_over():
            self.advance(min([self.clock + seconds, *self.at_work.values()]))

    def close(self, host: str, from_time: float) -> None:
        if not self.nodes[host].is_out:
            self._out[self.racks[host]] += 1
            self.most_out = max(self.most_out, self._out.total())
            self.most_out_in_a_rack = max(self.most_out_in_a_rack, self._out[self.racks[host]])
        self.nodes[host].close(self.clock, from_time)

    def open(self, host: str) -> None:
        self._out[self.racks[host]] -= self.nodes[host].is_out
        self.nodes[host].open(self.clock)
        self._listed.pop(host, None)

    def visit(self, steps: dict[str, str]) -> None:
        self.advance(self.clock + _PLAYBOOK_S + _ROUND_S * math.ceil(len(steps) / self.forks))
        for host, step in steps.items():
            entry = self.book.load()[host]
            if step == "drain":
                self.close(host, entry["reserved_from"] if entry["state"] == ledger.RESERVED else 0)
            if step in ("reopen", "defer"):
                self.open(host)
                self.book.append(
                    {host: {"state": ledger.QUEUED if step == "reopen" else ledger.DEFERRED, "is_out": False}}
                )
            elif step != "jobs" and (self._waits_as(self.nodes[host]) != entry["state"] or not entry["is_told"]):
                self.book.append({host: {"state": self._waits_as(self.nodes[host]), "is_told": True}})

    def change(self, hosts: list[str]) -> None:
        """It reboots each node without a second look, so any mistake of the supervisor's kills jobs."""
        for host in hosts:
            node = self.nodes[host]
            self.book.append({host: {"is_untouched": False}})
            self.jobs_killed += len(node.jobs(self.clock))
            waited = (min(until, self.clock) - max(since, node.empty_since) for since, until in self._forks_full[-200:])
            self.longest_fork_wait_s = max(self.longest_fork_wait_s, sum(each for each in waited if each > 0))
            self.longest_wait_s = max(self.longest_wait_s, self.clock - node.empty_since)
            self.at_work[host] = self.clock + self.work_s * self._dice.uniform(0.8, 1.2)
            self.started.append((self.clock, host))
        self.most_at_work = max(self.most_at_work, len(self.at_work))
        if len(self.at_work) >= self.forks:
            self._forks_full.append((self.clock, min(self.at_work.values())))

    def finish(self, host: str) -> None:
        shifts = {metric: [self._dice.gauss(0, _SHIFT_ERROR), _SHIFT_ERROR] for metric in ("bandwidth", "compute")}
        self.book.append({host: {"shifts": shifts}})
        self.tuned.add(host)
        self.open(host)
        self.book.append({host: {"state": ledger.DONE, "is_out": False, "has_passed": True}})

    def changing(self) -> Collection[str]:
        return self.at_work

    def jobs_of(self, node: Entry) -> Jobs:
        host = node["scheduler_node"] or ""
        if self._listed.get(host, (0, IDLE))[0] <= self.clock:
            jobs = self.nodes[host].jobs(self.clock)
            limits = [job.limit for job in jobs]
            listed = Jobs(min(limits), max(limits), sum(limits) - len(limits) * self.clock) if jobs else IDLE
            self._listed[host] = (jobs[0].ends if jobs else math.inf, listed)
        return self._listed[host][1]

    def order(self) -> Order | None:
        return self.given_order

    def is_at_work(self, run: str) -> bool:
        return False

    def record(self, scene: Scene, stop: Stop | None, is_final: bool) -> None:
        self.first_forecast, self.stop = self.first_forecast or forecast(scene), stop
