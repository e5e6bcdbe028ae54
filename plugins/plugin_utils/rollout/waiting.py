"""The short steps that a pass takes on a node until it is empty. None of them waits."""

import time
from pathlib import Path

from ansible.errors import AnsibleConnectionFailure

from ...module_utils.common import TuningError
from ...module_utils.drivers.schedulers import drain
from ...module_utils.drivers.schedulers.drain import SchedulerState
from ...module_utils.operations.rollout_steps import Request
from ...module_utils.policy.variables import shareable
from ...module_utils.state import lease
from . import ledger, needs
from .first_read import require_bmc
from .jobs import Queues
from .progress import one_line
from .supervisor import STOPPED
from .turn import Turn

SEARCH_REASON = "search for better settings"


class WaitingNode(Turn):
    def take(self, step: str) -> None:
        try:
            getattr(self, step)()
        except AnsibleConnectionFailure as error:
            self.miss(f"unreachable: {one_line(error)}")
        except TuningError as error:
            if lease.IS_TAKEN in str(error):
                self.note({"state": ledger.LOCKED, "detail": str(error)})
            elif step in ("wait", "defer") and self.entry["state"] in ledger.WAITING:
                self.miss(str(error), ledger.BLOCKED)
            else:
                self.note({"state": ledger.BLOCKED, "detail": str(error)})

    def miss(self, detail: str, state: str = ledger.DOWN) -> None:
        """It still counts as closed."""
        if self.entry["state"] not in ledger.WAITING:
            return
        since = self.entry.get("silent_since") or time.time()
        if self._is_too_long(since):
            self.note({"state": state, "detail": detail, "silent_since": None})
        elif not self.entry.get("silent_since"):
            self.note({"state": self.entry["state"], "detail": detail, "silent_since": since})

    def jobs(self) -> None:
        """It leaves the node as it is, so it takes no lease, and no answer is no fault."""
        cluster = self.entry["cluster"]
        request: Request = {
            "owner": None,
            "seconds": 0,
            "claims": False,
            "replaces": None,
            "releases": False,
            "steps": ["jobs" if cluster else "look"],
            "given": {"settings": drain.settings_of(self._values)},
        }
        try:
            found = self._planner.call("node_turn", {"request": request})
        except (AnsibleConnectionFailure, TuningError):
            return
        if cluster:
            Queues(Path(self._run["jobs_dir"])).save(cluster, found.get("jobs"))
        elif found["scheduler"].get("has_jobs", True) != self.entry["is_busy"]:
            self.note({"is_busy": not self.entry["is_busy"]})

    def drain(self) -> None:
        """Or reserve it, if that is what the ledger says."""
        try:
            planned = self._planner.plan_and_check(awaits_drain=True)
        except AnsibleConnectionFailure as error:
            if self.entry.get("was_closed"):
                raise
            self.note({"state": ledger.DOWN, "detail": f"unreachable: {one_line(error)}", "is_out": False})
            return
        state, detail = self._judge_again(planned)
        try:
            if state == ledger.QUEUED:
                require_bmc(self._planner, planned)
            if state == ledger.QUEUED and "bios" not in planned.plan["steps"]:
                self._planner.call("node_survey_info", {"generation": planned.plan["generation"]})
        except TuningError as error:
            state, detail = ledger.BLOCKED, str(error)
        if state == ledger.SILENT:
            self.miss(detail, state)
        elif state != ledger.QUEUED:
            self.note({"state": state, "detail": detail, "is_out": needs.is_drained_by_us(planned)})
        else:
            self._close(f"{'rollback to' if self._planner.is_rollback else 'rollout of'} {planned.plan['profile']}")

    def borrow(self) -> None:
        """Close it for a search. A hardware rule may say how."""
        self.carried["policy"] = shareable(self._planner.plan(awaits_drain=True).policy)
        self._close(SEARCH_REASON, "end_probes")

    def _close(self, reason: str, *first: str) -> None:
        step = "reserve" if self.entry["state"] == ledger.RESERVED else "drain"
        in_seconds = max(int(self.entry.get("reserved_from", 0) - time.time()), 1)
        called = self._call(*first, step, releases=self._run["is_one_pass"], reason=reason, in_seconds=in_seconds)
        found = called["scheduler"]
        if found["state"] == drain.OPEN and not found["is_reserved"]:
            self._end(ledger.SILENT, f"it was drained, yet {drain.describe(found)}", "resume", is_out=False)
        else:
            self._take_in(found)

    def _take_in(self, found: SchedulerState) -> None:
        if found["state"] == drain.UNKNOWN:
            self.miss(drain.describe(found), ledger.SILENT)
        elif not (found["is_ours"] or (found["is_reserved"] and found["state"] == drain.OPEN)):
            self._leave_alone(found)
        else:
            state, was = needs.waits_as(found), self.entry
            if state != was["state"] or not was["is_told"] or was.get("silent_since"):
                detail = was["detail"] if state == was["state"] and not was.get("silent_since") else ""
                self.note({"state": state, "detail": detail, "is_told": True, "silent_since": None})

    def wait(self) -> None:
        self._take_in(self._call("look", releases=self._run["is_one_pass"])["scheduler"])

    def defer(self) -> None:
        """Its time-out has passed. Or it is empty, and the last window has."""
        if self.entry["state"] == ledger.DRAINED:
            is_untouched = bool(self.entry.get("is_untouched"))
            self._end(ledger.DEFERRED, "no window is left", *["reopen"] * is_untouched, is_out=not is_untouched)
            return
        found = self._call("look")["scheduler"]
        self._take_in(found)
        if self.entry["state"] in (ledger.DRAINING, ledger.RESERVED) and found["state"] != drain.UNKNOWN:
            # What an earlier run left closed may be half changed, or may have failed its checks.
            reopens = bool(self._values["reopen_deferred"] and self.entry.get("is_untouched") and not found["is_held"])
            detail = "it still had jobs, and " + ("has been resumed" if reopens else "goes on draining")
            self._end(ledger.DEFERRED, detail, *["reopen"] * reopens, is_out=not reopens)

    def reopen(self) -> None:
        is_set_aside = self.entry["state"] in (ledger.BLOCKED, ledger.DOWN)
        state, detail = (self.entry["state"], self.entry["detail"]) if is_set_aside else (ledger.QUEUED, STOPPED)
        self._end(state, detail, "reopen", is_out=False)
