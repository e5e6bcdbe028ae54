"""A rollout's first read of a node: a single call, unless it has pins or is the first of its Slurm cluster."""

import contextlib
import time

from ansible.errors import AnsibleConnectionFailure

from ...module_utils.common import Json, TuningError
from ...module_utils.drivers.schedulers import drain
from ...module_utils.operations.rollout_steps import Request
from .. import bmc_reset, documents, energy, report
from ..node_planning import NodePlanner, Planned
from . import identity, ledger, needs, under_jobs
from .carry_over import Reading
from .jobs import Queues
from .ledger import Entry
from .progress import one_line

_PAUSE_S = 10


def unread(state: str, detail: str) -> Entry:
    return {"state": state, "detail": detail, "hardware": "", "groups": [], "is_out": state == ledger.LOST}


def plan_when_it_answers(planner: NodePlanner, patience_s: int) -> Planned:
    deadline = time.monotonic() + patience_s
    while True:
        try:
            return planner.plan_and_check(awaits_drain=True)
        except AnsibleConnectionFailure:
            if time.monotonic() >= deadline:
                raise
            time.sleep(_PAUSE_S)


def _try(planner: NodePlanner, planned: Planned, step: str, takes_lease: bool = False) -> Json:
    """If another rollout has come first, or the node has gone, the next run does it."""
    holder, values = planned.facts["state"]["holder"], planned.policy.values
    request: Request = {
        "owner": identity.own() if takes_lease else None,
        "seconds": _PAUSE_S,
        "claims": takes_lease,
        "replaces": holder["id"] if holder else None,
        "releases": takes_lease,
        "steps": [step],
        "given": {
            "settings": drain.settings_of(values),
            "feature": values["slurm_feature"],
            "is_rollback": planner.is_rollback,
        },
    }
    with contextlib.suppress(AnsibleConnectionFailure, TuningError):
        return planner.call("node_turn", {"request": request})
    return {}


def _tidy(planner: NodePlanner, planned: Planned, entry: Entry) -> None:
    """For a node that complies. A run that was killed just after it resumed the node leaves its records there."""
    if planned.facts["state"]["has_rollout_records"]:
        _try(planner, planned, "forget", takes_lease=True)
    feature = planned.policy.values["slurm_feature"]
    # Slurm forgets such a feature when it reads its configuration again.
    if feature and entry["cluster"] and (f"feature:{feature}" in entry["groups"]) == planner.is_rollback:
        _try(planner, planned, "feature")


def ask_for_jobs(planner: NodePlanner, planned: Planned, queues: Queues, cluster: str | None) -> None:
    if cluster and queues.is_first_to_ask(cluster):
        queues.save(cluster, _try(planner, planned, "jobs").get("jobs"))


def require_bmc(planner: NodePlanner, planned: Planned) -> None:
    """For a node that is about to be drained."""
    bmc_reset.check(planned.policy.values, planned.facts, planned.plan, planner.call, planner.is_rollback)


def entry_for(planner: NodePlanner, planned: Planned) -> Entry:
    state, detail = needs.judge(planned, planner.is_rollback)
    if state == ledger.QUEUED:
        try:
            require_bmc(planner, planned)
            # A change that an earlier run began must still reach the gate, which takes it back.
            if not planned.facts["state"]["has_rollout_records"]:
                energy.require_meter_for_gate(planned.policy.values, planner.call)
        except TuningError as error:
            state, detail = ledger.BLOCKED, str(error)
    policy, values, holder = planned.policy, planned.policy.values, planned.facts["state"]["holder"]
    answer: Json = dict(planned.facts["scheduler"] or {})
    offer, cores = answer.get("offer") or {}, planned.plan["generation"]["physical"]["topology"]["cores"]
    has_timeout = policy.is_explicit("drain_timeout") or values["reopen_deferred"]
    return {
        "state": state,
        "detail": detail,
        "is_out": state == ledger.LOCKED or needs.is_drained_by_us(planned),
        "hardware": needs.hardware_class(planned),
        "change": needs.change_of(planned, planner.is_rollback),
        "groups": answer.get("labels", []),
        "cluster": offer.get("cluster"),
        "scheduler_node": answer.get("node"),
        "cores": len(cores),
        "cpus": offer.get("CPUTot") or len(cores),
        "is_busy": answer.get("has_jobs", False),
        "needs_reboot": bool(planned.plan["reboot_reasons"]),
        "is_safe_under_jobs": state == ledger.QUEUED and under_jobs.is_safe(planned, planner.is_rollback),
        "needs_no_canary": state == ledger.QUEUED and under_jobs.changes_only_presets(planned),
        "may_reserve": values["drain_method"] == "reservation" and "cluster" in offer and not values["drain_command"],
        "drain_timeout": values["drain_timeout"] if has_timeout else None,
        "tolerance": values["gate_tolerance"] if values["gate"] and not values["accept_cost"] else None,
        "holder": holder["id"] if holder else None,
    }


class FirstRead:
    """A survey writes on the controller alone, and check mode nowhere."""

    def __init__(self, planner: NodePlanner, queues: Queues, writes: bool, may_change_node: bool) -> None:
        self._planner, self._queues, self._writes = planner, queues, writes
        self._may_change_node = may_change_node and writes
        self.planned: Planned | None = None

    def read(self, host: str, earlier_state: str | None) -> Reading:
        values = self._planner.site_policy.values
        # A run that was killed may have left it in the middle of a boot.
        patience_s = values["reboot_timeout"] if self._writes and earlier_state in ledger.AT_WORK else 0
        try:
            planned = self.planned = plan_when_it_answers(self._planner, patience_s)
        except AnsibleConnectionFailure as error:
            if earlier_state in (*ledger.AT_WORK, *ledger.SPENDS_BUDGET):
                return Reading(unread(ledger.LOST, "it has not come back from an earlier run"))
            return Reading(unread(ledger.DOWN, f"unreachable: {one_line(error)}"))
        except TuningError as error:
            return Reading(unread(ledger.BLOCKED, str(error)))
        entry = entry_for(self._planner, planned)
        self._follow_up(host, planned, entry)
        answer = planned.facts["scheduler"]
        has_more_to_do = needs.shortfalls(planned, with_advisories=False) + needs.unfinished(
            planned, self._planner.is_rollback
        )
        return Reading(
            entry,
            waits_as=needs.waits_as(answer) if answer and entry["state"] == ledger.QUEUED and entry["is_out"] else None,
            advisories=None
            if has_more_to_do or entry["state"] != ledger.QUEUED
            else [*planned.compliance["advisories"]],
            retries=planned.policy.is_explicit("retry_failed_trial") and values["retry_failed_trial"],
        )

    def _follow_up(self, host: str, planned: Planned, entry: Entry) -> None:
        complies = entry["state"] == ledger.COMPLIES
        if self._writes:
            news = {"checks": planned.compliance["checks"] + planned.plan["bmc_checks"]} if complies else {}
            path = documents.path_for(planned.policy.values["report_dir"], host)
            report.update(path, planned.facts, planned.plan, news)
        if complies and self._may_change_node:
            _tidy(self._planner, planned, entry)
        if entry["state"] == ledger.QUEUED:
            ask_for_jobs(self._planner, planned, self._queues, entry["cluster"])
