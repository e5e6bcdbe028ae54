"""A host's variables, as the playbooks that a run starts need them. They do not read the site's inventory again."""

import functools
import json
from collections.abc import Callable
from typing import Any

from ansible import constants

from ...module_utils.common import PREFIX, Json
from ..site_variables import read_variables

_OF_NO_PLUGIN = (
    *("ansible_connection", "ansible_host", "ansible_port", "ansible_user"),
    *("ansible_python_interpreter", "ansible_shell_type", "ansible_become_method"),
)


def _options(kind: str, plugin: Any) -> Json:
    """As they have been settled, whether by the inventory, a flag, a prompt or Ansible's configuration."""
    found = {}
    for option, definition in constants.config.get_configuration_definitions(kind, plugin._load_name).items():
        names = [each["name"] for each in definition.get("vars") or [] if "deprecated" not in each]
        names = [name for name in names if name.startswith("ansible_") and name.isidentifier()]
        if names and plugin.get_option(option) is not None:
            # Of an option's variables, the last outranks the others.
            found[names[-1]] = plugin.get_option(option)
    return found


def host_variables(connection: Any, task: Any, task_vars: Json, render: Callable[[Any], Any]) -> Json:
    variables = {"ansible_become": connection.become is not None, "ansible_become_method": task.become_method}
    variables.update((name, render(task_vars[name])) for name in _OF_NO_PLUGIN if name in task_vars)
    for kind, plugin in (("connection", connection), ("shell", connection._shell), ("become", connection.become)):
        variables.update(_options(kind, plugin) if plugin else {})
    return variables | {PREFIX + name: value for name, value in read_variables(task_vars, render).items()}


def sites_own(variables: Json) -> Json:
    """Those of the collection, without their prefix."""
    return {name.removeprefix(PREFIX): value for name, value in variables.items() if name.startswith(PREFIX)}


def receiver(task_vars: Json) -> Callable[[str], Json]:
    """For the task that starts the playbooks. It gives each host's variables, as an earlier task registered them."""
    return functools.cache(lambda host: json.loads(task_vars["hostvars"][host]["_node_tuning_handed"]["variables"]))
