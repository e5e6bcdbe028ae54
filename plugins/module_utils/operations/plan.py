"""Plan every area for a node."""

from typing import Optional, Sequence

from ..areas.registry import AREAS, require_areas
from ..planning import image_based
from ..planning.facts import Facts
from ..planning.plan import Plan
from ..planning.planner import plan_areas
from ..policy.variables import Policy


def make_plan(policy: Policy, facts: Facts, only: Optional[Sequence[str]] = None, awaits_drain: bool = False) -> Plan:
    require_areas(only or [])
    plan = plan_areas(AREAS, policy, facts, only, awaits_drain)
    # It comes first, since mending any other blocker of such a node would be wasted work.
    return {**plan, "blockers": image_based.blockers(policy, facts, plan["generation"]) + plan["blockers"]}
