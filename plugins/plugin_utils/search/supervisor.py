"""The loop of a search: drain nodes, give each empty one its next run, and give them all back."""

import functools
import math
import time
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from ...module_utils.common import PREFIX, Json
from ..rollout import hand_over, identity, ledger, progress
from ..rollout.ledger import Entry, Ledger
from ..rollout.orders import PAUSE, STOP
from ..rollout.site import Site
from ..rollout.supervisor import LONGEST_UNSEEN_S
from ..rollout.times import Calendar, moment
from . import journal, space, strategy
from .budget import Budget
from .journal import Attempt, Contents, Journal
from .loans import Loans, closing
from .records import LEAST_RUNS, MEASURED, REFUSED, Order, Problem

_PAUSE_S = 10
_MOST_FAILURES_IN_A_ROW = 5
_SET_ASIDE = (ledger.DOWN, ledger.BLOCKED, ledger.SILENT, ledger.DEFERRED, ledger.LOCKED)


class Assignment(NamedTuple):
    """What a run of search.yml is to do."""

    # None if it only gives nodes back.
    problem: Problem | None
    budget: Budget
    # The nodes that may take part, the soonest free first, and those that a killed search has left drained.
    hosts: list[str]
    held: list[str]
    calendar: Calendar


class Ending(NamedTuple):
    # Why the search is not complete, and whether that is a fault.
    stopped: str | None
    has_failed: bool
    # For each node that is not back in service, why.
    faults: dict[str, str]


class Supervisor:
    def __init__(
        self,
        assignment: Assignment,
        site: Site,
        loans: Loans,
        book: Ledger,
        record: Journal,
        variables_of: Callable[[str], Json],
        show: Callable[[str], None],
    ) -> None:
        self._assignment, self._site, self._loans, self._book, self._journal = assignment, site, loans, book, record
        self._variables_of, self._show = variables_of, show
        self._in_hand: list[str] = []
        self._trying: dict[str, float] = {}
        self._returning: set[str] = set()
        self._seen: dict[str, float] = {}
        self._failures = Counter[str]()
        # Nodes that get no further run, each with the reason.
        self._dropped = {host: "it takes no part" for host in assignment.held if host not in assignment.hosts}
        self._faults: dict[str, str] = {}
        self._stopped: str | None = None
        self._has_failed = self._awaits_window = False
        self._is_over = assignment.problem is None or record.load()["is_over"]

    def run(self) -> Ending:
        self._in_hand = self._loans.take(self._assignment.held, len(self._assignment.held))[0]
        while True:
            stamp = self._stamp()
            if not self._pass():
                return Ending(self._stopped, self._has_failed, self._faults)
            self._site.wait(_PAUSE_S, functools.partial(self._has_news, stamp))

    def _stamp(self) -> object:
        return self._book.path.exists() and self._book.stamp(), self._site.order()

    def _has_news(self, since: object) -> bool:
        return self._stamp() != since

    def _pass(self) -> bool:
        """Returns whether there is anything left to wait for."""
        # Asked first, since a playbook that has ended has written all its news.
        changing, order = set(self._site.changing()), self._site.order()
        for host in set(self._trying) - changing:
            self._weigh_the_attempt(host)
        if order and order.kind == STOP:
            self._stop(f"{order}. After rollout_resume.yml, search.yml goes on from here.", is_fault=False)
        may_run = self._is_in_a_window() and not (order and order.kind == PAUSE)
        if may_run and not self._has_ended():
            self._take_more()
        nodes = self._book.load()
        steps = {host: self._tend(host, nodes[host], may_run) for host in list(self._in_hand) if host not in changing}
        visits = {host: step for host, step in steps.items() if step}
        self._seen.update(dict.fromkeys(visits, self._site.now()))
        if visits:
            self._site.visit(visits)
        return bool(self._in_hand) or not self._has_ended()

    def _has_ended(self) -> bool:
        return self._is_over or self._stopped is not None

    def _stop(self, reason: str, is_fault: bool = True) -> None:
        if not self._has_ended():
            self._stopped, self._has_failed = reason, is_fault

    def _say(self, text: str) -> None:
        self._show(progress.stamped(text))

    def _is_in_a_window(self) -> bool:
        problem, now = self._assignment.problem, self._site.now()
        has_reboots = problem is not None and any(factor.needs_boot for factor in problem.factors)
        opens = self._assignment.calendar.next_start(now) if has_reboots and not self._has_ended() else now
        if opens == math.inf:
            self._stop(f"no window of {PREFIX}reboot_windows is left.", is_fault=False)
        elif opens > now and not self._awaits_window:
            self._say(f"The search needs reboots, so it waits for the window at {moment(opens)}.")
        self._awaits_window = opens > now
        return not self._awaits_window

    def _drop(self, host: str, reason: str) -> None:
        if host not in self._dropped:
            self._dropped[host] = reason
            self._say(f"{host} gets no further run: {reason}")

    def _active(self) -> list[str]:
        return [host for host in self._in_hand if host not in self._dropped and host not in self._returning]

    def _take_more(self) -> None:
        """After a node has been lost, no other is put at risk."""
        assignment, cap = self._assignment, None
        runs_left = assignment.budget.most_runs - journal.spent(self._journal.load())
        wanted = (strategy.most_nodes(runs_left) if runs_left >= LEAST_RUNS else 1) - len(self._active())
        free = [host for host in assignment.hosts if host not in self._in_hand and host not in self._dropped]
        asked = free if wanted > 0 and not self._faults else []
        if asked:
            taken, cap = self._loans.take(asked, wanted)
            self._in_hand += taken
        if not self._in_hand:
            lost = {**dict.fromkeys(asked, "a rollout has taken it meanwhile."), **self._dropped, **self._faults}
            reasons = [f"{host}: {reason}" for host, reason in lost.items()]
            self._stop(f"{cap} was reached." if cap else " ".join(["no node is left for it.", *reasons[:3]]))

    def _weigh_the_attempt(self, host: str) -> None:
        began = self._trying.pop(host)
        with self._journal.changing() as contents:
            own = [each for each in contents["attempts"] if (each["node"], each["began"]) == (host, began)]
            attempt: Attempt = own[0] if own else {}
            if own and "outcome" not in attempt:
                journal.abandon(contents, attempt)
        if attempt.get("outcome") != REFUSED:
            self._failures[host] = 0 if attempt.get("outcome") == MEASURED else self._failures[host] + 1
        if self._failures[host] > _MOST_FAILURES_IN_A_ROW:
            self._drop(host, f"it gives no score, even under today's policy. {attempt.get('detail', '')}")

    def _let_go(self, host: str, fault: str | None = None) -> None:
        self._in_hand.remove(host)
        if fault:
            self._faults[host] = self._dropped[host] = fault
        else:
            self._loans.forget(host)

    def _tend(self, host: str, node: Entry, may_run: bool) -> str | None:
        """Returns the short step that it needs, if any."""
        state, was_returning = node["state"], host in self._returning
        self._returning.discard(host)
        if state == ledger.GIVEN_BACK:
            self._let_go(host)
        elif was_returning or state in (ledger.LOST, ledger.FAILED):
            self._let_go(host, f"{state}: {node['detail'] or 'the ansible-playbook that had it has ended'}")
        elif state in _SET_ASIDE:
            self._set_aside(host, node)
        elif state in ledger.AT_WORK:
            # Its playbook has died.
            self._loans.note(host, closing())
        elif self._is_leaving(host, node) and (state == ledger.DRAINED or node["is_untouched"]):
            self._give_back(host)
        elif not (state == ledger.DRAINED and may_run and self._try_the_next(host)):
            return self._step_while_waiting(host, node)
        return None

    def _is_leaving(self, host: str, node: Entry) -> bool:
        """Between windows no node stands idle, but one that still has its jobs goes on draining."""
        is_idle_until_a_window = self._awaits_window and node["state"] == ledger.DRAINED
        return self._has_ended() or host in self._dropped or is_idle_until_a_window

    def _set_aside(self, host: str, node: Entry) -> None:
        if node["state"] == ledger.DEFERRED and not node["is_untouched"]:
            self._say(f"{host} was resumed while it had the search's settings, so it is drained again.")
            self._loans.note(host, closing())
            return
        self._drop(host, node["detail"])
        if node["is_untouched"] and (node["state"] == ledger.LOCKED or not node["is_out"]):
            self._loans.note(host, {"is_out": False})
            self._let_go(host)
        elif node["state"] == ledger.LOCKED:
            self._let_go(host, f"{node['state']}: {node['detail']}")
        else:
            self._give_back(host)

    def _step_while_waiting(self, host: str, node: Entry) -> str | None:
        now, timeout = self._site.now(), node["drain_timeout"]
        is_empty, unseen_s = node["state"] == ledger.DRAINED, now - self._seen.get(host, -math.inf)
        if not is_empty and timeout is not None and node["is_untouched"] and now >= node["out_since"] + timeout:
            self._drop(host, f"it still had jobs after {PREFIX}drain_timeout.")
        if not node["is_told"]:
            return "borrow" if unseen_s >= _PAUSE_S or not node.get("silent_since") else None
        patience_s = LONGEST_UNSEEN_S if is_empty else min((now - node["since"]) / 4, LONGEST_UNSEEN_S)
        return "wait" if unseen_s >= max(patience_s, _PAUSE_S) else None

    def _give_back(self, host: str) -> None:
        self._returning.add(host)
        self._loans.note(host, {"state": ledger.UNDOING, "detail": "a search gives it back"})
        self._site.work_on("give_back", {host: self._variables_of(host)})

    def _next_order(self, contents: Contents, host: str) -> Order | None:
        assignment, others = self._assignment, journal.under_way(contents)
        nodes = self._book.load()
        at_work = sum(nodes[each]["state"] in (ledger.DRAINED, ledger.TUNING) for each in self._active())
        too_short = assignment.budget.why_too_short(contents, at_work)
        if too_short:
            self._stop(too_short)
        # A benchmark that does not work at all is to cost no reboot.
        if assignment.problem is None or too_short or (others and not journal.has_measured(contents)):
            return None
        problem = assignment.problem._replace(budget=assignment.budget.runs(contents, at_work))
        booted = contents["booted"].get(host, [0] * len(problem.factors))
        runs = journal.runs_of(contents)
        order = strategy.next_run(problem, runs, others, host, tuple(booted) if booted else None)
        if not (order or others or journal.has_measured(contents)):
            self._stop(f"today's policy gave no score, so there is nothing to compare with. {runs[-1].detail}")
        elif not (order or others):
            self._is_over = contents["is_over"] = True
        elif order and self._failures[host] == _MOST_FAILURES_IN_A_ROW:
            # That tells whether the node is at fault, or the candidates.
            return order._replace(candidate=(0,) * len(order.candidate))
        return order

    def _try_the_next(self, host: str) -> bool:
        with self._journal.changing() as contents:
            order = self._next_order(contents, host)
            if not order:
                return False
            began = self._trying[host] = time.time()
            attempt = Attempt(candidate=list(order.candidate), node=host, phase=order.phase, began=began)
            contents["attempts"].append(attempt | {"run": identity.own()["id"]})
        searched, variables = space.from_json(contents["subject"]["space"]), self._variables_of(host)
        detail = f"a search tries {space.describe(searched, order.candidate)}"
        self._loans.note(host, {"state": ledger.TUNING, "detail": detail})
        changed = space.with_candidate(hand_over.sites_own(variables), space.variables_of(searched, order.candidate))
        others = {name: value for name, value in variables.items() if not name.startswith(PREFIX)}
        self._site.work_on("try", {host: others | {PREFIX + name: value for name, value in changed.items()}})
        return True
