"""HOST.json: one node's facts, plan, checks and measurements. Each playbook adds what it has learnt."""

import calendar
import time
from collections.abc import Sequence
from pathlib import Path

from ..module_utils.common import Json, timestamp
from ..module_utils.planning.facts import Facts, running_sections
from ..module_utils.planning.plan import Plan
from ..module_utils.policy.variables import TUNING_VARIABLES
from ..module_utils.values import digests
from ..module_utils.values.probe_catalog import OK
from . import documents, microcode_change
from .documents import FORMAT

_TIME = "%Y-%m-%dT%H:%M:%SZ"
_PARTS: dict[str, type] = {"facts": dict, "plan": dict, "checks": list, "probes": dict}


def read(path: Path) -> Json:
    return documents.read(path, _PARTS)


def _digest(*parts: object) -> str:
    return digests.of(parts)[:16]


def _setup(facts: Facts) -> str:
    """Changes with whatever makes an earlier measurement worthless. A reboot alone does not."""
    kernel, sections = facts["kernel"], running_sections(facts)
    return _digest(sections, kernel["release"], facts["cpu"]["microcode"], facts["dmi"], facts["topology"]["cores"])


def compose(facts: Facts, plan: Plan) -> Json:
    """The ACPI tables and the stored generation stay on the node; they would be most of the file."""
    state = {key: value for key, value in facts["state"].items() if key != "booted_generation"}
    acpi = {**facts["acpi"], "tables": sorted(facts["acpi"]["tables"])}
    generation = plan["generation"]
    return {
        "format": FORMAT,
        "read_at": timestamp(),
        "planned_at": timestamp(),
        "out_of_date": None,
        "groups": [],
        "facts": {**facts, "state": state, "acpi": acpi},
        "plan": {
            **plan,
            "generation": generation["id"],
            "physical_topology": generation["physical"]["topology"],
            "virtual_nodes": generation["sections"].get("virtual_numa", {}).get("nodes", []),
        },
        "checks": [],
        "probes": {},
        "failed_probes": {},
        "comparison": None,
        "accepted_costs": [],
        "microcode_change": None,
        "digests": {
            "setup": _setup(facts),
            "boot": facts["kernel"]["boot_id"],
            "plan": _digest(generation["sections"]),
        },
    }


def facts_now(planned: Json, news: Json) -> Facts:
    """Checks and comparisons come after the roles' live changes, and the facts are from before those."""
    facts: Facts = planned["facts"].copy()
    plan: Plan = planned["plan"]
    if planned["work"] and not plan["reboot_reasons"] and {"checks", "comparison"} & set(news):
        facts["state"] = {**facts["state"], "booted_generation": plan["generation"]}
        outdated = dict.fromkeys([*facts["settings"], "device_settings", "tuned"], "read before the node was tuned")
        facts["health"] = {**facts["health"], "unread": {**facts["health"]["unread"], **outdated}}
    return facts


def update(
    path: Path, facts: Facts, plan: Plan, news: Json, has_policy: bool = True, groups: Sequence[str] = ()
) -> Json | None:
    """news holds any of checks, probes and comparison. What an earlier run found stays while it is still true.

    Returns the change of microcode, if this is the first read since.
    """
    document = compose(facts, plan)
    with documents.exclusive(path.parent):
        earlier = documents.read_to_update(path, _PARTS)
        _keep_what_holds(document, earlier, has_policy)
        if not has_policy:
            is_kept = document["plan"] is earlier.get("plan")
            document["planned_at"] = planned_at(earlier, read_at(path, earlier)) if is_kept else None
        document["groups"] = [name for name in groups if name != "ungrouped"] or earlier.get("groups", [])
        document["accepted_costs"] = _accepted_costs(earlier.get("accepted_costs"), news.get("comparison", {}))
        change = microcode_change.between(earlier.get("facts", {}), facts)
        document["microcode_change"] = change or earlier.get("microcode_change")
        _add_probes(document, news.get("probes", {}))
        documents.write(path, {**document, **news, "probes": document["probes"]})
    return change


def _keep_what_holds(document: Json, earlier: Json, has_policy: bool) -> None:
    now, then = document["digests"], earlier.get("digests")
    same = {key for key in now if isinstance(then, dict) and then.get(key) == now[key]}
    if "setup" in same:
        document["probes"] = earlier["probes"]
        if isinstance(earlier.get("failed_probes"), dict):
            document["failed_probes"] = earlier["failed_probes"]
        if not has_policy:
            document["plan"], now["plan"] = earlier["plan"], earlier["digests"].get("plan")
        if "boot" in same and ("plan" in same or not has_policy):
            document["checks"] = earlier["checks"]
    document["comparison"] = earlier.get("comparison")


def _add_probes(document: Json, probes: Json) -> None:
    """A probe that gave no result, as on a busy node, is recorded beside an earlier result and not in its place."""
    for name, probe in probes.items():
        document["failed_probes"].pop(name, None)
        keeps_earlier = _has_result(document["probes"].get(name)) and not _has_result(probe)
        document["failed_probes" if keeps_earlier else "probes"][name] = probe


def _has_result(probe: object) -> bool:
    return isinstance(probe, dict) and probe.get("status") == OK


def read_at(path: Path, document: Json) -> str:
    """When the node was last read. The first release stored no time, so there the file's own stands in."""
    try:
        return time.strftime(_TIME, time.strptime(str(document.get("read_at")), _TIME))
    except ValueError:
        return time.strftime(_TIME, time.gmtime(path.stat().st_mtime))


def planned_at(document: Json, last_read: str) -> str | None:
    """None if the plan is an audit's, which ignores the site's policy. The first release did not record that."""
    if "planned_at" in document:
        return str(document["planned_at"]) if document["planned_at"] else None
    sources = document["plan"].get("sources")
    given = set(sources if isinstance(sources, dict) else ()) & set(TUNING_VARIABLES)
    return None if document["plan"].get("profile") == "none" and given <= {"profile"} else last_read


def age(since: str) -> str:
    seconds = time.time() - calendar.timegm(time.strptime(since, _TIME))
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{int(seconds // length)} {unit}"
    return "under 2 minutes"


def mark_out_of_date(path: Path, reason: str) -> str | None:
    """The mark stays until a run reads the node again. Returns when one last did, if any."""
    if not path.is_file():
        return None
    with documents.exclusive(path.parent):
        document = read(path)
        since, mark = read_at(path, document), {"at": timestamp(), "reason": " ".join(reason.split())}
        documents.write(path, {**document, "read_at": since, "out_of_date": mark})
    return since


def _accepted_costs(earlier: object, comparison: Json) -> list[Json]:
    """The next comparison replaces this one, but not the record of what the site accepted."""
    costs = earlier if isinstance(earlier, list) else []
    if comparison.get("accepted"):
        return [*costs, {key: comparison[key] for key in ("at", "reason", "accepted")}]
    return costs
