# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Keep a node's diagnosis on the controller, or why it gave none."""

import contextlib
from pathlib import Path

from ansible.errors import AnsibleError

from ..module_utils.common import Json, Refusal, TuningError
from ..module_utils.policy.variables import resolve
from ..plugin_utils.action import TuningAction
from ..plugin_utils.diagnosis import files
from ..plugin_utils.fleet.fields import Fields
from ..plugin_utils.fleet.reading import hardware_class
from ..plugin_utils.fleet.topology import read_topology
from ..plugin_utils.site_variables import read_report_dir, read_variables


class ActionModule(TuningAction):
    def act(self, arguments: Json, task_vars: Json) -> Json:
        path = files.path_for(read_report_dir(task_vars, self.render), task_vars["inventory_hostname"])
        if self._task.check_mode:
            self._request(task_vars)
            return {"skipped": True, "msg": "Check mode traces no node."}
        try:
            self._diagnose(path, task_vars)
        except (TuningError, OSError, AnsibleError) as error:
            # The task has a fault of its own to tell.
            with contextlib.suppress(TuningError, OSError):
                files.store_failure(path, files.run_of(self._task), str(error))
            raise
        # Not the diagnosis itself, or the controller would hold a whole fleet's in its memory.
        return {"path": str(path)}

    def _request(self, task_vars: Json) -> Json:
        values = resolve(read_variables(task_vars, self.render, ignores_tuning=True)).values
        if values["root"]:
            raise Refusal("root", values["root"], "only a running node can be diagnosed; unset it")
        cpus = values["diagnose_cpus"] or ""
        return {"seconds": values["diagnose_seconds"], "cpus": cpus, "only_watch": values["diagnose_only_watch"]}

    def _diagnose(self, path: Path, task_vars: Json) -> None:
        request = self._request(task_vars)
        answer = self.call("node_diagnosis", request, task_vars)
        facts = Fields(answer["hardware"])
        hardware = hardware_class(facts, read_topology(facts.part("topology")).sockets)
        files.store(path, files.run_of(self._task), answer["diagnosis"], hardware, request["cpus"])
