"""How the plan for a search's candidate differs from any other. The node is drained, and keeps nothing of it."""

from ...module_utils.planning.facts import Facts
from ...module_utils.planning.plan import Plan
from ...module_utils.planning.scheduler_terms import is_about_the_lines
from ...module_utils.policy.variables import Policy, resolve
from ...module_utils.state.generation import BASE

_STILL_LENT = "A search for settings has not given the node back. Run search.yml on it again, which does."


def is_lent(facts: Facts) -> bool:
    return "loan" in facts["state"]["history"]


def for_search(policy: Policy, facts: Facts, gives_back: bool) -> Policy:
    """The search does its own measuring, and remembers which candidates did not boot.

    The BIOS returns to what the node has on record, whatever the inventory says by then.
    """
    values = {**policy.values, "gate": False, "retry_failed_trial": True}
    pin = facts["state"]["history"]["loan"]["bios"] if gives_back and is_lent(facts) else None
    return policy._replace(values={**values, "bios": resolve({"bios": pin}).values["bios"]} if pin else values)


def outside_a_search(plan: Plan, facts: Facts) -> Plan:
    """A gate or a rollback would take a candidate for what the node was."""
    return {**plan, "blockers": [_STILL_LENT, *plan["blockers"]]} if is_lent(facts) else plan


def default_of(facts: Facts) -> str:
    return facts["boot"]["default"] or BASE


def as_candidate(plan: Plan, facts: Facts) -> Plan:
    """No job starts on it, so the scheduler's configuration need not fit."""
    terms, generation = plan["scheduler"], plan["generation"]
    return {
        **plan,
        "scheduler": {**terms, "disagreements": []} if terms else None,
        "blockers": [blocker for blocker in plan["blockers"] if not is_about_the_lines(blocker)],
        "generation": {**generation, "is_for_this_boot": True} if generation["id"] == default_of(facts) else generation,
    }
