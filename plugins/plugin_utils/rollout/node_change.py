"""What a rollout does to one node, from drain to resume. Between these steps the roles tune the node."""

import time
from collections.abc import Callable
from typing import Any, cast

from ansible.errors import AnsibleConnectionFailure

from ...module_utils.common import Json, TuningError
from ...module_utils.drivers.schedulers import drain
from ...module_utils.drivers.schedulers.drain import SchedulerState
from ...module_utils.operations.rollout_steps import Results
from ...module_utils.policy.variables import shareable
from ...module_utils.state import history, lease
from ..node_planning import NodePlanner, Planned
from . import identity, ledger, needs, policies, progress, waves
from .first_read import require_bmc
from .fleet import list_changed
from .ledger import Ledger
from .limits import Limits
from .progress import one_line
from .unfinished import Unfinished

_FIRST_PAUSE_S, _LONGEST_PAUSE_S, _ADMISSION_PAUSE_S = 2, 60, 15
# A scheduler that restarts, or one dropped connection, does not end a wait of hours.
_TRIES = 3
_LEASE_WHILE_WAITING_S, _LEASE_FOR_THE_ROLES_S = 900, 3600


class NodeChange:
    def __init__(
        self, planner: NodePlanner, book: Ledger, host: str, show: Callable[[str], None], carried: Json
    ) -> None:
        """carried is what the step before this one returned."""
        self._planner, self._book, self._host, self._show = planner, book, host, show
        self.carried = {"policy": shareable(planner.site_policy), **carried}
        self._unfinished = Unfinished(self._values["report_dir"], host)

    @property
    def _values(self) -> Json:
        return dict(self.carried["policy"])

    def _note(self, state: str, detail: str = "", **news: object) -> None:
        with self._book.exclusive():
            self._book.append(self._host, state=state, detail=detail, **news)
            self._show(progress.line(self._book.load(), self._host))

    def _note_unfinished(self, state: str) -> None:
        self._unfinished.leave(state, self.carried.get("hardware", ""))

    def _mark_changed(self, is_changed: bool) -> None:
        with self._book.exclusive():
            self._book.append(self._host, is_changed=is_changed)
            list_changed(self._book, self._values["report_dir"])

    def _lease_s(self, steps: tuple[str, ...]) -> int:
        """Long enough for whatever comes before the next call."""
        values = self._values
        if not {"begin", "restore", "conclude"}.intersection(steps):
            return _LEASE_WHILE_WAITING_S
        one_run = values["benchmark_timeout"] if values["benchmark_command"] else values["probe_timeout"]
        measuring = 2 * values["gate_repeats"] * one_run if values["gate"] else 0
        rebooting = (4 if values["bmc_reset"] else 2) * values["reboot_timeout"]
        return int(_LEASE_FOR_THE_ROLES_S + rebooting + 2 * values["health_timeout"] + measuring)

    def _call(self, *steps: str, replaces: str | None = None, releases: bool = False, **given: Any) -> Results:
        if identity.is_orphan():
            raise TuningError("the rollout has been killed")
        request = {
            "owner": identity.own(),
            "seconds": self._lease_s(steps),
            "claims": replaces is not None,
            "replaces": replaces,
            "releases": releases,
            "steps": list(steps),
            "given": {"settings": drain.settings_of(self._values), **given},
        }
        return cast(Results, self._planner.call("node_turn", {"request": request}))

    def _end(self, state: str, detail: str, *steps: str, is_out: bool, **given: Any) -> bool:
        """Let the node go. If its last steps do not reach it or its scheduler, that is how it ends."""
        try:
            found = self._call(*steps, releases=True, **given).get("scheduler")
        except AnsibleConnectionFailure as error:
            self._note_unfinished(ledger.LOST)
            self._note(ledger.LOST, detail or f"unreachable: {one_line(error)}", is_out=True)
            return False
        if found and found["state"] == drain.UNKNOWN:
            state, detail, is_out = ledger.SILENT, f"{drain.describe(found)}. {detail}".strip(), True
        # HTCondor takes jobs again only once those that it has have ended.
        is_out = is_out or bool(found and "resume" in steps and found["state"] == drain.DOWN and state != ledger.DOWN)
        if is_out:
            self._note_unfinished(state)
        else:
            self._unfinished.remove()
        self._note(state, detail, is_out=is_out)
        return False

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

    def _has_stopped(self) -> bool:
        return Limits(self._book.read()).reason_to_stop() is not None

    def _try_to_start(self) -> tuple[bool, bool]:
        """Whether it may, and whether a node that is in hand could yet change the answer."""
        with self._book.exclusive():
            nodes = self._book.load()
            refusal, is_canary = waves.admission(nodes, self._host)
            self.carried["was_out"] = nodes[self._host]["is_out"]
            if not refusal:
                self._book.append(self._host, state=ledger.DRAINING, detail="", is_out=True, is_canary=is_canary)
            elif refusal != nodes[self._host]["detail"]:
                self._book.append(self._host, detail=refusal)
        return not refusal, refusal != waves.STOPPED and any(node["state"] in ledger.IN_HAND for node in nodes.values())

    def _admit(self) -> bool:
        """Waiting here starves no other node, since a wave has a fork for each."""
        deadline = time.monotonic() + self._values["drain_timeout"] + self._lease_s(("begin",))
        while True:
            may_start, may_change = self._try_to_start()
            if may_start or not may_change or identity.is_orphan() or time.monotonic() > deadline:
                return may_start
            time.sleep(_ADMISSION_PAUSE_S)

    def drain(self) -> bool:
        """The first read may be hours old, so the node is read again first."""
        if not self._admit():
            return False
        was_out, is_unread = self.carried["was_out"], True
        try:
            planned = self._planner.plan_and_check(awaits_drain=True)
            is_unread = False
            state, detail = needs.judge(planned, self._planner.is_rollback)
            if state == ledger.QUEUED:
                require_bmc(self._planner, planned)
            if state == ledger.QUEUED and "bios" not in planned.plan["steps"]:
                self._planner.call("node_survey_info", {"generation": planned.plan["generation"]})
        except AnsibleConnectionFailure as error:
            state, detail = ledger.LOST if was_out else ledger.DOWN, f"unreachable: {one_line(error)}"
        except TuningError as error:
            state, detail = ledger.BLOCKED, str(error)
        if state == ledger.QUEUED and self._has_stopped():
            self._note(state, waves.STOPPED, is_out=was_out)
        elif state != ledger.QUEUED:
            self._note(state, detail, is_out=was_out, is_unread=is_unread)
        else:
            return self._lock_and_drain(planned)
        return False

    def _lock_and_drain(self, planned: Planned) -> bool:
        plan, is_rollback = planned.plan, self._planner.is_rollback
        self.carried["policy"] = shareable(planned.policy)
        self.carried["deadline"] = time.time() + self._values["drain_timeout"]
        self.carried["change"] = {
            "physical": plan["generation"]["physical"],
            "rolls_back_to": policies.to_record(planned.policy, plan) if is_rollback else None,
            "changes_bios": "bios" in plan["steps"],
        }
        recorded = planned.facts["state"]["history"]
        is_step = recorded["is_changing"] or recorded["digest"] != history.digest(plan["generation"])
        self.carried.update(is_step=is_step and not is_rollback, hardware=needs.hardware_class(planned))
        self._note_unfinished(ledger.DRAINING)
        reason = f"{'rollback to' if is_rollback else 'rollout of'} {plan['profile']}"
        holder = planned.facts["state"]["holder"]
        try:
            found = self._call("drain", replaces=holder["id"] if holder else "", reason=reason)
        except TuningError as error:
            self._unfinished.remove()
            self._note(ledger.LOCKED if lease.IS_TAKEN in str(error) else ledger.FAILED, str(error))
            return False
        if found["scheduler"]["state"] == drain.OPEN:
            return self._end(ledger.SILENT, f"it was drained, yet {drain.describe(found['scheduler'])}", is_out=False)
        if not found["scheduler"]["is_ours"] or found["scheduler"]["state"] == drain.UNKNOWN:
            return self._leave_alone(found["scheduler"])
        self._note(ledger.DRAINING)
        return True

    def _leave_alone(self, found: SchedulerState) -> bool:
        if found["state"] == drain.UNKNOWN:
            return self._end(ledger.SILENT, drain.describe(found), is_out=True)
        # The step only removes our record, since the drain is no longer ours.
        if found["state"] == drain.OPEN:
            return self._end(ledger.DEFERRED, "someone else resumed it while it was draining", "resume", is_out=False)
        return self._end(ledger.DOWN, drain.describe(found), "resume", is_out=False)

    def wait(self) -> bool:
        found = self._watch(
            self.carried["deadline"] - time.time(),
            lambda found: found["state"] != drain.DRAINING or not found["is_ours"] or self._has_stopped(),
        )
        if found["state"] == drain.UNKNOWN or not found["is_ours"]:
            return self._leave_alone(found)
        # What an earlier run left closed may be half changed, or may have failed its checks.
        reopens = ["resume"] if not self.carried["was_out"] else []
        if self._has_stopped():
            return self._end(ledger.QUEUED, waves.STOPPED, *reopens, is_out=not reopens)
        if found["state"] == drain.DRAINING:
            reopens = reopens if self._values["reopen_deferred"] and not found["is_held"] else []
            detail = "it still had jobs, and " + ("has been resumed" if reopens else "goes on draining")
            return self._end(ledger.DEFERRED, detail, *reopens, is_out=not reopens)
        self._note_unfinished(ledger.TUNING)
        self._mark_changed(self.carried["is_step"])
        self._call("begin", **self.carried.pop("change"))
        self._note(ledger.TUNING)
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
        faults = needs.shortfalls(planned) + (terms["disagreements"] if terms else [])
        if faults:
            raise TuningError("; ".join(faults))
        found = self._await_daemon(planned.facts["scheduler"])
        if found["state"] == drain.UNKNOWN:
            return self._leave_alone(found)
        self.carried["variables"] = policies.to_record(planned.policy, planned.plan)
        return True

    def resume(self) -> bool:
        """After the change, or after it has been rolled back."""
        failure = self.carried.get("failure")
        if failure and self._await_daemon(None)["state"] == drain.UNKNOWN:
            return self._end(ledger.ROLLED_BACK, failure, "look", is_out=True)
        settles = [] if failure else ["settle"]
        given: Json = {"variables": self.carried.get("variables"), "is_rollback": self._planner.is_rollback}
        found = self._call(*settles, "resume", **given)["scheduler"]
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
        return self._end(
            ledger.ROLLED_BACK if failure else ledger.DONE, f"{failure or ''} {kept}".strip(), is_out=False
        )

    def restore(self, reason: str) -> bool:
        """The failure is in the ledger first, so that no other node is drained meanwhile."""
        self.carried["failure"] = one_line(reason)
        self._note(ledger.UNDOING, self.carried["failure"])
        restored = self._call("restore")
        if restored["needs_reboot"] and not self._values["reboot"]:
            raise TuningError("rolling it back needs a reboot, and node_tuning_reboot is false")
        self.carried.update(needs_reboot=restored["needs_reboot"], facts={"kernel": {"boot_id": restored["boot_id"]}})
        return True

    def conclude(self) -> bool:
        self._call("conclude")
        self._mark_changed(False)
        faults = self._planner.disagreements_as_restored(drain.settings_of(self._values))
        if faults:
            raise TuningError("; ".join(faults))
        return True

    def abandon(self, reason: str) -> bool:
        """The node stays closed, and the scheduler shows why."""
        failure = self.carried.get("failure")
        detail = f"{failure} The rollback failed too: {one_line(reason)}" if failure else one_line(reason)
        try:
            return self._end(ledger.FAILED, detail, "drain", is_out=True, reason=detail)
        except TuningError as error:
            self._note(ledger.FAILED, f"{detail} Then: {error}", is_out=True)
            return False
