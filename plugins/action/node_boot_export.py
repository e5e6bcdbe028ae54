# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Record what a diskless node is to boot with, or write the classes of all that are recorded."""

from typing import ClassVar

from ..module_utils.common import Json
from ..module_utils.host.tree import Host
from ..module_utils.settings.checks import listing
from ..module_utils.state.changes import Changes
from ..plugin_utils.action import TuningAction
from ..plugin_utils.diskless.exports import Exports


class ActionModule(TuningAction):
    ARGUMENTS: ClassVar[Json] = {
        "planned": {"type": "dict", "required": True},
        "state": {"type": "str", "choices": ["recorded", "published"], "required": True},
    }

    def act(self, arguments: Json, task_vars: Json) -> Json:
        planned = arguments["planned"]
        exports = Exports(planned["policy"]["report_dir"])
        if arguments["state"] == "recorded":
            if not self._task.check_mode:
                exports.record(task_vars["inventory_hostname"], planned["plan"]["generation"])
            return {}
        changes = Changes(Host(), self._task.check_mode)
        classes = exports.publish(changes)
        lines = [
            f"{exports.directory / each['name']}: {listing(each['members'])}; "
            + " ".join([*each["arguments"], *["and an early initrd"] * each["has_initrd"]])
            for each in classes
        ]
        summary = "\n".join(lines) or "No node needs a kernel argument or an early initrd."
        return {"changed": bool(changes.log), "classes": classes, "summary": summary}
