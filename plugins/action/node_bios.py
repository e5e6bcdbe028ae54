# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Queue BIOS attributes at the node's BMC."""

from typing import ClassVar

from ..module_utils.common import Json
from ..module_utils.policy.pins import bios_attributes
from ..module_utils.policy.variables import resolve
from ..plugin_utils.action import TuningAction
from ..plugin_utils.redfish.bios import RedfishBios
from ..plugin_utils.role_variables import RoleVariables
from ..plugin_utils.site_variables import read_variables


class ActionModule(TuningAction):
    ARGUMENTS: ClassVar[Json] = {
        "attributes": {"type": "dict", "required": True},
        "identity": {"type": "dict", "default": {}},
    }

    def act(self, arguments: Json, task_vars: Json) -> Json:
        # The password comes from the host's variables, so that it is never a task's argument.
        variables = RoleVariables(self._task, task_vars, read_variables(task_vars, self.render), ["bios"])
        bios = RedfishBios(resolve(variables.given).values, arguments["identity"])
        sent = bios.queue(bios_attributes(arguments["attributes"]), self._task.check_mode)
        queued = "".join(f"{name}={value}\n" for name, value in sorted(sent.items()))
        return {"changed": bool(sent), "sent": sent, "diff": {"before": "", "after": queued}}
