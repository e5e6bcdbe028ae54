# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Check that a node's BMC could reset it, or reset a node that has stayed silent."""

import functools
from typing import ClassVar

from ..module_utils.common import Json, TuningError
from ..plugin_utils import bmc_reset
from ..plugin_utils.action import TuningAction
from ..plugin_utils.rebooting_node import RebootingNode
from ..plugin_utils.site_variables import read_variables

# In the reboot module's message, if it never saw a new boot id.
_NEVER_BOOTED = "last boot time check"


class ActionModule(TuningAction):
    ARGUMENTS: ClassVar[Json] = {
        "planned": {"type": "dict", "required": True},
        "failed_reboot": {"type": "dict"},
        "identity": {"type": "dict", "default": {}},
        "test_command": {"type": "str", "default": "true"},
    }

    def act(self, arguments: Json, task_vars: Json) -> Json:
        planned, reboot = arguments["planned"], arguments["failed_reboot"]
        # The password comes from the host's variables, so that it is never a task's argument.
        values = {**planned["policy"], "bmc_password": read_variables(task_vars, self.render).get("bmc_password")}
        if reboot is None:
            call = functools.partial(self.call, task_vars=task_vars)
            is_rollback = bool(task_vars.get("_node_tuning_rolls_back"))
            return bmc_reset.check(values, planned["facts"], planned["plan"], call, is_rollback)._asdict()
        if self._task.check_mode or not values["bmc_reset"] or not reboot.get("rebooted"):
            raise TuningError(reboot["msg"])
        node = RebootingNode(self, arguments["test_command"])
        outcome = bmc_reset.recover(values, arguments["identity"], node, _NEVER_BOOTED not in reboot["msg"])
        return {"failed": True, "changed": outcome.is_reset, "msg": outcome.message}
