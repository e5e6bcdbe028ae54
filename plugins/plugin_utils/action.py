"""The part of run that all action plugins share."""

import abc
import contextlib
from typing import Any, ClassVar

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase, normal

from ..module_utils.common import Json, TuningError
from . import documents, report
from .site_variables import read_report_dir


def is_in_rollout(task_vars: Json) -> bool:
    return bool(task_vars.get("_node_tuning_in_rollout"))


class FailsWhenUnreachable(ActionBase):
    """A rollout ignores unreachable nodes, or Ansible would drop them uncounted. No step of ours may be skipped so."""

    def attempt(self, tmp: Any, task_vars: Json) -> Json:
        return dict(super().run(tmp, task_vars))

    def run(self, tmp: Any = None, task_vars: Json | None = None) -> Json:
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
