# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps of a rollout, on the controller."""

import contextlib
import json
from typing import ClassVar, cast

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.utils.display import Display

from ..module_utils.common import Json, TuningError
from ..module_utils.policy.variables import FLEET_VARIABLES
from ..plugin_utils.action import TuningAction
from ..plugin_utils.fleet.findings import examine
from ..plugin_utils.fleet.page import write_page
from ..plugin_utils.node_planning import NodePlanner
from ..plugin_utils.rollout import first_read, hand_over, ledger, own_turn
from ..plugin_utils.rollout.carry_over import Reading
from ..plugin_utils.rollout.fleet import Fleet, Surveyed
from ..plugin_utils.rollout.node_change import NodeChange
from ..plugin_utils.rollout.progress import one_line
from ..plugin_utils.rollout.site import Site
from ..plugin_utils.rollout.turn import RunSettings, Turn
from ..plugin_utils.rollout.waiting import WaitingNode
from ..plugin_utils.site_variables import read_report_dir, read_single

_FLEET_STEPS = ["start", "survey", "arrange", "hand_over", "run", "summarize"]
_WAITING_STEPS = ["jobs", "drain", "borrow", "wait", "defer", "reopen", "miss"]
_CHANGING_STEPS = ["begin", "may_reboot", "weigh", "confirm", "resume", "restore", "conclude", "abandon"]
_ARGUMENT_OF = {"weigh": "comparison", "restore": "reason", "abandon": "reason"}


class ActionModule(TuningAction):
    ARGUMENTS: ClassVar[Json] = {
        "step": {"type": "str", "required": True, "choices": [*_FLEET_STEPS, *_WAITING_STEPS, *_CHANGING_STEPS]},
        "turn": {"type": "dict", "default": {}},
        "reason": {"type": "str"},
        "comparison": {"type": "dict"},
    }

    def act(self, arguments: Json, task_vars: Json) -> Json:
        step = arguments["step"]
        if step in _FLEET_STEPS:
            return cast(
                Json, getattr(self, f"_{step}")(self._fleet(task_vars, task_vars["ansible_play_hosts_all"]), task_vars)
            )
        if self._task.check_mode:
            return {"goes_on": False, "turn": {}}
        if "_node_tuning_run" not in task_vars:
            return self._own_turn(arguments, task_vars)
        run = self.render(task_vars["_node_tuning_run"])
        return (self._visit if step in _WAITING_STEPS else self._change)(arguments, run, task_vars)

    def _fleet(self, task_vars: Json, hosts: list[str]) -> Fleet:
        return Fleet.of_play(task_vars, read_report_dir(task_vars, self.render), hosts)

    def _is_changing(self, task_vars: Json) -> bool:
        return bool(task_vars.get("_node_tuning_rolls_out")) and not self._task.check_mode

    def _start(self, fleet: Fleet, task_vars: Json) -> Json:
        is_one_pass, takes_over = (read_single(task_vars, self.render, name) for name in ("one_pass", "take_over"))
        excuse = fleet.enter(is_one_pass, takes_over, Display().display) if self._is_changing(task_vars) else None
        fleet.start()
        return {"steps_aside": excuse is not None, "text": excuse or ""}

    def _survey(self, fleet: Fleet, task_vars: Json) -> Json:
        host, rules, terms = task_vars["inventory_hostname"], None, None
        try:
            planner = NodePlanner.of_host(self, task_vars)
            rules = {name: planner.site_policy.values[name] for name in FLEET_VARIABLES}
            reader = first_read.FirstRead(
                planner, fleet.queues, not self._task.check_mode, self._is_changing(task_vars)
            )
            reading = reader.read(host, fleet.left_as(host))
            terms = reader.planned.plan["scheduler"] if reader.planned else None
        except (TuningError, OSError, AnsibleError) as error:
            reading = Reading(first_read.unread(ledger.BLOCKED, one_line(error)))
        entry = reading.entry
        entry["groups"] = [*entry["groups"], *task_vars["group_names"]]
        if "change" not in entry:
            entry["read_at"] = self.mark_report_out_of_date(task_vars, entry["detail"])
        fleet.note(host, Surveyed(reading, rules, terms))
        return {"state": entry["state"]}

    def _arrange(self, fleet: Fleet, task_vars: Json) -> Json:
        return fleet.arrange(list(task_vars["groups"]), is_limited=bool(task_vars.get("ansible_limit")))

    def _hand_over(self, fleet: Fleet, task_vars: Json) -> Json:
        """As one text, in which Ansible takes nothing for a template or for a variable of its own."""
        # A node whose variables are at fault is blocked already.
        with contextlib.suppress(TuningError, AnsibleError):
            variables = hand_over.host_variables(self._connection, self._task, task_vars, self.render)
            variables["_node_tuning_rolls_back"] = bool(task_vars.get("_node_tuning_rolls_back"))
            return {"variables": json.dumps(variables, default=str)}
        return {"variables": "{}"}

    def _run(self, fleet: Fleet, task_vars: Json) -> Json:
        variables_of = hand_over.receiver(task_vars)

        def renew_page() -> None:
            write_page(fleet.directory.reports, examine(fleet.directory.reports, task_vars["groups"]))

        with contextlib.ExitStack() as stack:

            def make_site(run: RunSettings, rollout: str, began: float) -> Site:
                site = Site(
                    run, rollout, began, task_vars["ansible_forks"], variables_of, Display().display, renew_page
                )
                stack.callback(site.end_playbooks)
                return site

            if not self._task.check_mode:
                fleet.roll_out(make_site)
        return {}

    def _summarize(self, fleet: Fleet, task_vars: Json) -> Json:
        ended = fleet.conclude(bool(task_vars.get("_node_tuning_rolls_back")))
        return {**ended, "report_dir": read_report_dir(task_vars, self.render)}

    def _own_turn(self, arguments: Json, task_vars: Json) -> Json:
        """The play that surveyed the nodes may have had more of them than this one."""
        host, step = task_vars["inventory_hostname"], arguments["step"]
        fleet = self._fleet(task_vars, list(dict.fromkeys([*task_vars["groups"]["all"], host])))
        if step == "drain" and not fleet.decide_for(host, own_turn.to_drain):
            return {"goes_on": False, "turn": {}}
        run = fleet.run_settings()
        if step == "wait":
            timeout_s = read_single(task_vars, self.render, "drain_timeout")
            own_turn.wait(self._waiting_node(run, task_vars), timeout_s)
            if not fleet.decide_for(host, own_turn.to_start):
                return {"goes_on": False, "turn": {}}
            return self._change({**arguments, "step": "begin"}, run, task_vars)
        return (self._visit if step in _WAITING_STEPS else self._change)(arguments, run, task_vars)

    def _waiting_node(self, run: RunSettings, task_vars: Json) -> WaitingNode:
        return WaitingNode(
            NodePlanner.of_host(self, task_vars), run, task_vars["inventory_hostname"], Display().display, {}
        )

    def _visit(self, arguments: Json, run: RunSettings, task_vars: Json) -> Json:
        node = self._waiting_node(run, task_vars)
        if arguments["step"] == "miss":
            node.miss(one_line(arguments["reason"]))
        else:
            node.take(arguments["step"])
        self._mark_old_report(node, task_vars)
        return {"goes_on": node.entry["state"] in ledger.WAITING, "turn": {}}

    def _change(self, arguments: Json, run: RunSettings, task_vars: Json) -> Json:
        host, step = task_vars["inventory_hostname"], arguments["step"]
        change = NodeChange(NodePlanner.of_host(self, task_vars), run, host, Display().display, arguments["turn"])
        try:
            goes_on = getattr(change, step)(*([arguments[_ARGUMENT_OF[step]]] if step in _ARGUMENT_OF else []))
        except (TuningError, OSError, AnsibleConnectionFailure) as error:
            # The rescue needs what was carried too.
            return {"failed": True, "msg": one_line(error), "turn": change.carried}
        self._mark_old_report(change, task_vars)
        return {"changed": goes_on and step in ("begin", "restore"), "goes_on": goes_on, "turn": change.carried}

    def _mark_old_report(self, turn: Turn, task_vars: Json) -> None:
        state, detail = turn.entry["state"], turn.entry["detail"]
        if state == ledger.LOST or (state == ledger.DOWN and detail.startswith("unreachable")):
            turn.note({"read_at": self.mark_report_out_of_date(task_vars, detail)})
