"""Whether a node can be given its plan while its jobs run."""

from collections.abc import Mapping

from ...module_utils.common import Json
from ...module_utils.planning.facts import booted_sections
from ...module_utils.settings import checks, meaning, plain, table, under_jobs
from ..node_planning import Planned
from . import needs

_ONLY_PLAIN = ("thp", table.GENERAL)
# Applying these again writes plain settings, or moves interrupts and kernel threads off the job CPUs.
_MAY_HAVE_DRIFTED = {*_ONLY_PLAIN, "memory", "cpu_isolation", "gpu_and_fabric", "scheduler", "presets"}


def _beyond_plain(sections: Json) -> Json:
    rest = {name: section for name, section in sections.items() if name not in (*_ONLY_PLAIN, "scheduler", "presets")}
    memory = sections.get("memory", {})
    return {**rest, "memory": (memory.get("forbids_swap", False), memory.get("protected", []))}


def _plain(sections: Json) -> dict[str, str]:
    return {each.path: each.value for name, section in sections.items() for each in plain.wanted_by(name, section)}


def _now(planned: Planned, path: str) -> str | None:
    return planned.facts["settings"][path]["now"] if path in planned.facts["settings"] else None


def _writes(planned: Planned, earlier: Mapping[str, str]) -> dict[str, str | None]:
    """By path. None is the original value, or a bound on that."""
    later = _plain(planned.plan["generation"]["sections"])
    writes: dict[str, str | None] = dict.fromkeys(earlier.keys() - later.keys())
    for path, value in later.items():
        now = _now(planned, path)
        if len(value.split()) < len(earlier.get(path, "").split()):
            # The rest of the row returns to its original.
            writes[path] = None
        elif meaning.is_bound(value) and not meaning.holds(value, now or "", path):
            writes[path] = value
        elif meaning.is_bound(value) and earlier.get(path, value) != value:
            writes[path] = None
        elif now is not None and not meaning.holds(value, now, path):
            writes[path] = value
    return writes


def _has_only_plain_faults(planned: Planned) -> bool:
    advisories, of_the_table = planned.compliance["advisories"], {setting.check_id for setting in table.SETTINGS}
    ids = {check["id"] for check in planned.compliance["checks"]}
    failed = {check["id"] for check in planned.compliance["checks"] if check["status"] == checks.FAIL}
    is_rest_plain = len(planned.compliance["faults"]) == len(advisories.keys() | (failed & of_the_table))
    return is_rest_plain and advisories.keys() - ids <= _MAY_HAVE_DRIFTED


def changes_only_presets(planned: Planned) -> bool:
    """No job's settings change then, so a drained canary would have nothing to measure."""
    running, sections = booted_sections(planned.facts), planned.plan["generation"]["sections"]
    changed = {name for name in {*running, *sections} if running.get(name) != sections.get(name)}
    return changed == {"presets"} and not planned.compliance["faults"]


def is_safe(planned: Planned, is_rollback: bool) -> bool:
    facts, plan, values = planned.facts, planned.plan, planned.policy.values
    running, generation = booted_sections(facts), plan["generation"]
    has_boot_work = {facts["boot"]["default"], facts["boot"]["armed"]} - {None, generation["id"]}
    if values["always_drain"] or plan["reboot_reasons"] or plan["steps"] or has_boot_work:
        return False
    if needs.unfinished(planned, is_rollback) or _beyond_plain(generation["sections"]) != _beyond_plain(running):
        return False
    # Withdrawing the last preset would take it from a job that has it.
    if facts["state"]["job_preset"] and "presets" not in generation["sections"]:
        return False
    return _has_only_plain_faults(planned) and all(
        under_jobs.is_safe(path, _now(planned, path), value, values["safe_under_jobs"])
        for path, value in _writes(planned, _plain(running)).items()
    )
