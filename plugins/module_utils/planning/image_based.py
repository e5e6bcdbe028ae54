"""An ostree or bootc node is refused, whatever the plan. What an earlier release did to one can stay, or be undone."""

from typing import List

from ..drivers.boot import ostree
from ..policy.variables import Policy
from ..state.generation import Generation
from ..state.store import PROGRAM
from .context import is_way_back
from .facts import Facts, booted_sections


def blockers(policy: Policy, facts: Facts, generation: Generation) -> List[str]:
    if facts["boot"]["problem"] != ostree.PROBLEM and not ostree.is_started_by(facts["kernel"]["cmdline"]):
        return []
    # A diskless image that has the program plans at each boot, and a blocker would close the node.
    is_built_in = facts["boot"]["is_diskless"] and PROGRAM in facts["installed"]["sha256"]
    if is_way_back(policy, facts) or is_built_in or generation["sections"] in ({}, booted_sections(facts)):
        return []
    return [f"Nothing can be tuned, because {ostree.PROBLEM}. Put the tuning in the image, and leave this node out."]
