"""HOST.json: one node's facts, plan, checks and measurements. Each playbook adds what it has learnt."""

from pathlib import Path

from ..module_utils.common import Json, TuningError
from ..module_utils.planning.facts import Facts, running_sections
from ..module_utils.planning.plan import Plan
from ..module_utils.values import digests
from . import documents, microcode_change
from .documents import FORMAT


def read(path: Path) -> Json:
    return documents.read(path, {"facts": dict, "plan": dict, "checks": list, "probes": dict})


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
        "facts": {**facts, "state": state, "acpi": acpi},
        "plan": {
            **plan,
            "generation": generation["id"],
            "physical_topology": generation["physical"]["topology"],
            "virtual_nodes": generation["sections"].get("virtual_numa", {}).get("nodes", []),
        },
        "checks": [],
        "probes": {},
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
    return facts


def update(path: Path, facts: Facts, plan: Plan, news: Json, has_policy: bool = True) -> Json | None:
    """news holds any of checks, probes and comparison. What an earlier run found stays while it is still true.

    Returns the change of microcode, if this is the first read since.
    """
    document, earlier = compose(facts, plan), _earlier(path)
    now, then = document["digests"], earlier.get("digests")
    same = {key for key in now if isinstance(then, dict) and then.get(key) == now[key]}
    if "setup" in same:
        document["probes"] = earlier["probes"]
        if not has_policy:
            document["plan"], now["plan"] = earlier["plan"], earlier["digests"].get("plan")
        if "boot" in same and ("plan" in same or not has_policy):
            document["checks"] = earlier["checks"]
    document["comparison"] = earlier.get("comparison")
    document["accepted_costs"] = _accepted_costs(earlier.get("accepted_costs"), news.get("comparison", {}))
    change = microcode_change.between(earlier.get("facts", {}), facts)
    document["microcode_change"] = change or earlier.get("microcode_change")
    documents.write(path, {**document, **news, "probes": {**document["probes"], **news.get("probes", {})}})
    return change


def _accepted_costs(earlier: object, comparison: Json) -> list[Json]:
    """The next comparison replaces this one, but not the record of what the site accepted."""
    costs = earlier if isinstance(earlier, list) else []
    if comparison.get("accepted"):
        return [*costs, {key: comparison[key] for key in ("at", "reason", "accepted")}]
    return costs


def _earlier(path: Path) -> Json:
    try:
        return read(path)
    except documents.NewerFormat as error:
        raise TuningError(f"{path} stays as it is: {error}") from None
    except TuningError:
        return {}
