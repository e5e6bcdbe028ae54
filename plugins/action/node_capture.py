# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Keep a node's capture on the controller."""

import base64
import tempfile
from pathlib import Path
from typing import ClassVar

from ..module_utils.common import Json, Refusal
from ..module_utils.drivers.schedulers import drain
from ..module_utils.host.tree import Host
from ..module_utils.operations.capture import digests_of
from ..module_utils.policy.variables import site_paths
from ..module_utils.state.changes import replace_file
from ..plugin_utils import documents
from ..plugin_utils.action import TuningAction
from ..plugin_utils.captures.opening import open_capture
from ..plugin_utils.site_variables import read_policy


class ActionModule(TuningAction):
    ARGUMENTS: ClassVar[Json] = {}

    def act(self, arguments: Json, task_vars: Json) -> Json:
        policy = read_policy(task_vars, self.render)
        values, settings = policy.values, site_paths(policy)
        if values["root"]:
            raise Refusal("root", values["root"], "a capture is taken of the node itself; unset it")
        name = documents.file_name(task_vars["inventory_hostname"]).removesuffix(".json")
        path = Path(values["report_dir"], "captures", f"{name}.tar.gz").expanduser().absolute()
        scheduler = drain.settings_of(values)
        request = {"folder": f"capture-{name}", "scheduler": scheduler, "settings": settings}
        captured = self.call("node_capture", request, task_vars)
        archive = base64.b64decode(captured["archive"])
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(archive)
            with open_capture(file.name) as capture:
                replayed = digests_of(capture.facts(scheduler, settings))
        if not self._task.check_mode:
            # Not every user of the controller may read a node's boot files.
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            replace_file(Host(), str(path), archive)
        differences = sorted(part for part, digest in captured["digests"].items() if replayed.get(part) != digest)
        return {"path": str(path), "size": len(archive), "differences": differences}
