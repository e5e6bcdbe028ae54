"""A rollout's first read of a node: a single call, unless it has pins."""

import contextlib
import time

from ansible.errors import AnsibleConnectionFailure

from ...module_utils.common import Json, TuningError
from ...module_utils.drivers.schedulers import drain
from ...module_utils.operations.rollout_steps import Request
from ...module_utils.policy.variables import FLEET_VARIABLES
from .. import bmc_reset, documents, report
from ..node_planning import NodePlanner, Planned
from . import identity, ledger, needs
from .progress import one_line
from .unfinished import Unfinished

_PAUSE_S = 10


def _plan_when_it_answers(planner: NodePlanner, patience_s: int) -> Planned:
    deadline = time.monotonic() + patience_s
    while True:
        try:
            return planner.plan_and_check(awaits_drain=True)
        except AnsibleConnectionFailure:
            if time.monotonic() >= deadline:
                raise
            time.sleep(_PAUSE_S)


def _clear_rollout_records(planner: NodePlanner, planned: Planned) -> None:
    """A run that was killed just after it resumed the node leaves them. They are no reason for another drain."""
    holder = planned.facts["state"]["holder"]
    request: Request = {
        "owner": identity.own(),
        "seconds": _PAUSE_S,
        "claims": True,
        "replaces": holder["id"] if holder else None,
        "releases": True,
        "steps": ["forget"],
        "given": {"settings": drain.settings_of(planned.policy.values)},
    }
    # If another rollout has come first, or the node has gone, the next run does it.
    with contextlib.suppress(AnsibleConnectionFailure, TuningError):
        planner.call("node_turn", {"request": request})


def require_bmc(planner: NodePlanner, planned: Planned) -> None:
    """For a node that is about to be drained."""
    bmc_reset.check(planned.policy.values, planned.facts, planned.plan, planner.call, planner.is_rollback)


def first_entry(planner: NodePlanner, host: str, writes: bool, may_change_node: bool) -> Json:
    """The node's first entry in the ledger. A survey writes on the controller alone, and check mode nowhere."""
    values = planner.site_policy.values
    entry = {**ledger.UNREAD, "fleet": {name: values[name] for name in FLEET_VARIABLES}}
    unfinished = Unfinished(values["report_dir"], host)
    earlier = unfinished.read()
    # A run that was killed may have left it in the middle of a boot.
    patience_s = values["reboot_timeout"] if writes and earlier.get("state") == ledger.TUNING else 0
    try:
        planned = _plan_when_it_answers(planner, patience_s)
    except AnsibleConnectionFailure as error:
        if earlier.get("state") not in (ledger.TUNING, *ledger.SPENDS_BUDGET):
            return {**entry, "state": ledger.DOWN, "detail": f"unreachable: {one_line(error)}", "is_out": bool(earlier)}
        if writes:
            unfinished.leave(ledger.LOST, earlier["hardware"])
        detail = "it has not come back from an earlier run"
        return {**entry, "state": ledger.LOST, "detail": detail, "hardware": earlier["hardware"], "is_out": True}
    except TuningError as error:
        return {**entry, "state": ledger.BLOCKED, "detail": str(error), "is_out": bool(earlier)}
    state, detail = needs.judge(planned, planner.is_rollback)
    if state == ledger.QUEUED:
        try:
            require_bmc(planner, planned)
        except TuningError as error:
            state, detail = ledger.BLOCKED, str(error)
    is_out = state == ledger.LOCKED or needs.is_drained_by_us(planned)
    if writes:
        news = {"checks": planned.compliance["checks"] + planned.plan["bmc_checks"]} if state == ledger.COMPLIES else {}
        report.update(documents.path_for(values["report_dir"], host), planned.facts, planned.plan, news)
        if not is_out:
            unfinished.remove()
        if may_change_node and state == ledger.COMPLIES and planned.facts["state"]["has_rollout_records"]:
            _clear_rollout_records(planner, planned)
    found = {"state": state, "detail": detail, "hardware": needs.hardware_class(planned), "is_out": is_out}
    return {**entry, **found, "is_unread": False}
