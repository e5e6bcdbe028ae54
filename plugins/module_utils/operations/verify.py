"""Check a generation against the running kernel."""

from typing import Iterator, List, Sequence

from ..areas.area import Area
from ..areas.registry import AREAS
from ..common import Json, TuningError
from ..drivers.diskless import is_diskless
from ..host.tree import Host
from ..planning import pending
from ..settings import checks
from ..settings.checks import Check
from ..state import store
from ..state.live import LiveNode
from .apply import NO_GENERATION, hardware_changes

# Checks of job placement, memory and pins. The rest are advisory, and never close a node.
_BLOCKING = (
    *("generation", "hardware", "slices", "virtual_numa"),
    *("hugepages", "hugetlb_limits", "memory"),
    *("kernel", "microcode", "bios"),
)


def is_blocking(check: Check) -> bool:
    return check.blocks if check.right else check.id.partition(".")[0] in _BLOCKING


def blocking_failures(found: List[Check]) -> List[str]:
    return [check.id for check in found if check.status == checks.FAIL and is_blocking(check)]


def verify(
    host: Host,
    generation: Json,
    awaits_reboot: bool = False,
    awaits_bios: bool = False,
    bmc_checks: Sequence[Json] = (),
    is_on_trial: bool = False,
) -> List[Check]:
    """With awaits_reboot, what does not hold yet is pending, not failed. awaits_bios says so of the BIOS alone."""
    if not host.is_booted:
        hint = "A container or a chroot has no kernel of its own; verify on a booted node."
        return [Check("generation", checks.UNSUPPORTED, generation["id"], "no kernel of its own", hint)]
    live = LiveNode(host, generation, is_on_trial)
    found = [
        checks.equal(
            "generation",
            generation["id"],
            store.running_id(host) or "disabled",
            "Another menu entry was booted, or the trial boot failed; run tune-worker.yml.",
        ),
        checks.none_of(
            "hardware.changes",
            "no change since the plan",
            hardware_changes(live),
            "Whatever names a CPU or a size was left unapplied; run tune-worker.yml to plan for this hardware.",
        ),
    ]
    is_provisioned = is_diskless(host)
    hint = pending.HINT if is_provisioned else "Run tune-worker.yml with node_tuning_reboot=true."
    found += [pending.check(host, generation)] if is_provisioned else []
    for area in AREAS:
        section = generation["sections"].get(area.name)
        if section:
            is_pending = is_provisioned and pending.excuses(host, area.name, generation["sections"])
            found += [_postponed(check, hint) if is_pending else check for check in _checks_of(area, section, live)]
    found += [Check(**check) for check in bmc_checks]
    return [
        _postponed(check, hint) if awaits_reboot or (awaits_bios and check.id.startswith("bios.")) else check
        for check in found
    ]


def _checks_of(area: Area, section: Json, live: LiveNode) -> Iterator[Check]:
    try:
        yield from area.verify(section, live)
    except TuningError as error:
        yield Check(area.name, checks.UNKNOWN, "an answer", str(error), "Mend that, and verify again.")


def _postponed(check: Check, hint: str) -> Check:
    return check if check.status == checks.PASS else check._replace(status=checks.PENDING_REBOOT, hint=hint)


def verify_running(host: Host) -> List[Check]:
    generation = store.running_generation(host)
    if generation or not host.is_booted:
        return verify(host, generation or NO_GENERATION)
    refusal = store.image_boot(host).get("refusal")
    if refusal:
        return [Check("generation", checks.FAIL, "a plan from the image's policy", "none", refusal)]
    hint = "The untuned entry was booted, or tuning is disabled or not yet applied; run tune-worker.yml."
    return [Check("generation", checks.FAIL, "a tuned generation", "none", hint)]


def table(found: List[Check]) -> str:
    status_width, id_width = (max(len(getattr(check, field)) for check in found) for field in ("status", "id"))
    lines = []
    for check in found:
        passed = check.status == checks.PASS
        detail = check.found if passed else f"wanted {check.wanted}; found {check.found}"
        lines.append(f"{check.status:{status_width}}  {check.id:{id_width}}  {detail}")
        if check.hint and check.status != checks.PENDING_REBOOT:
            lines.append(f"{'':{status_width}}    {check.hint}")
    passes = sum(check.status == checks.PASS for check in found)
    return "\n".join([*lines, f"{passes} of {len(found)} checks pass"])


def fault(check: Check) -> str:
    return f"{check.id}: wanted {check.wanted}, found {check.found}"


def outcome(found: List[Check]) -> Json:
    faults = [check for check in found if check.status in (checks.FAIL, checks.UNKNOWN)]
    return {
        "checks": [check.record() for check in found],
        "table": table(found),
        "faults": [fault(check) for check in faults],
        "passed": checks.statuses(found) == {checks.PASS},
    }
