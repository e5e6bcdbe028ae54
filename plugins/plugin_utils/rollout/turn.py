"""What all of a rollout's steps on one node share: its entry in the ledger, and the calls that renew its lease."""

import time
from collections.abc import Callable
from typing import Any, TypedDict, cast

from ansible.errors import AnsibleConnectionFailure

from ...module_utils.common import Json
from ...module_utils.drivers.schedulers import drain
from ...module_utils.drivers.schedulers.drain import SchedulerState
from ...module_utils.operations.rollout_steps import Results
from ...module_utils.policy.variables import shareable
from ..node_planning import NodePlanner, Planned
from . import identity, ledger, needs, progress
from .directory import Directory
from .ledger import Entry
from .progress import one_line

_LEASE_WHILE_WAITING_S, _LEASE_FOR_THE_ROLES_S = 900, 3600
# A scheduler that restarts, or a network that falters, does not end a wait of days.
_PATIENCE_S = 600


class RunSettings(TypedDict):
    """What a run tells the playbooks that it starts."""

    report_dir: str
    jobs_dir: str
    is_one_pass: bool
    reboot_windows: list[str]
    nodes: int


class Turn:
    def __init__(
        self, planner: NodePlanner, run: RunSettings, host: str, show: Callable[[str], None], carried: Json
    ) -> None:
        """carried is what the step before this one returned."""
        self._planner, self._run, self._host, self._show = planner, run, host, show
        self._directory = Directory(run["report_dir"])
        self.entry = self._directory.book.load()[host]
        self.carried = {"policy": shareable(planner.site_policy), **carried}

    @property
    def _values(self) -> Json:
        return dict(self.carried["policy"])

    def note(self, news: Entry, is_shown: bool = True) -> None:
        """A run that has taken the node over has the say. News with a state is also shown."""
        book = self._directory.book
        with book.exclusive():
            nodes = book.load()
            if nodes[self._host]["run"] != identity.own()["id"]:
                return
            book.append({self._host: news})
            self.entry = nodes[self._host]
            ledger.update(self.entry, news, time.time())
            if "is_changed" in news:
                self._directory.list_changed(nodes, self.entry["rollout"])
            if "state" in news and is_shown:
                self._show(progress.line(nodes, self._host))

    @staticmethod
    def _is_too_long(since: float) -> bool:
        return time.time() - since >= _PATIENCE_S

    def _lease_s(self, steps: tuple[str, ...]) -> int:
        """Long enough for whatever comes before the next call."""
        values = self._values
        if not {"begin", "restore", "conclude"}.intersection(steps):
            return _LEASE_WHILE_WAITING_S
        one_run = values["benchmark_timeout"] if values["benchmark_command"] else values["probe_timeout"]
        measuring = 3 * values["gate_repeats"] * one_run if values["gate"] else 0
        rebooting = (4 if values["bmc_reset"] else 2) * values["reboot_timeout"]
        return int(_LEASE_FOR_THE_ROLES_S + rebooting + 2 * values["health_timeout"] + measuring)

    def _call(self, *steps: str, releases: bool = False, **given: Any) -> Results:
        """Until a change has begun, the lease may be taken afresh, since a waiting node has none between runs."""
        request = {
            "owner": identity.own(),
            "seconds": self._lease_s(steps),
            "claims": not self.carried.get("has_begun"),
            "replaces": self.entry.get("holder"),
            "releases": releases,
            "steps": list(steps),
            "given": {"settings": drain.settings_of(self._values), **given},
        }
        return cast(Results, self._planner.call("node_turn", {"request": request}))

    def _judge_again(self, planned: Planned) -> tuple[str, str]:
        """The first read may be days old."""
        state, detail = needs.judge(planned, self._planner.is_rollback)
        holder = planned.facts["state"]["holder"]
        self.entry["holder"] = holder["id"] if holder and state != ledger.LOCKED else None
        self.carried["policy"] = shareable(planned.policy)
        if state == ledger.QUEUED and needs.change_of(planned, self._planner.is_rollback) != self.entry["change"]:
            return (
                ledger.BLOCKED,
                "Its plan has changed since the run began, so no canary has tried it. Run this again.",
            )
        return state, detail

    def _end(self, state: str, detail: str, *steps: str, is_out: bool, **given: Any) -> bool:
        """Let the node go. If its last steps do not reach it or its scheduler, that is how it ends."""
        try:
            found = self._call(*steps, releases=True, **given).get("scheduler")
        except AnsibleConnectionFailure as error:
            # A node that we have not changed is not one that we have lost.
            is_lost = self.carried.get("has_begun") or not self.entry.get("is_untouched")
            detail = (is_lost and detail) or f"unreachable: {one_line(error)}"
            self.note({"state": ledger.LOST if is_lost else ledger.DOWN, "detail": detail, "is_out": True})
            return False
        if found and found["state"] == drain.UNKNOWN:
            state, detail, is_out = ledger.SILENT, f"{drain.describe(found)}. {detail}".strip(), True
        elif found and {"resume", "reopen"}.intersection(steps):
            # HTCondor takes jobs again only once those that it has have ended.
            is_out = is_out or found["is_ours"] or (found["state"] == drain.DOWN and state != ledger.DOWN)
        self.note({"state": state, "detail": detail, "is_out": is_out, "has_passed": state == ledger.DONE})
        return False

    def _leave_alone(self, found: SchedulerState) -> bool:
        if found["state"] == drain.UNKNOWN:
            return self._end(ledger.SILENT, drain.describe(found), is_out=True)
        # The step only removes our record, since the drain is no longer ours.
        if found["state"] == drain.OPEN:
            return self._end(ledger.DEFERRED, "someone else resumed it while it was draining", "resume", is_out=False)
        return self._end(ledger.DOWN, drain.describe(found), "resume", is_out=False)
