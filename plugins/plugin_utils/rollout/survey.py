"""The survey of one node: a single call, unless it has pins."""

import time
from pathlib import Path

from ansible.errors import AnsibleConnectionFailure

from ...module_utils.common import Json, TuningError
from ...module_utils.policy.variables import FLEET_VARIABLES
from .. import documents, report
from ..node_planning import NodePlanner, Planned
from . import ledger, verdicts

_PAUSE_S = 10


class Trace:
    """A note on the controller that a node is in a rollout's hands, or was lost by one.

    Without it, the next run would take a node that this one broke for one that was already down.
    """

    def __init__(self, report_dir: str, host: str) -> None:
        self._path = documents.path_for(str(Path(report_dir, "rollout", "unfinished")), host)

    def state(self) -> str | None:
        return documents.read(self._path, {"state": str})["state"] if self._path.exists() else None

    def leave(self, state: str) -> None:
        documents.write(self._path, {"state": state})

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)


def _plan_when_it_answers(planner: NodePlanner, patience_s: int) -> Planned:
    deadline = time.monotonic() + patience_s
    while True:
        try:
            return planner.plan_with_standing(awaits_drain=True)
        except AnsibleConnectionFailure:
            if time.monotonic() >= deadline:
                raise
            time.sleep(_PAUSE_S)


def one_line(error: object) -> str:
    return " ".join(str(error).split())


def survey(planner: NodePlanner, host: str, writes: bool) -> Json:
    """The node's first entry in the ledger."""
    values = planner.site_policy.values
    entry = {**ledger.UNREAD, "fleet": {name: values[name] for name in FLEET_VARIABLES}}
    trace = Trace(values["report_dir"], host)
    earlier = trace.state()
    try:
        # A run that was killed may have left it in the middle of a boot.
        planned = _plan_when_it_answers(planner, values["reboot_timeout"] if writes and earlier == ledger.TUNING else 0)
    except AnsibleConnectionFailure as error:
        if not earlier:
            return {**entry, "state": ledger.DOWN, "detail": f"unreachable: {one_line(error)}"}
        if writes:
            trace.leave(ledger.LOST)
        return {**entry, "state": ledger.LOST, "detail": "it has not come back from an earlier run", "is_out": True}
    except TuningError as error:
        return {**entry, "state": ledger.BLOCKED, "detail": str(error), "is_out": bool(earlier)}
    state, detail = verdicts.judge(planned, planner.is_rollback)
    if writes:
        news = {"checks": planned.standing["checks"] + planned.plan["bmc_checks"]} if state == ledger.COMPLIES else {}
        report.update(documents.path_for(values["report_dir"], host), planned.facts, planned.plan, news)
        if state != ledger.LOCKED:
            trace.remove()
    is_out = state == ledger.LOCKED or bool((planned.facts["scheduler"] or {}).get("is_ours"))
    return {**entry, "state": state, "detail": detail, "hardware": verdicts.hardware_class(planned), "is_out": is_out}
