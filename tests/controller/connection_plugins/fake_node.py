"""A connection that runs no command. What a task would do on its node goes to the test that holds the fake node."""

import json
import os
from multiprocessing.connection import Client

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase
from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: fake_node
short_description: Reach a fake node of the tests
description: See tests/controller/fake_fleet.py.
author: The hpc.node_tuning maintainers (!UNKNOWN)
"""
# These actions would send files or commands of their own.
_REPLACED = ("copy", "node_probe", "package", "reboot", "shell", "template")
_create_action = ActionBase.__init__


def _send(*request):
    with Client(os.environ["FAKE_FLEET"]) as fleet:
        fleet.send_bytes(json.dumps(request).encode())
        result = json.loads(fleet.recv_bytes())
    if result is None or "unreachable" in result:
        raise AnsibleConnectionFailure(result["unreachable"] if result else "No route to host")
    return result


def _ask(action, module, arguments, task_vars):
    return _send(task_vars["inventory_hostname"], module.rpartition(".")[2], arguments, bool(action._task.check_mode))


def _create_fake_action(action, task, *more, **named):
    _create_action(action, task, *more, **named)
    own_run = action.run

    def execute_module(module_name=None, module_args=None, task_vars=None, **_):
        return _ask(action, module_name or task.action, task.args if module_args is None else module_args, task_vars)

    def run(task_vars):
        name, arguments = task.action.replace("node_program", "copy"), dict(task.args)
        if name.endswith("template"):
            lookup = action._shared_loader_obj.lookup_loader.get("template", action._loader, action._templar)
            variables = {**task_vars, "ansible_search_path": task.get_search_path()}
            arguments["content"] = lookup.run([arguments["src"]], variables)[0]
        result = _ask(action, name, arguments, task_vars)
        return own_run(task_vars=task_vars) if result.get("runs_itself") else result

    action._execute_module = execute_module
    if task.action.rpartition(".")[2] in _REPLACED or "src" in task.args:
        action.run = run


ActionBase.__init__ = _create_fake_action


class Connection(ConnectionBase):
    transport = "fake_node"
    has_pipelining = True

    def _connect(self):
        return self

    def exec_command(self, cmd, in_data=None, sudoable=True):
        result = _send(self._play_context.remote_addr, "command_line", {"line": cmd}, False)
        if "rc" not in result:
            raise AnsibleError(f"this fake node runs no command: {cmd}")
        return result["rc"], result.get("stdout", "").encode(), b""

    def reset(self):
        pass

    def put_file(self, in_path, out_path):
        if _send(self._play_context.remote_addr, "put_file", {"path": out_path}, False).get("failed"):
            raise AnsibleError("this fake node takes no file")

    def fetch_file(self, in_path, out_path):
        raise AnsibleError("a fake node gives no file")

    def close(self):
        pass
