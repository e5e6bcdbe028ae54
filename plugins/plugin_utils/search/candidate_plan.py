"""How the plan for a search's candidate differs from any other. The node is drained, and keeps nothing of it."""

from ...module_utils.planning.facts import Facts
from ...module_utils.planning.plan import Plan
from ...module_utils.planning.scheduler_terms import is_about_the_lines
from ...module_utils.policy.variables import Policy
from ...module_utils.state.generation import BASE


def for_search(policy: Policy) -> Policy:
    """The search does its own measuring, and remembers which candidates did not boot."""
    return policy._replace(values={**policy.values, "gate": False, "retry_failed_trial": True})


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
