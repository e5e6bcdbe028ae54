# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps of a rollout, on the controller."""

from typing import ClassVar

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.utils.display import Display

from ..module_utils.common import Json, TuningError
from ..plugin_utils.action import TuningAction
from ..plugin_utils.node_planning import NodePlanner
from ..plugin_utils.rollout import fleet, ledger
from ..plugin_utils.rollout.first_read import first_entry
from ..plugin_utils.rollout.ledger import Ledger
from ..plugin_utils.rollout.node_change import NodeChange
from ..plugin_utils.rollout.progress import one_line
from ..plugin_utils.site_variables import read_policy, read_report_dir

_NODE_STEPS = ["drain", "wait", "confirm", "resume", "restore", "conclude", "abandon"]


class ActionModule(TuningAction):
    ARGUMENTS: ClassVar[Json] = {
        "step": {"type": "str", "required": True, "choices": ["start", "survey", "arrange", "summarize", *_NODE_STEPS]},
        "turn": {"type": "dict", "default": {}},
        "reason": {"type": "str"},
    }

    def act(self, arguments: Json, task_vars: Json) -> Json:
        # Ansible makes this directory for one run, and removes it afterwards.
        book, step = Ledger(constants.DEFAULT_LOCAL_TMP), arguments["step"]
        if step == "start":
            book.start()
            return {}
        if step == "survey":
            return self._read_node(book, task_vars)
        if step == "arrange":
            hosts, groups = list(task_vars["ansible_play_hosts_all"]), list(task_vars["groups"])
            waves = fleet.arrange(book, hosts, groups, task_vars["ansible_forks"])
            return {"ansible_facts": {"_node_tuning_waves": waves}}
        if step == "summarize":
            report_dir = read_report_dir(task_vars, self.render)
            is_rollback = bool(task_vars.get("_node_tuning_rolls_back"))
            return fleet.conclude(book, report_dir, is_rollback, not self._task.check_mode)
        return self._take_step(book, arguments, task_vars)

    def _planner(self, task_vars: Json) -> NodePlanner:
        return NodePlanner(self, task_vars, read_policy(task_vars, self.render))

    def _read_node(self, book: Ledger, task_vars: Json) -> Json:
        host, is_rollout = task_vars["inventory_hostname"], bool(task_vars.get("_node_tuning_rolls_out"))
        try:
            found = first_entry(self._planner(task_vars), host, not self._task.check_mode, is_rollout)
        except (TuningError, OSError, AnsibleError) as error:
            found = {**ledger.UNREAD, "state": ledger.BLOCKED, "detail": one_line(error)}
        book.note(host, **found, groups=task_vars["group_names"])
        self._note_old_report(book, task_vars, found)
        return {"state": found["state"]}

    def _note_old_report(self, book: Ledger, task_vars: Json, node: Json) -> None:
        if node["is_unread"] or node["state"] == ledger.LOST:
            read_at = self.mark_report_out_of_date(task_vars, node["detail"])
            book.note(task_vars["inventory_hostname"], read_at=read_at)

    def _take_step(self, book: Ledger, arguments: Json, task_vars: Json) -> Json:
        if self._task.check_mode:
            return {"goes_on": False, "turn": {}}
        host, step = task_vars["inventory_hostname"], arguments["step"]
        change = NodeChange(self._planner(task_vars), book, host, Display().display, arguments["turn"])
        try:
            goes_on = getattr(change, step)(*([arguments["reason"]] if step in ("restore", "abandon") else []))
        except (TuningError, OSError, AnsibleConnectionFailure) as error:
            # The rescue needs what was carried too.
            return {"failed": True, "msg": one_line(error), "turn": change.carried}
        if not goes_on:
            self._note_old_report(book, task_vars, book.read()[host])
        return {"changed": goes_on and step in ("drain", "restore"), "goes_on": goes_on, "turn": change.carried}
