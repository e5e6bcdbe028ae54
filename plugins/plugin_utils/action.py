"""The part of run that all action plugins share."""

import abc
import contextlib
import re
from typing import Any, ClassVar

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.module_utils.ansible_release import __version__ as ansible_version
from ansible.plugins.action import ActionBase, normal

from ..module_utils.common import Json, TuningError
from . import documents, report
from .rollout import identity
from .site_variables import read_report_dir

# How Ansible's own code stops on a Python that is too old for it, or where it finds none: EL8's is not on the PATH.
_UNFIT_PYTHON = re.compile(
    r"future feature annotations|/ansible/module_utils/.*\n.*\n.*\nSyntaxError"
    r"|python[0-9.]*: (?:not found|No such file)"
)
_LAST_FOR_PYTHON_3_6 = "2.16"


def is_in_rollout(task_vars: Json) -> bool:
    return bool(task_vars.get("_node_tuning_in_rollout"))


class FailsWhenUnreachable(ActionBase):
    """A rollout ignores unreachable nodes, or Ansible would drop them uncounted. No step of ours may be skipped so."""

    def attempt(self, tmp: Any, task_vars: Json) -> Json:
        return dict(super().run(tmp, task_vars))

    def _execute_module(self, *arguments: Any, **options: Any) -> Json:
        result: Json = super()._execute_module(*arguments, **options)
        is_unfit = _UNFIT_PYTHON.search(f"{result.get('module_stdout')} {result.get('module_stderr')}")
        if is_unfit and not ansible_version.startswith(f"{_LAST_FOR_PYTHON_3_6}."):
            result["msg"] = (
                f"The node has no Python that ansible-core {ansible_version} can run on. Use ansible-core "
                f"{_LAST_FOR_PYTHON_3_6}, which runs on the Python 3.6 of EL8 and SLES 15, or install a later Python "
                "on the node, such as the package python3.12. If it has one, name it in ansible_python_interpreter."
            )
        return result

    def run(self, tmp: Any = None, task_vars: Json | None = None) -> Json:
        if is_in_rollout(task_vars or {}) and identity.is_orphan():
            return {"changed": False, "failed": True, "msg": "the rollout has been killed"}
        try:
            return self.attempt(tmp, task_vars or {})
        except AnsibleConnectionFailure as error:
            if not is_in_rollout(task_vars or {}):
                raise
            return {"changed": False, "failed": True, "msg": f"the node is unreachable: {error}"}


class ModuleAction(FailsWhenUnreachable, normal.ActionModule):
    """For a module that has no work on the controller."""


class TuningAction(FailsWhenUnreachable):
    ARGUMENTS: ClassVar[Json] = {}

    @abc.abstractmethod
    def act(self, arguments: Json, task_vars: Json) -> Json:
        """Return the task's result, or raise a TuningError."""

    def render(self, value: Any) -> Any:
        return self._templar.template(value)

    def mark_report_out_of_date(self, task_vars: Json, reason: str) -> str | None:
        """For a node that could not be read or planned. Returns when it last was, if it has a report."""
        if self._task.check_mode:
            return None
        # The task has a fault of its own to tell.
        with contextlib.suppress(TuningError, OSError, AnsibleError):
            path = documents.path_for(read_report_dir(task_vars, self.render), task_vars["inventory_hostname"])
            return report.mark_out_of_date(path, reason)
        return None

    def call(self, module: str, arguments: Json, task_vars: Json) -> Json:
        result = self._execute_module(f"hpc.node_tuning.{module}", arguments, task_vars=task_vars)
        if result.get("failed"):
            raise TuningError(f"{result.get('msg')} {result.get('module_stderr', '')}".strip())
        return dict(result)

    def attempt(self, tmp: Any, task_vars: Json) -> Json:
        result = super().attempt(tmp, task_vars)
        arguments = self.validate_argument_spec(self.ARGUMENTS)[1]
        try:
            return {**result, "changed": False, **self.act(arguments, task_vars)}
        except (TuningError, OSError) as error:
            return {**result, "changed": False, "failed": True, "msg": str(error)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
