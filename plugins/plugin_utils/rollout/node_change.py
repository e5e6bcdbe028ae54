"""What a rollout does to a node that is empty, or safe to change. Between these steps the roles tune the node."""

import time
from collections.abc import Callable

from ansible.errors import AnsibleConnectionFailure

from ...module_utils.common import Json, TuningError
from ...module_utils.drivers.schedulers import drain
from ...module_utils.drivers.schedulers.drain import SchedulerState
from ...module_utils.operations.rollout_steps import Results
from ...module_utils.state import history, lease
from ..comparison import Comparison
from ..node_planning import Planned
from . import ledger, needs, policies, under_jobs
from .evidence import MOST_CANARIES, findings_of
from .progress import one_line
from .times import Calendar
from .turn import Turn

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 2, 60
_TRIES = 3


class NodeChange(Turn):
    def _watch(self, seconds: float, is_over: Callable[[SchedulerState], bool]) -> SchedulerState:
        """Returns the last state. It is unknown only if the scheduler has been silent several times in a row."""
        deadline, pause, misses = time.monotonic() + seconds, _FIRST_PAUSE_S, 0
        while True:
            try:
                found = self._call("look")["scheduler"]
            except AnsibleConnectionFailure:
                if misses + 1 == _TRIES:
                    raise
                found = None
            misses = 0 if found and found["state"] != drain.UNKNOWN else misses + 1
            left = deadline - time.monotonic()
            if found and (misses == _TRIES or (not misses and (is_over(found) or left <= 0))):
                return found
            time.sleep(pause if misses else min(pause, left))
            pause = min(2 * pause, _LONGEST_PAUSE_S)

    def begin(self) -> bool:
        is_live = self.entry["is_live"]
        try:
            planned = self._planner.plan_and_check(awaits_drain=True)
            if not self._is_still_ready(planned, is_live):
                return False
            self._record_the_way_back(planned)
        except AnsibleConnectionFailure as error:
            self._stall(ledger.DOWN, f"unreachable: {one_line(error)}", is_live)
            return False
        except TuningError as error:
            self.note(
                {"state": ledger.LOCKED if lease.IS_TAKEN in str(error) else ledger.BLOCKED, "detail": str(error)}
            )
            return False
        judged_alike = MOST_CANARIES if self.entry["is_canary"] else self._run["nodes"]
        self.carried.update(has_begun=True, is_live=is_live, judged_alike=judged_alike)
        self.note({"state": ledger.TUNING, "detail": "under its jobs, with no drain" * is_live})
        return True

    def _stall(self, state: str, detail: str, is_live: bool) -> None:
        """A node that is closed goes back to waiting, for a while. It ends in this state if that does not help."""
        since = self.entry.get("stalled_since") or time.time()
        if is_live or self._is_too_long(since):
            self.note({"state": state, "detail": detail})
        else:
            self.note({"state": ledger.DRAINING, "detail": detail, "stalled_since": since})

    def _is_still_ready(self, planned: Planned, is_live: bool) -> bool:
        (state, detail), found = self._judge_again(planned), planned.facts["scheduler"]
        if state == ledger.SILENT:
            self._stall(state, detail, is_live)
        elif found and not is_live and not found["is_ours"] and state != ledger.LOCKED:
            self._leave_alone(found)
        elif state != ledger.QUEUED:
            self.note({"state": state, "detail": detail})
        elif is_live and not under_jobs.is_safe(planned, self._planner.is_rollback):
            needs_reboot = bool(planned.plan["reboot_reasons"])
            self.note({"state": state, "detail": detail, "is_safe_under_jobs": False, "needs_reboot": needs_reboot})
        elif found and not is_live and needs.waits_as(found) != ledger.DRAINED:
            self.note({"state": ledger.DRAINING, "detail": drain.describe(found)})
        else:
            return True
        return False

    def _record_the_way_back(self, planned: Planned) -> None:
        plan, is_rollback = planned.plan, self._planner.is_rollback
        recorded, holder = planned.facts["state"]["history"], self.entry["holder"]
        is_step = recorded["is_changing"] or recorded["digest"] != history.digest(plan["generation"])
        self.note({"is_untouched": False, "is_changed": is_step and not is_rollback, "holder": holder})
        self.note({"shifts": {}, "stalled_since": None})
        self._call(
            "begin",
            physical=plan["generation"]["physical"],
            rolls_back_to=policies.to_record(planned.policy, plan) if is_rollback else None,
            changes_bios="bios" in plan["steps"],
        )

    def may_reboot(self) -> bool:
        """Measuring and installing may have outlasted the window. Nothing is armed yet, so the node can wait."""
        now = time.time()
        if Calendar(self._run["reboot_windows"]).next_start(now, lead_s=0) <= now:
            return True
        self._call(releases=True)
        self.note({"state": ledger.DRAINED, "detail": "its window closed before the reboot", "needs_reboot": True})
        return False

    def weigh(self, comparison: Comparison) -> bool:
        self.note(findings_of(comparison))
        return True

    def _is_ready(self, found: SchedulerState) -> bool:
        """A daemon that we hold cannot show itself before the node is opened."""
        return bool(found["is_held"] or (found["is_up"] and found["has_daemon"]))

    def _await_daemon(self, found: SchedulerState | None) -> SchedulerState:
        if not found or found["state"] == drain.UNKNOWN or not self._is_ready(found):
            found = self._watch(self._values["health_timeout"], self._is_ready)
        if found["state"] != drain.UNKNOWN and not self._is_ready(found):
            raise TuningError(f"the scheduler cannot use the node: {drain.describe(found)}")
        return found

    def confirm(self) -> bool:
        """The last look before the node is opened. A failure here is rolled back like any other."""
        planned = self._planner.plan_and_check(awaits_drain=True)
        terms = planned.plan["scheduler"]
        faults = needs.shortfalls(planned, with_advisories=False) + (terms["disagreements"] if terms else [])
        if faults:
            raise TuningError("; ".join(faults))
        found = self._await_daemon(planned.facts["scheduler"])
        if found["state"] == drain.UNKNOWN:
            return self._leave_alone(found)
        advisories = planned.compliance["advisories"]
        self.note({"advisories": list(advisories)})
        self.carried["remarks"] = [f"Advisory: {fault}." for fault in advisories.values()]
        self.carried["variables"] = policies.to_record(planned.policy, planned.plan)
        return True

    def resume(self) -> bool:
        """After the change, or after it has been rolled back."""
        failure = self.carried.get("failure")
        if failure and self._await_daemon(None)["state"] == drain.UNKNOWN:
            return self._end(ledger.ROLLED_BACK, failure, "look", is_out=True)
        if failure:
            return self._see_it_open(self._call("resume"), ledger.ROLLED_BACK, failure)
        feature = self._values["slurm_feature"] if self.entry["cluster"] else None
        given: Json = {"variables": self.carried.get("variables"), "is_rollback": self._planner.is_rollback}
        resumed = self._call("settle", *["feature"] * bool(feature), "resume", feature=feature, **given)
        return self._see_it_open(resumed, ledger.DONE, "")

    def _see_it_open(self, resumed: Results, state: str, detail: str) -> bool:
        found = resumed["scheduler"]
        if found["state"] == drain.DOWN or found["is_ours"]:
            found = self._watch(self._values["health_timeout"], lambda found: found["state"] != drain.DOWN)
        if found["state"] == drain.UNKNOWN:
            return self._leave_alone(found)
        if found["state"] == drain.DOWN or found["is_ours"]:
            raise TuningError(f"it was resumed, yet {drain.describe(found)}")
        faults = [] if found["is_durable"] else self._call("inspect")["faults"]
        if faults:
            raise TuningError("; ".join(faults))
        kept = "" if found["state"] == drain.OPEN else f"It stays closed by someone else: {drain.describe(found)}"
        remarks = [detail, *self.carried.get("remarks", []), resumed.get("warning"), kept]
        return self._end(state, " ".join(filter(None, remarks)), is_out=False)

    def restore(self, reason: str) -> bool:
        """The failure is in the ledger first, so that no other node is drained meanwhile."""
        self.carried["failure"] = one_line(reason)
        self.note({"state": ledger.UNDOING, "detail": self.carried["failure"]})
        return self._restore()

    def _restore(self) -> bool:
        restored = self._call("restore")
        if restored["needs_reboot"] and not self._values["reboot"]:
            raise TuningError("rolling it back needs a reboot, and node_tuning_reboot is false")
        self.carried.update(needs_reboot=restored["needs_reboot"], facts={"kernel": {"boot_id": restored["boot_id"]}})
        return True

    def conclude(self) -> bool:
        self._call("conclude")
        self.note({"is_changed": False})
        faults = self._planner.disagreements_as_restored(drain.settings_of(self._values))
        if faults:
            raise TuningError("; ".join(faults))
        return True

    def abandon(self, reason: str) -> bool:
        """The node stays closed, and the scheduler shows why."""
        failure = self.carried.get("failure")
        detail = f"{failure} The rollback failed too: {one_line(reason)}" if failure else one_line(reason)
        self.note({"is_slower": False, "is_out": True})
        try:
            return self._end(ledger.FAILED, detail, "drain", is_out=True, reason=detail)
        except TuningError as error:
            self.note({"state": ledger.FAILED, "detail": f"{detail} Then: {error}"})
            return False
