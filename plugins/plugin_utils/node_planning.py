"""From a host's variables to its plan: read the policy, read the node, and plan on the controller."""

from typing import NamedTuple, cast

from ..module_utils.common import PREFIX, Json, Refusal, TuningError
from ..module_utils.drivers.schedulers import drain
from ..module_utils.operations.compliance import Compliance
from ..module_utils.operations.pins import PinRequest
from ..module_utils.operations.plan import make_plan
from ..module_utils.planning.facts import Facts, Pins
from ..module_utils.planning.plan import Plan
from ..module_utils.policy.variables import Policy, for_hardware, resolve, site_paths
from ..module_utils.state.files import SchedulerSettings
from . import measuring, pin_facts
from .action import TuningAction, is_in_rollout
from .captures.opening import Capture, open_capture
from .role_variables import RoleVariables
from .rollout.policies import for_rollout
from .search.candidate_plan import as_candidate, for_search, outside_a_search
from .site_variables import read_policy

_PINS = ("kernel", "microcode", "bios")
NOT_CHECKED: Compliance = {"checks": [], "faults": [], "advisories": {}, "leftovers": []}


class Planned(NamedTuple):
    policy: Policy
    facts: Facts
    plan: Plan
    # The checks of the generation that the node booted, where they were asked for.
    compliance: Compliance


class NodePlanner:
    def __init__(
        self, action: TuningAction, task_vars: Json, site_policy: Policy, ignores_policy: bool = False
    ) -> None:
        self._action, self._task_vars, self._ignores_policy = action, task_vars, ignores_policy
        self.site_policy = site_policy
        self.is_rollback = bool(task_vars.get("_node_tuning_rolls_back"))
        self.is_search = bool(task_vars.get("_node_tuning_in_search"))
        self._is_live = bool(task_vars.get("_node_tuning_step", {}).get("turn", {}).get("is_live"))
        self._root = self.site_policy.values["root"]
        self._capture: Capture | None = None

    @classmethod
    def of_host(cls, action: TuningAction, task_vars: Json) -> "NodePlanner":
        return cls(action, task_vars, read_policy(task_vars, action.render))

    def call(self, module: str, arguments: Json) -> Json:
        return self._action.call(module, arguments, self._task_vars)

    def plan(self, areas: list[str] | None = None, allows_capture: bool = False, awaits_drain: bool = False) -> Planned:
        if not (self._root and allows_capture):
            return self._plan("node_facts", areas or [], awaits_drain)
        with open_capture(self._root) as self._capture:
            planned = self._plan("node_facts", areas or [], awaits_drain=False)
            self._capture.mark(planned.facts, planned.plan)
        return planned

    def plan_and_check(self, awaits_drain: bool) -> Planned:
        return self._plan("node_standing_info", [], awaits_drain=awaits_drain)

    def disagreements_as_restored(self, settings: SchedulerSettings) -> list[str]:
        """Of the scheduler with the node's recorded policy. The site may have raised its offer for the new one."""
        facts: Facts = self.call("node_facts", {"scheduler": settings})["ansible_facts"]["hpc_node"]
        recorded = facts["state"]["history"]["current"]
        sizes = {name: value for name, value in recorded.items() if name not in _PINS}
        plan = make_plan(resolve({**sizes, **settings}), {**facts, "pins": {}})
        return plan["scheduler"]["disagreements"] if plan["scheduler"] else []

    def _plan(self, module: str, areas: list[str], awaits_drain: bool) -> Planned:
        if self._root and not self._capture:
            raise Refusal("root", self._root, "only plan.yml plans for a capture; unset it to work on the node itself")
        facts, compliance = self._read(module, self.site_policy)
        policy = for_hardware(self.site_policy, facts)
        if drain.settings_of(policy.values) != drain.settings_of(self.site_policy.values):
            facts, compliance = self._read(module, policy)
        if is_in_rollout(self._task_vars):
            policy = for_rollout(policy, facts, self.is_rollback, self._is_live)
        if self.is_search:
            policy = for_search(policy, facts, bool(self._task_vars.get("_node_tuning_gives_back")))
        if facts["is_booted"] and (set(site_paths(policy)) - set(facts["settings"]) or _lacks_gres(policy, facts)):
            # A rollback learns its policy from the first read.
            facts, compliance = self._read(module, policy)
        if facts["boot"]["is_diskless"]:
            policy = policy._replace(values={**policy.values, "reboot": False})
        measuring.require_settings(policy)
        facts["pins"] = pin_facts.gather(policy.values, facts, areas, self._read_pins)
        plan = make_plan(policy, facts, areas or None, awaits_drain)
        plan = (as_candidate if self.is_search else outside_a_search)(plan, facts)
        facts["pins"] = pin_facts.without_payloads(facts["pins"])
        if "kernel" in plan["steps"]:
            step = plan["steps"]["kernel"]
            step["sources"] = (
                pin_facts.kernel_sources(step["pin"], facts["pins"]["package_suffix"]) if step["installs"] else []
            )
        return Planned(policy, facts, plan, compliance)

    def _read(self, module: str, policy: Policy) -> tuple[Facts, Compliance]:
        scheduler, settings = drain.settings_of(policy.values), site_paths(policy)
        if self._capture:
            return self._capture.facts(None if self._ignores_policy else scheduler, settings), NOT_CHECKED
        arguments = {"scheduler": scheduler, "settings": settings, "gres": policy.values["virtual_numa"] != "none"}
        result = self.call(module, {} if self._ignores_policy else arguments)
        return result["ansible_facts"]["hpc_node"], result.get("standing", NOT_CHECKED)

    def _read_pins(self, request: PinRequest) -> Pins:
        if self._capture:
            return self._capture.pins(request)
        return cast(Pins, self.call("node_pins_info", {"request": request})["pins"])


def _lacks_gres(policy: Policy, facts: Facts) -> bool:
    offer = (facts["scheduler"] and facts["scheduler"]["offer"]) or {}
    return policy.values["virtual_numa"] != "none" and offer.get("checks_gres", False) and "gres" not in offer


def require_agreement(variables: RoleVariables, planned: Planned, areas: list[str]) -> None:
    """A role's own variables must not change what the roles before it have applied or were told.

    Before a reboot they may still shape those areas, as virtual NUMA nodes do the pools of huge pages.
    """
    news, earlier = variables.news(), variables.earlier_areas(areas)
    if not news or not earlier or (planned.plan["reboot_reasons"] and not variables.overrules_a_role()):
        return
    # The facts describe only this role's pins, so those cannot be planned a second time.
    changed = [area for area in earlier if area in _PINS and area in news]
    others = [area for area in earlier if area not in _PINS]
    policies = (for_hardware(resolve(variables.without_news()), planned.facts), planned.policy)
    before, now = (make_plan(policy, planned.facts, others)["generation"]["sections"] for policy in policies)
    changed += [area for area in others if before.get(area) != now.get(area)]
    if changed:
        raise TuningError(
            f"This role has its own value of {', '.join(PREFIX + name for name in news)}, which would change what an "
            f"earlier role set for {', '.join(changed)}. A node has one policy, so give both roles the same value, or "
            "set it once for the play or in the inventory. This role has changed nothing."
        )
