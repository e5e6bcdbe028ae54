"""What a search does to a node that it has drained. Between these steps the roles apply and measure a candidate."""

import contextlib
import time
from collections.abc import Iterator

from ansible.errors import AnsibleConnectionFailure

from ...module_utils.common import PREFIX, Json, TuningError
from ...module_utils.drivers.schedulers import drain
from ...module_utils.operations.probes.results import Measured
from ...module_utils.planning.facts import Facts
from ...module_utils.policy.variables import for_hardware, shareable
from ...module_utils.settings import checks
from ...module_utils.values.probe_catalog import BUSY, HIGHER, OK
from ..node_planning import Planned
from ..rollout import first_read, identity, ledger, needs, progress
from ..rollout.node_change import NodeChange
from ..rollout.policies import for_rollout
from ..rollout.progress import one_line
from ..rollout.waiting import SEARCH_REASON
from . import journal, space
from .candidate_plan import default_of, is_lent
from .first_read import why_unsettled
from .journal import Attempt, Contents, Journal
from .records import CONFIRM, CRASHED, MEASURED, NO_BOOT, REFUSED, SPEED

_PAUSE_S, _LONGEST_WATCH_S = 10, 600
_AS_BEFORE = "it is as it was before the search"


def _why_refused(planned: Planned) -> str:
    plan = planned.plan
    if plan["reboot_reasons"] and not planned.policy.values["reboot"]:
        return f"It needs a reboot, and {PREFIX}reboot is false."
    return " ".join(plan["blockers"])


class SearchTurn(NodeChange):
    @property
    def _journal(self) -> Journal:
        return Journal(self._directory.reports)

    def _lease_s(self, steps: tuple[str, ...]) -> int:
        if "lend" not in steps:
            return super()._lease_s(steps)
        return int(2 * super()._lease_s(("begin",)) + self._values["benchmark_timeout"])

    @contextlib.contextmanager
    def _attempt(self) -> Iterator[tuple[Contents, Attempt]]:
        # An error is meant to leave the journal unwritten.
        with self._journal.changing() as contents:  # pylint: disable=contextmanager-generator-missing-cleanup
            attempt = journal.open_attempt(contents, self._host)
            if not attempt or attempt["run"] != identity.own()["id"]:
                raise TuningError("another run has taken the search over")
            yield contents, attempt

    def _note_boot(self, boot_id: str | None) -> None:
        if not self._journal.read():
            return
        with self._journal.changing() as contents:
            seen = contents["boots"].setdefault(self._host, [])
            seen += [str(boot_id)] * (boot_id not in seen)

    def _read(self, patience_s: int = 0) -> Facts:
        deadline, arguments = time.monotonic() + patience_s, {"scheduler": drain.settings_of(self._values)}
        while True:
            try:
                facts: Facts = self._planner.call("node_facts", arguments)["ansible_facts"]["hpc_node"]
            except AnsibleConnectionFailure:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(_PAUSE_S)
            else:
                self._note_boot(facts["kernel"]["boot_id"])
                return facts

    def _rest(self, state: str = ledger.DRAINED, detail: str = "") -> bool:
        self.note({"state": state, "detail": detail}, is_shown=bool(detail))
        return False

    def _finish(self, result: Attempt, shown: str) -> None:
        with self._attempt() as (contents, attempt):
            attempt.update(result | {"ended": time.time()})
            changes = space.describe(space.from_json(contents["subject"]["space"]), tuple(attempt["candidate"]))
            runs = sum(run.outcome != REFUSED for run in journal.runs_of(contents))
        tally = (
            "not counted"
            if result["outcome"] == REFUSED
            else f"run {runs}" + ", to confirm" * (attempt["phase"] == CONFIRM)
        )
        self._show(progress.stamped(f"[{tally}] {self._host}: {changes}: {shown}"))

    def _fail(self, outcome: str, detail: object, boot: str | None = None) -> None:
        self._finish({"outcome": outcome, "detail": one_line(detail), "boot": boot or ""}, f"{outcome}: {detail}")

    def _is_empty_and_ours(self, facts: Facts) -> bool:
        found, unsettled = facts["scheduler"], why_unsettled(facts)
        if found and found["state"] != drain.UNKNOWN and not found["is_ours"]:
            return self._leave_alone(found)
        if found and needs.waits_as(found) != ledger.DRAINED:
            return self._rest(ledger.DRAINING, drain.describe(found))
        return self._rest(ledger.BLOCKED, unsettled) if unsettled else True

    def _refuse(self, reason: str) -> bool:
        self._fail(REFUSED, reason)
        return self._rest()

    def prepare(self) -> bool:
        """Returns whether the candidate is to be applied."""
        try:
            planned = self._planner.plan(awaits_drain=True)
        except TuningError as error:
            return self._refuse(str(error))
        self.carried["policy"] = shareable(planned.policy)
        if not self._is_empty_and_ours(planned.facts):
            return False
        if _why_refused(planned):
            return self._refuse(_why_refused(planned))
        first_read.require_bmc(self._planner, planned)
        searched = space.from_json(self._journal.load()["subject"]["space"])
        varies_bios = any(choice.variable == "bios" for choice in searched.choices)
        self._make_way_for(planned, searched.today["bios"] if varies_bios else None)
        with self._attempt() as (contents, attempt):
            attempt["generation"] = planned.plan["generation"]["id"]
            contents["booted"][self._host] = attempt["candidate"]
        return True

    def _make_way_for(self, planned: Planned, todays_bios: Json | None = None) -> None:
        facts, generation, steps = planned.facts, planned.plan["generation"], planned.plan["steps"]
        self._note_boot(facts["kernel"]["boot_id"])
        self.note({"is_untouched": False})
        # The default generation takes a candidate's settings only once it runs, or they would outlast the boot.
        is_away = facts["state"]["running_id"] != generation["id"] == default_of(facts)
        needs_reboot = is_away and not ("bios" in steps and steps["bios"]["has_own_reboot"])
        booted = {"kernel": {"boot_id": facts["kernel"]["boot_id"]}}
        self._call("lend", *["leave_trial"] * needs_reboot, physical=generation["physical"], bios=todays_bios)
        self.carried.update(has_begun=True, needs_reboot=needs_reboot, facts=booted)

    def start_benchmark(self, found: list[checks.CheckRecord]) -> bool:
        failing = {check["id"]: check for check in found if check["status"] == checks.FAIL}
        with self._attempt() as (contents, attempt):
            if not any(attempt["candidate"]):
                contents["usual_faults"] = sorted({*contents["usual_faults"], *failing})
            new = [
                f"{name} is {each['found']}" for name, each in failing.items() if name not in contents["usual_faults"]
            ]
            attempt["is_measuring"] = not new
        if new:
            raise TuningError(f"it did not take effect: {'; '.join(new)}")
        return True

    def record(self, measured: Measured) -> bool:
        probe, boot = measured["probes"]["site"], measured.get("boot_id")
        self._note_boot(boot)
        values = {name: metric["samples"][0] for name, metric in probe["metrics"].items()}
        if probe["status"] == BUSY:
            with self._attempt() as (contents, attempt):
                contents["attempts"].remove(attempt)
            return self._rest(ledger.DRAINING, f"the benchmark could not run, since {probe['message']}")
        if probe["status"] != OK:
            self._fail(CRASHED, f"the benchmark gave no score: {probe['message']}", boot)
            return self._rest()
        score = values["score"]
        # Figures of two meters cannot be compared.
        watts = values.get("watts") if probe.get("meter") == self._journal.load()["subject"]["meter"] else None
        if not watts and self._values["search_goal"] != SPEED:
            cause = probe.get("why_no_energy", "another meter was read")
            self._fail(CRASHED, f"it has no energy figure: {cause}", boot)
            return self._rest()
        speed = score if self._values["benchmark_better"] == HIGHER else 1 / score
        result = Attempt(outcome=MEASURED, boot=boot or "", speed=speed, watts=watts)
        self._finish(result, f"score {score:g}" + (f" at {watts:.0f} W" if watts else ""))
        return self._rest()

    def record_failure(self, reason: str) -> bool:
        """The node may be on its way back from a panic."""
        with self._attempt() as (_contents, attempt):
            generation, is_measuring = attempt.get("generation"), attempt.get("is_measuring")
        if not generation:
            # Nothing of the candidate has reached the node.
            return self._rest(ledger.DRAINING, one_line(reason))
        try:
            facts = self._read(self._values["reboot_timeout"])
        except AnsibleConnectionFailure:
            self._fail(CRASHED if is_measuring else NO_BOOT, reason)
            return self._rest(ledger.LOST, f"it has not come back: {one_line(reason)}")
        # A plan that begins with a BIOS change has its own generation only after that.
        generation = self.carried.get("trial") or generation
        failed, is_running = facts["state"]["failed_trial"], facts["state"]["running_id"] == generation
        if not is_running:
            with self._attempt() as (contents, attempt):
                is_home = facts["state"]["running_id"] == default_of(facts)
                contents["booted"][self._host] = [0] * len(attempt["candidate"]) if is_home else None
        if failed and failed["generation"] == generation and not (is_running or is_measuring):
            self._fail(NO_BOOT, failed["reason"], facts["kernel"]["boot_id"])
        else:
            self._fail(CRASHED, reason, facts["kernel"]["boot_id"])
        return self._rest()

    def begin_return(self) -> bool:
        """Returns whether the node has had a candidate. A BIOS keeps what it was given, so that is set back first."""
        facts = self._read()
        policy = for_rollout(for_hardware(self._planner.site_policy, facts), facts, is_rollback=False, is_live=False)
        self.carried.update(policy=shareable(policy), sets_bios=False)
        if not is_lent(facts):
            return False
        self._await_emptiness()
        if facts["state"]["history"]["loan"]["bios"]:
            planned = self._planner.plan(awaits_drain=True)
            if "bios" in planned.plan["steps"]:
                self._make_way_for(planned)
                self.carried["sets_bios"] = True
        return True

    def _await_emptiness(self) -> None:
        """Someone may have resumed the node during its last run."""
        found, has_said = self._call("end_probes", "drain", reason=SEARCH_REASON)["scheduler"], False
        self.carried["has_begun"] = True
        while found["state"] not in (drain.DRAINED, drain.DOWN) or found.get("has_jobs"):
            if found["state"] == drain.OPEN or identity.is_orphan():
                raise TuningError(f"it could not be drained: {drain.describe(found)}")
            if found["state"] == drain.DRAINING and not has_said:
                self._show(progress.stamped(f"{self._host} has jobs, and is changed back once they have ended."))
                has_said = True
            time.sleep(_PAUSE_S)
            drain.require_answer(self._watch(_LONGEST_WATCH_S, lambda seen: seen["state"] != drain.DRAINING))
            found = self._call("drain", reason=SEARCH_REASON)["scheduler"]

    def put_back(self) -> bool:
        return self._restore()

    def conclude(self) -> bool:
        self._note_boot(self._call("conclude")["boot_id"])
        return True

    def resume(self) -> bool:
        if not self.entry.get("is_untouched"):
            drain.require_answer(self._await_daemon(None))
            return self._see_it_open(self._call("reopen"), ledger.GIVEN_BACK, _AS_BEFORE)
        # It may still have jobs, and HTCondor takes new ones only once those have ended.
        found = drain.require_answer(self._call("reopen")["scheduler"])
        if found["is_ours"] and found["is_durable"]:
            raise TuningError(drain.describe(found))
        return self._end(ledger.GIVEN_BACK, _AS_BEFORE, is_out=False)

    def abandon(self, reason: str) -> bool:
        if self.entry.get("is_untouched"):
            return self._rest(ledger.FAILED, f"it was not changed, but could not be resumed: {one_line(reason)}")
        return super().abandon(f"{SEARCH_REASON} could not give it back: {reason}")
