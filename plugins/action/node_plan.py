# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Plan on the controller, from one read of the node."""

import os
from typing import ClassVar

from ..module_utils.common import Json, Refusal, TuningError
from ..module_utils.facts import read_facts
from ..module_utils.host.services import SCHEDULERS
from ..module_utils.host.tree import Host
from ..module_utils.pins import read_pins
from ..module_utils.planning.planner import awaits_reboot, make_plan
from ..module_utils.planning.summary import summary
from ..module_utils.policy.variables import for_hardware, shareable
from ..plugin_utils import measuring, pin_facts
from ..plugin_utils.action import TuningAction
from ..plugin_utils.site_variables import read_policy


class ActionModule(TuningAction):
    ARGUMENTS: ClassVar[Json] = {
        "areas": {"type": "list", "elements": "str"},
        "allow_capture": {"type": "bool", "default": False},
        "ignore_policy": {"type": "bool", "default": False},
        "survey": {"type": "bool", "default": False},
    }

    def act(self, arguments: Json, task_vars: Json) -> Json:
        policy = read_policy(task_vars, self._templar.template, arguments["ignore_policy"])
        root = policy.values["root"]
        if root and not arguments["allow_capture"]:
            raise Refusal("root", root, "only plan.yml plans for a capture; unset it to work on the node itself")
        facts = _read_capture(root) if root else self.call("node_facts", {}, task_vars)["ansible_facts"]["hpc_node"]
        policy = for_hardware(policy, facts)
        measuring.require_settings(policy)
        facts["pins"] = pin_facts.gather(
            policy.values, facts, arguments["areas"] or [], lambda request: self._read_pins(request, root, task_vars)
        )
        plan = make_plan(policy, facts, arguments["areas"] or None)
        facts["pins"] = pin_facts.without_payloads(facts["pins"])
        if "kernel" in plan["steps"]:
            step = plan["steps"]["kernel"]
            step["sources"] = (
                pin_facts.kernel_sources(step["pin"], facts["pins"]["package_suffix"]) if step["installs"] else []
            )
        survey: Json = {"work": [], "awaits_promotion": False, "gate": {"is_open": False, "is_under_way": False}}
        is_gated = False
        # Such a plan holds only the BIOS, and staging it would drop the rest.
        awaits_topology = plan["steps"].get("bios", {}).get("boots_untuned")
        if arguments["survey"] and not plan["blockers"] and not root and not awaits_topology:
            found = self.call("node_survey_info", {"generation": plan["generation"]}, task_vars)
            survey = {key: found[key] for key in survey}
            if arguments["areas"] and policy.values["gate"]:
                raise policy.refusal("gate", "roles used alone cannot be gated; run tune-worker.yml, or write false")
            is_gated = measuring.gate_is_due(policy.values, plan, facts, survey)
        record = survey["gate"]
        return {
            **survey,
            "gate": {
                "is_due": is_gated and not self._task.check_mode,
                "is_under_way": record["is_under_way"],
                "is_abandoned": record["is_open"] and not policy.values["gate"],
            },
            "has_policy": not arguments["ignore_policy"],
            "plan": plan,
            "facts": facts,
            "policy": shareable(policy),
            "summary": summary(plan),
            "areas": arguments["areas"] or [],
            "awaits_reboot": awaits_reboot(plan, facts),
            "scheduler_units": [unit for scheduler in SCHEDULERS.values() for unit in scheduler.units],
        }

    def _read_pins(self, request: Json, root: str | None, task_vars: Json) -> Json:
        if root:
            return read_pins(Host(_directory(root)), request)
        return dict(self.call("node_pins_info", {"request": request}, task_vars)["pins"])


def _directory(root: str) -> str:
    return os.path.realpath(os.path.expanduser(root))


def _read_capture(root: str) -> Json:
    directory = _directory(root)
    if not os.path.isdir(directory) or directory == "/":
        raise Refusal("root", root, "name a directory on the controller that holds a node's sys and proc, unpacked")
    try:
        return read_facts(Host(directory))
    except TuningError as error:
        raise Refusal("root", root, str(error)) from None
