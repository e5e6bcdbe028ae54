# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Turn the nodes' files into a page and a summary, on the controller."""

import gc
from pathlib import Path
from typing import ClassVar

from ..module_utils.common import Json
from ..module_utils.policy.variables import VARIABLES
from ..plugin_utils.action import TuningAction
from ..plugin_utils.diagnosis import files as diagnosis_files
from ..plugin_utils.diagnosis import findings
from ..plugin_utils.diagnosis import page as diagnosis_page
from ..plugin_utils.diagnosis import summary as diagnosis_summary
from ..plugin_utils.fleet.findings import examine
from ..plugin_utils.fleet.page import PAGE, write_page
from ..plugin_utils.fleet.summary import summarise


class ActionModule(TuningAction):
    ARGUMENTS: ClassVar[Json] = {
        "directory": {"type": "path"},
        "hosts": {"type": "list", "elements": "str"},
        "page": {"type": "str", "choices": ["fleet", "diagnosis"], "default": "fleet"},
    }

    def act(self, arguments: Json, task_vars: Json) -> Json:
        # This process ends with the task, and searching so many objects for cycles would take seconds.
        gc.disable()
        directory = Path(arguments["directory"] or VARIABLES["report_dir"].default).absolute()
        if arguments["page"] == "diagnosis":
            return self._report_diagnoses(directory, arguments["hosts"] or [])
        fleet, path = examine(directory, task_vars["groups"]), str(directory / PAGE)
        summary = summarise(fleet, arguments["hosts"])
        if self._task.check_mode:
            summary += "\nCheck mode writes no HOST.json, so all of this is from earlier runs."
        else:
            write_page(directory, fleet)
        return {"summary": summary, "path": path}

    def _report_diagnoses(self, directory: Path, hosts: list[str]) -> Json:
        is_dry, path = self._task.check_mode, directory / diagnosis_files.FOLDER / PAGE
        found = findings.examine(directory, diagnosis_files.run_of(self._task), [] if is_dry else hosts)
        if is_dry:
            ending = "Check mode traces no node and writes no page, so anything above is from earlier runs."
        else:
            diagnosis_page.write(path, found)
            ending = f"Page: {path}"
        return {"summary": f"{diagnosis_summary.summarise(found)}\n{ending}", "path": str(path)}
