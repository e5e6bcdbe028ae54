"""The policy as a rollout or a rollback takes it, and as a node's history keeps it."""

from ...module_utils.common import Json
from ...module_utils.planning.facts import Facts
from ...module_utils.planning.plan import Plan
from ...module_utils.policy.pins import NEWEST
from ...module_utils.policy.variables import NODE_VARIABLES, Policy, resolve
from ...module_utils.state import history
from ...module_utils.state.generation import pinned_kernel


def for_rollout(policy: Policy, facts: Facts, is_rollback: bool, is_live: bool) -> Policy:
    if is_rollback:
        is_to_untuned = policy.values["rollback_to"] == "untuned"
        kept = {name: value for name, value in policy.written.items() if name not in (*NODE_VARIABLES, "hardware")}
        policy = resolve({**kept, **(history.UNTUNED if is_to_untuned else facts["state"]["history"]["way_back"])})
    values = dict(policy.values)
    values.update((name, True) for name in ("reboot", "gate") if not policy.is_explicit(name))
    # The earlier policy may well be the slower one.
    values["gate"] &= not is_rollback
    if is_live:
        # Jobs are running, so it can be neither measured nor rebooted.
        values.update(gate=False, reboot=False)
    failed = facts["state"]["failed_trial"]
    values["retry_failed_trial"] |= failed is not None and failed["may_be_power_cut"]
    return policy._replace(values=values)


def to_record(policy: Policy, plan: Plan) -> Json:
    """With the hardware rule's values in place, and the newest kernel by its name."""
    variables = {name: value for name, value in policy.written.items() if name in NODE_VARIABLES}
    pin, release = policy.values["kernel"], pinned_kernel(plan["generation"]["sections"])
    if pin and pin["release"] == NEWEST and release:
        variables["kernel"] = {"release": release, "required_modules": pin["required_modules"]}
    return {**variables, "profile": policy.values["profile"]}


def unrecorded(policy: Policy, facts: Facts, plan: Plan) -> Json | None:
    """What the node's history lacks, once this plan is in effect."""
    recorded, variables = facts["state"]["history"], to_record(policy, plan)
    is_same = recorded["digest"] == history.digest(plan["generation"]) and not recorded["is_changing"]
    is_current = is_same and (recorded["current"] == variables or not plan["generation"]["sections"])
    return None if is_current or plan["reboot_reasons"] else variables
