# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Look at an image, and work out what goes into it."""

from typing import ClassVar

from ..module_utils.common import PREFIX, Json, TuningError
from ..module_utils.drivers.schedulers.registry import UNITS
from ..module_utils.state import documents, files
from ..plugin_utils.action import TuningAction
from ..plugin_utils.diskless.exports import Exports
from ..plugin_utils.diskless.image_policy import image_policy
from ..plugin_utils.site_variables import read_policy


class ActionModule(TuningAction):
    ARGUMENTS: ClassVar[Json] = {"root": {"type": "str"}}

    def act(self, arguments: Json, task_vars: Json) -> Json:
        policy = read_policy(task_vars, self.render)
        root = arguments["root"] or policy.values["image_root"]
        if not root and self._connection.transport == "local":
            raise TuningError(f"this host is the controller itself; name the image's directory in {PREFIX}image_root")
        image = self.call("node_image_info", {"root": root or "/"}, task_vars)["image"]
        generations = Exports(policy.values["report_dir"]).generations()
        record = {"format": documents.FORMAT, "policy": image_policy(policy), "generations": generations}
        return {**image, "scheduler_units": UNITS, "record": record, "record_path": files.IMAGE.path}
