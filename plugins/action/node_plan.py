# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Plan on the controller, from one read of the node."""

from typing import ClassVar

from ansible.errors import AnsibleError

from ..module_utils.common import PREFIX, Json, TuningError
from ..module_utils.drivers.schedulers.registry import UNITS
from ..module_utils.operations.dry_run import Remaining
from ..module_utils.operations.plan_summary import summary, timeouts
from ..module_utils.planning.facts import Facts
from ..module_utils.planning.plan import Plan
from ..module_utils.planning.planner import awaits_reboot
from ..module_utils.policy.slips import resolve_as_typed
from ..module_utils.policy.variables import shareable
from ..plugin_utils import energy, measuring
from ..plugin_utils.action import TuningAction, is_in_rollout
from ..plugin_utils.boot_steps import boot_steps
from ..plugin_utils.node_planning import NodePlanner, require_agreement
from ..plugin_utils.role_variables import RoleVariables
from ..plugin_utils.rollout import identity, policies
from ..plugin_utils.site_variables import read_variables

_NOTHING: Remaining = {
    "work": [],
    "awaits_promotion": False,
    "gate": {"is_open": False, "is_under_way": False, "has_passed": False},
}


class ActionModule(TuningAction):
    ARGUMENTS: ClassVar[Json] = {
        "areas": {"type": "list", "elements": "str"},
        "allow_capture": {"type": "bool", "default": False},
        "ignore_policy": {"type": "bool", "default": False},
        "survey": {"type": "bool", "default": False},
    }

    def act(self, arguments: Json, task_vars: Json) -> Json:
        areas, ignores_policy = arguments["areas"] or [], arguments["ignore_policy"]
        try:
            visible = read_variables(task_vars, self.render, ignores_policy)
            variables = RoleVariables(self._task, task_vars, visible, areas, tunes=arguments["survey"])
            site_policy = resolve_as_typed(visible if ignores_policy else variables.given)
            planner = NodePlanner(self, task_vars, site_policy, ignores_policy)
            planned = planner.plan(areas, arguments["allow_capture"])
        except (TuningError, OSError, AnsibleError) as error:
            self.mark_report_out_of_date(task_vars, str(error))
            raise
        require_agreement(variables, planned, areas)
        policy, facts, plan = planned.policy, planned.facts, planned.plan
        dry_run = _NOTHING
        is_gated = False
        if arguments["survey"]:
            # A rollout has settled who has the node, and only asks whether that still holds.
            obstacle = identity.obstacle(facts, policy.values["take_over"] and not is_in_rollout(task_vars))
            plan["blockers"] += [obstacle] if obstacle else []
            self._require_remote(plan, policy.values, facts)
        # Such a plan holds only the BIOS, and staging it would drop the rest.
        awaits_topology = "bios" in plan["steps"] and plan["steps"]["bios"]["boots_untuned"]
        if arguments["survey"] and not plan["blockers"] and not facts["is_capture"] and not awaits_topology:
            found = planner.call("node_survey_info", {"generation": plan["generation"]})
            dry_run = {"work": found["work"], "awaits_promotion": found["awaits_promotion"], "gate": found["gate"]}
            if areas and policy.values["gate"]:
                raise policy.refusal("gate", "roles used alone cannot be measured; run tune-worker.yml, or write false")
            is_gated = measuring.gate_is_due(policy.values, plan, facts, dry_run)
        # A change that is already in effect must still reach the gate, which takes it back.
        if is_gated and not dry_run["gate"]["is_under_way"]:
            energy.require_meter_for_gate(policy.values, planner.call)
        record = dry_run["gate"]
        return {
            **dry_run,
            "gate": {
                "is_due": is_gated and not self._task.check_mode,
                "is_under_way": record["is_under_way"],
                "is_abandoned": record["is_open"] and not policy.values["gate"],
            },
            "boot": boot_steps(plan, facts, policy.values["reboot"], dry_run["awaits_promotion"], planner.is_search),
            "has_policy": not ignores_policy,
            "plan": plan,
            "facts": facts,
            "policy": shareable(policy),
            "summary": "\n".join([summary(plan), *timeouts(plan, policy.values)]),
            "areas": areas,
            "role_variables": variables.for_the_next_role(),
            "awaits_reboot": awaits_reboot(plan, facts),
            "unrecorded_policy": policies.unrecorded(policy, facts, plan),
            "scheduler_units": UNITS,
        }

    def _require_remote(self, plan: Plan, values: Json, facts: Facts) -> None:
        is_local = self._connection.transport == "local"
        if is_local and values["reboot"] and plan["reboot_reasons"] and facts["is_booted"]:
            raise TuningError(
                f"A trial boot needs a controller that outlives it, and this run is on the node itself, as under "
                f"ansible-pull. Set {PREFIX}reboot=false here, and leave reboots to rollout.yml."
            )
