# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Watch, pause, resume or stop a rollout, through its report directory."""

from typing import ClassVar

from ansible.utils.display import Display

from ..module_utils.common import Json
from ..plugin_utils.action import TuningAction
from ..plugin_utils.rollout import control, status
from ..plugin_utils.rollout.directory import Directory
from ..plugin_utils.rollout.orders import PAUSE, RESUME, STOP
from ..plugin_utils.rollout.turn import RunSettings
from ..plugin_utils.site_variables import read_report_dir, read_single


class ActionModule(TuningAction):
    ARGUMENTS: ClassVar[Json] = {"order": {"type": "str", "choices": [PAUSE, RESUME, STOP]}}

    def act(self, arguments: Json, task_vars: Json) -> Json:
        directory, order = Directory(read_report_dir(task_vars, self.render)), arguments["order"]
        if not order:
            found = status.read_status(directory)
            text = status.in_words(found) if found else f"No rollout has used {directory.reports}."
            return {"status": found or {}, "text": text}
        if self._task.check_mode:
            return {"changed": True, "text": f"Check mode gives no order to {order}.", "to_reopen": []}
        text = control.give_order(directory, order, read_single(task_vars, self.render, "reason") or "")
        hosts = list(task_vars["ansible_play_hosts_all"]) if order == STOP else []
        run = RunSettings(report_dir=str(directory.reports), jobs_dir="", is_one_pass=True, reboot_windows=[], nodes=0)
        to_reopen = control.adopt_the_waiting(directory, hosts, Display().display)
        return {"changed": True, "text": text, "to_reopen": to_reopen, "run": run}
