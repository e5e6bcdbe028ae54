"""The real nodes, clock and operator of a run."""

import contextlib
import math
import time
from collections.abc import Callable, Collection
from pathlib import Path

from ...module_utils.common import Json, TuningError
from . import history, identity, progress
from .classes import Stop
from .decisions import Scene
from .directory import Directory
from .forecast import forecast
from .jobs import Jobs, Queues
from .ledger import Entry
from .orders import PAUSE, Order
from .playbooks import Playbook
from .supervisor import World
from .turn import RunSettings

_TICK_S, _PAGE_EVERY_S = 0.25, 600


class Site(World):
    def __init__(
        self,
        run: RunSettings,
        rollout: str,
        began: float,
        forks: int,
        variables_of: Callable[[str], Json],
        show: Callable[[str], None],
        write_page: Callable[[], None],
    ) -> None:
        self._run, self._rollout, self._began, self._forks = run, rollout, began, forks
        self._variables_of, self._show, self._write_page = variables_of, show, write_page
        self._directory, self._queues = Directory(run["report_dir"]), Queues(Path(run["jobs_dir"]))
        self._changes: list[Playbook] = []
        self._visit: Playbook | None = None
        self._order: Order | None = None
        self._recorded: object = None
        self._page_written = time.time()

    def now(self) -> float:
        return time.time()

    def _start(self, name: str, variables: dict[str, Json], forks: int) -> Playbook:
        with_run = {host: {**each, "_node_tuning_run": self._run} for host, each in variables.items()}
        return Playbook(name, with_run, forks, is_quiet=name != "change")

    def _tick(self) -> bool:
        """Returns whether a change has ended."""
        if identity.is_orphan():
            raise TuningError("the rollout has been killed")
        time.sleep(_TICK_S)
        self._directory.runs.show_life()
        running = [playbook for playbook in self._changes if playbook.poll() is None]
        has_ended, self._changes = len(running) < len(self._changes), running
        return has_ended

    def wait(self, seconds: float, is_over: Callable[[], bool]) -> None:
        deadline = time.monotonic() + seconds
        while not (self._tick() or is_over() or time.monotonic() >= deadline):
            pass

    def visit(self, steps: dict[str, str]) -> None:
        # The changes hold their forks for minutes, and mostly idle.
        variables = {host: {**self._variables_of(host), "_node_tuning_visit": step} for host, step in steps.items()}
        visit = self._visit = self._start("visit", variables, self._forks)
        while (code := visit.poll()) is None:
            self._tick()
        self._visit = None
        self._queues.forget()
        if code:
            raise TuningError(
                f"ansible-playbook ended with status {code} while it visited the nodes: {visit.last_words}"
            )

    def change(self, hosts: list[str]) -> None:
        self.work_on("change", {host: self._variables_of(host) for host in hosts})

    def work_on(self, playbook: str, variables: dict[str, Json]) -> None:
        """Start it for these hosts, and return at once. They are among the changing until it has ended."""
        self._changes.append(self._start(playbook, variables, len(variables)))

    def changing(self) -> Collection[str]:
        return {host for playbook in self._changes for host in playbook.hosts}

    def end_playbooks(self) -> None:
        for playbook in filter(None, [self._visit, *self._changes]):
            playbook.end()

    def jobs_of(self, node: Entry) -> Jobs:
        return self._queues.of(node)

    def order(self) -> Order | None:
        order = self._directory.orders.binding(self._rollout, self._began)
        if order and order != self._order:
            self._directory.orders.keep(order)
            self._show(progress.stamped(f"{'Paused' if order.kind == PAUSE else 'Stopping'}: {order}"))
        elif self._order and not order:
            self._show(progress.stamped("Resumed."))
        self._order = order
        return order

    def is_at_work(self, run: str) -> bool:
        return any(each.owner["id"] == run for each in self._directory.runs.alive())

    def record(self, scene: Scene, stop: Stop | None, is_final: bool) -> None:
        counts = history.counts(scene.nodes)
        if (counts, stop, scene.is_paused) == self._recorded and not is_final:
            return
        ahead, is_alone = forecast(scene), len(self._directory.runs.alive()) <= 1
        ends_at = scene.now + ahead.seconds if ahead and ahead.seconds < math.inf else None
        stopped = stop.reason if stop and stop != scene.stop else None
        with self._directory.book.exclusive():
            self._directory.history.add(self._rollout, [round(scene.now), *counts], ends_at, stopped, is_new=is_alone)
        self._recorded = counts, stop, scene.is_paused
        if not is_final and scene.now - self._page_written >= _PAGE_EVERY_S:
            self._page_written = scene.now
            with contextlib.suppress(TuningError):
                self._write_page()
