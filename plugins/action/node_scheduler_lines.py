# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gather the scheduler's lines from the plans of the play's hosts."""

from ..module_utils.common import Json
from ..plugin_utils import scheduler_lines
from ..plugin_utils.action import TuningAction


class ActionModule(TuningAction):
    def act(self, arguments: Json, task_vars: Json) -> Json:
        hosts, variables = task_vars["ansible_play_hosts_all"], task_vars["hostvars"]
        terms = {host: variables[host].get("_node_tuning", {}).get("plan", {}).get("scheduler") for host in hosts}
        return {"text": scheduler_lines.grouped({host: each for host, each in terms.items() if each})}
