"""Check a generation against the running kernel."""

from typing import Dict, Iterator, List, Sequence

from ..areas import bios
from ..areas.area import Area, Section
from ..areas.registry import AREAS
from ..common import PREFIX, Record, TuningError
from ..drivers.boot import menu
from ..drivers.boot.registry import find_loader
from ..drivers.diskless import is_diskless
from ..host.tree import Host
from ..planning import pending
from ..settings import checks
from ..settings.checks import Check, CheckRecord, Rule
from ..state import files, known_good, store
from ..state.generation import BASE, NO_GENERATION, Generation
from ..state.live import LiveNode
from .apply import hardware_changes

_NODE = "Boot and hardware"
_TUNED = Rule(
    "generation",
    "The node runs the planned tuning",
    "The node does not run the planned tuning",
    "Another boot entry was started, or the trial boot failed. Run tune-worker.yml.",
    blocks=True,
)
_SAME_HARDWARE = Rule(
    "hardware.changes",
    "The hardware is what the tuning was planned for",
    "The hardware has changed since the tuning was planned",
    "Settings that name a CPU or a size were not applied. Run tune-worker.yml to plan for this hardware.",
    blocks=True,
)
_CURRENT_ENTRY = Rule(
    "boot_entry",
    "The tuned boot entry follows your own",
    "The tuned boot entry has fallen behind your own",
    "A tool such as grubby or TuneD has changed one of them. Run 'node-tuning refresh-menu' or tune-worker.yml.",
)


class Outcome(Record):
    checks: List[CheckRecord]
    table: str
    faults: List[str]
    blocking_faults: List[str]
    passed: bool


def is_blocking(check: Check) -> bool:
    return check.rule.blocks


def blocking_failures(found: List[Check]) -> List[str]:
    return [check.id for check in found if check.status == checks.FAIL and is_blocking(check)]


def verify(
    host: Host,
    generation: Generation,
    awaits_reboot: bool = False,
    awaits_bios: bool = False,
    bmc_checks: Sequence[CheckRecord] = (),
    is_on_trial: bool = False,
    reads_menu: bool = False,
) -> List[Check]:
    """With awaits_reboot, what does not hold yet is pending, not failed. awaits_bios says so of the BIOS alone.

    reads_menu is for a report. A stale entry is mended without a drain, so a rollout does not ask.
    """
    if not host.is_booted:
        hint = "Verify on a booted node."
        rule = _TUNED._replace(wrong="A container or a chroot has no kernel of its own to check", hint=hint)
        return [rule.result(checks.UNSUPPORTED, generation["id"], "no kernel of its own")]
    live = LiveNode(host, generation, is_on_trial)
    found = [
        _TUNED.equal(generation["id"], store.running_id(host) or "disabled"),
        _SAME_HARDWARE.none_of("no change since the plan", hardware_changes(live)),
    ]
    found += _stale_entry(host, generation) if reads_menu else []
    is_provisioned = is_diskless(host)
    hint = pending.HINT if is_provisioned else f"Run tune-worker.yml with {PREFIX}reboot=true."
    found += [pending.check(host, generation)] if is_provisioned else []
    for area in AREAS:
        section = generation["sections"].get(area.name)
        if section:
            is_pending = is_provisioned and pending.is_pending(host, area.name, generation)
            own = [check._replace(heading=area.heading) for check in _checks_of(area, section, live)]
            found += [_postponed(check, hint) if is_pending else check for check in own]
    found += map(bios.bmc_check, bmc_checks)
    return [
        _postponed(check, hint) if awaits_reboot or (awaits_bios and check.heading == bios.Bios.heading) else check
        for check in found
    ]


def _stale_entry(host: Host, generation: Generation) -> List[Check]:
    """Listed only when it fails: it is about the next boot, and a menu that cannot be read is the plan's to name."""
    if generation["id"] == BASE or generation["id"] != store.booted_id(host):
        return []
    try:
        loader = find_loader(host)
        # An entry that is still on trial is copied again when it becomes the default.
        if loader.default() != generation["id"]:
            return []
        stand_in = known_good.stand_in(files.KNOWN_GOOD.peek(host), loader.site_kernel())
        entry = next(each for each in menu.entries(host, [generation], stand_in) if each.generation != BASE)
        differences = loader.drift(entry)
    except TuningError:
        return []
    return [_CURRENT_ENTRY.none_of("a copy of your default entry", differences)] if differences else []


def _checks_of(area: Area[Section], section: Section, live: LiveNode) -> Iterator[Check]:
    try:
        yield from area.verify(section, live)
    except TuningError as error:
        hint = "Put that right, and verify again."
        rule = Rule(area.name, "Every check could be run", "Some checks could not be run", hint, area.blocks)
        yield rule.result(checks.UNKNOWN, "an answer", error)


def _postponed(check: Check, hint: str) -> Check:
    return check if check.status == checks.PASS else check._replace(status=checks.PENDING_REBOOT, hint=hint)


def verify_running(host: Host, reads_menu: bool = True) -> List[Check]:
    generation = store.running_generation(host)
    if generation or not host.is_booted:
        return verify(host, generation or NO_GENERATION, reads_menu=reads_menu)
    refusal = store.image_refusal(host)
    if refusal:
        return [_TUNED.result(checks.FAIL, "a plan from the image's policy", "none", refusal)]
    hint = "The untuned boot entry was started, or tuning is disabled or not yet applied. Run tune-worker.yml."
    return [_TUNED._replace(wrong="The node is not tuned").result(checks.FAIL, "a tuned generation", "none", hint)]


def table(found: List[Check]) -> str:
    width = max(len(check.status) for check in found)
    groups: Dict[str, List[str]] = {}
    for check in found:
        lines = groups.setdefault(check.heading or _NODE, [])
        lines.append(f"  {check.status:{width}}  {check.sentence}  ({check.id})")
        details = ("" if check.status == checks.PASS else f"wanted {check.wanted}; found {check.found}", check.hint)
        lines += [f"  {'':{width}}    {line}" for detail in details for line in detail.splitlines()]
    passes = sum(check.status == checks.PASS for check in found)
    paragraphs = ["\n".join([heading, *lines]) for heading, lines in groups.items()]
    return "\n\n".join([*paragraphs, f"{passes} of {len(found)} checks pass"])


def fault(check: Check) -> str:
    return f"{check.sentence} ({check.id}: wanted {check.wanted}, found {check.found})"


def outcome(found: List[Check]) -> Outcome:
    faults = [check for check in found if check.is_fault]
    return {
        "checks": [check.record() for check in found],
        "table": table(found),
        "faults": [fault(check) for check in faults],
        "blocking_faults": [fault(check) for check in faults if is_blocking(check)],
        "passed": checks.statuses(found) == {checks.PASS},
    }
