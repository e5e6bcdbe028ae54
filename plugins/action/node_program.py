# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Install the zipapp through Ansible's copy, unless the facts show it current."""

import hashlib
import tempfile
from typing import ClassVar

from ..module_utils.common import Json
from ..module_utils.state.store import PROGRAM
from ..plugin_utils import zipapp
from ..plugin_utils.action import TuningAction


class ActionModule(TuningAction):
    ARGUMENTS: ClassVar[Json] = {
        "installed": {"type": "dict", "required": True},
        "root": {"type": "str", "default": ""},
    }

    def act(self, arguments: Json, task_vars: Json) -> Json:
        program = zipapp.build(arguments["installed"]["python"])
        if hashlib.sha256(program).hexdigest() == arguments["installed"]["sha256"].get(PROGRAM):
            return {}
        with tempfile.NamedTemporaryFile(prefix="node-tuning-") as source:
            source.write(program)
            source.flush()
            task = self._task.copy()
            path = arguments["root"] + PROGRAM
            task.args = {"src": source.name, "dest": path, "owner": "root", "group": "root", "mode": "0755"}
            copy = self._shared_loader_obj.action_loader.get(
                "ansible.legacy.copy",
                task=task,
                connection=self._connection,
                play_context=self._play_context,
                loader=self._loader,
                templar=self._templar,
                shared_loader_obj=self._shared_loader_obj,
            )
            return dict(copy.run(task_vars=task_vars))
