"""What a node needs from a rollout, if anything, and what stands in the way."""

from ...module_utils.areas.bios import bmc_check
from ...module_utils.drivers.schedulers import drain
from ...module_utils.drivers.schedulers.registry import SCHEDULERS
from ...module_utils.operations import verify
from ...module_utils.operations.installed import UNITS
from ...module_utils.planning import pending
from ...module_utils.planning.facts import booted_sections, has_failed_its_trial
from ...module_utils.settings import checks
from ...module_utils.state import history
from ...module_utils.state.store import PROGRAM
from ...module_utils.values import digests
from ..node_planning import Planned
from . import identity, ledger, policies


def hardware_class(planned: Planned) -> str:
    """Nodes whose trial could go differently: by their hardware, their firmware, or what they would boot."""
    facts, plan = planned.facts, planned.plan
    cpu, dmi, topology = facts["cpu"], facts["dmi"], plan["generation"]["physical"]["topology"]
    gib = sum(node["memory_kib"] for node in topology["nodes"]) / 2**20
    parts = [
        f"{dmi.get('product_name', 'unnamed')} with BIOS {dmi.get('bios_version', 'unknown')}",
        f"{len(topology['cores'])} cores of {cpu['vendor']} {cpu['family']}/{cpu['model']}/{cpu['stepping']}",
        f"{round(gib) if gib < 16 else round(gib / 8) * 8} GiB",
        plan["profile"],
        plan["hardware_rule"],
        (planned.policy.values["kernel"] or {}).get("release"),
        " ".join(plan["kernel_args"]),
    ]
    return ", ".join(filter(None, parts))


def change_of(planned: Planned, is_rollback: bool) -> str:
    return digests.of([policies.to_record(planned.policy, planned.plan), is_rollback])[:16]


def shortfalls(planned: Planned, with_advisories: bool = True) -> list[str]:
    """Empty if the plan is in effect and verified. An older release of the program is no reason for a drain."""
    facts, plan = planned.facts, planned.plan
    sections, installed = plan["generation"]["sections"], facts["installed"]
    if plan["reboot_reasons"]:
        return list(plan["reboot_reasons"])
    running = booted_sections(facts)
    # An image has no BIOS pin. The BMC's checks below speak for it.
    names = {*sections, *running} - ({"bios"} if facts["boot"]["is_diskless"] else set())
    found = [f"the {name} settings change" for name in sorted(names) if sections.get(name) != running.get(name)]
    found += [f"the {name} pin is not met" for name in plan["steps"]]
    found += [verify.fault(bmc_check(check)) for check in plan["bmc_checks"] if check["status"] != checks.PASS]
    if sections and (PROGRAM not in installed["sha256"] or len(installed["enabled"]) < len(UNITS)):
        found.append("the boot units are not in place")
    if facts["boot"]["default"] not in (None, plan["generation"]["id"]):
        found.append(f"an ordinary boot starts generation {facts['boot']['default']}")
    if facts["boot"]["armed"] not in (None, plan["generation"]["id"]):
        found.append(f"the next boot would try generation {facts['boot']['armed']}")
    overlooked = [] if with_advisories else list(planned.compliance["advisories"].values())
    return found or [fault for fault in planned.compliance["faults"] if fault not in overlooked]


def is_drained_by_us(planned: Planned) -> bool:
    answer = planned.facts["scheduler"]
    return answer is not None and (answer["is_ours"] or answer.get("is_reserved", False))


def unfinished(planned: Planned, is_rollback: bool) -> list[str]:
    facts = planned.facts
    is_to_untuned = is_rollback and policies.to_record(planned.policy, planned.plan) == history.UNTUNED
    reasons = {
        "an earlier run left it drained": is_drained_by_us(planned),
        "an earlier run did not finish": facts["state"]["history"]["is_changing"],
        "the program and its units are still installed": is_to_untuned and planned.compliance["leftovers"],
    }
    return [reason for reason, is_so in reasons.items() if is_so]


def set_aside(answer: drain.SchedulerState | None) -> tuple[str, str] | None:
    if answer is None:
        return ledger.BLOCKED, "A container or a chroot cannot be drained or rebooted."
    if answer["state"] == drain.UNKNOWN and (answer["has_daemon"] or answer["is_ours"]):
        return ledger.SILENT, drain.describe(answer)
    return None if answer["state"] == drain.OPEN or answer["is_ours"] else (ledger.DOWN, drain.describe(answer))


def obstacles_to_a_drain(answer: drain.SchedulerState | None) -> list[str]:
    kind = SCHEDULERS.get(answer["name"] or "") if answer else None
    return kind.terms_of_a_drain(answer["offer"] or {}).disagreements if answer and kind else []


def waits_as(answer: drain.SchedulerState) -> str:
    """The state of a node that we have closed or reserved."""
    if not answer["is_ours"]:
        return ledger.RESERVED
    # Slurm would reboot it under our hands.
    return ledger.DRAINED if answer["state"] == drain.DRAINED and not answer["is_rebooting"] else ledger.DRAINING


def judge(planned: Planned, is_rollback: bool) -> tuple[str, str]:
    """The node's state in the ledger, and why."""
    facts, plan, values = planned.facts, planned.plan, planned.policy.values
    obstacle = identity.obstacle(facts, values["take_over"])
    if obstacle:
        return ledger.LOCKED, obstacle
    work, blockers = shortfalls(planned) + unfinished(planned, is_rollback), list(plan["blockers"])
    if not work and not blockers:
        return ledger.COMPLIES, ""
    if facts["boot"]["is_diskless"]:
        return ledger.BLOCKED, f"The node is diskless, and {'; '.join(work + blockers)}. {pending.HINT}"
    aside = set_aside(facts["scheduler"])
    if aside:
        return aside
    if plan["reboot_reasons"] and not values["reboot"]:
        blockers.append("This plan needs a reboot, and node_tuning_reboot is false.")
    blockers += [f"{fault}." for fault in facts["state"]["unreadable_files"]]
    # They are only a risk, which is no reason to leave a bad change in place.
    blockers += [] if is_rollback else obstacles_to_a_drain(facts["scheduler"])
    has_failed = has_failed_its_trial(facts, plan["generation"]["id"])
    if blockers:
        return ledger.FAILED if has_failed and not values["retry_failed_trial"] else ledger.BLOCKED, " ".join(blockers)
    return ledger.QUEUED, "; ".join(work)
