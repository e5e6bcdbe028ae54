"""Run real playbooks against the unit tests' fake nodes. The collection's modules run here, in the test's process."""

import importlib
import json
import threading
import traceback
from multiprocessing.connection import Client, Listener
from pathlib import Path
from unittest import mock

import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from plugins.module_utils.host.tree import Host
from plugins.module_utils.operations import module_runner
from tests.unit.fake_kernel import FakeKernel
from tests.unit.fake_schedulers import FakeSlurm

from .playbooks import run_playbook


class _Exit(BaseException):
    pass


def _run_module(node, name, arguments, check_mode):
    class AnsibleModule:
        def __init__(self, argument_spec, supports_check_mode=False, **rules):
            checked = ArgumentSpecValidator(argument_spec, **rules).validate(arguments)
            assert checked.error_messages == []
            self.params, self.check_mode = checked.validated_parameters, check_mode

        def exit_json(self, **result):
            raise _Exit(result)

        def fail_json(self, **result):
            raise _Exit({**result, "failed": True})

    module = importlib.import_module(f"plugins.modules.{name}")
    with (
        mock.patch.multiple(module, create=True, AnsibleModule=AnsibleModule, Host=lambda *_: node),
        mock.patch.object(module_runner, "Host", return_value=node),
        mock.patch.object(Host, "__init__", side_effect=AssertionError("a module reached for the real machine")),
    ):
        try:
            module.main()
        except _Exit as done:
            return done.args[0]


def _run_builtin(node, name, arguments):
    if name in ("copy", "template"):
        content = arguments["content"].encode() if name == "template" else Path(arguments["src"]).read_bytes()
        node.machine.write(arguments["dest"], content)
    elif name == "systemd_service":
        node.machine.write(f"etc/systemd/system/multi-user.target.wants/{arguments['name']}", "")
    elif name == "file":
        assert arguments["state"] == "absent"
        Path(node.path(arguments["path"])).unlink()
    else:
        assert name == "reboot"
        node.reboot()


class FakeFleet:
    def __init__(self, directory, nodes, **variables):
        """The variables, without their prefix, are the inventory's. A node that is None is unreachable."""
        self.directory, self.nodes, self.calls = directory, nodes, []
        self.reports = directory / "reports"
        # The module from whose call on a node is unreachable.
        self.goes_down_at = None
        # The inventory's, each with its hosts.
        self.groups = {}
        self.variables = {"report_dir": str(self.reports), **variables}

    def play(self, *plays, options=()):
        path = self.directory / "site.yml"
        path.write_text(yaml.safe_dump([{"hosts": "all", "gather_facts": False, **play} for play in plays]))
        return self.run(path, *options)

    def run(self, playbook, *options):
        """The exit status and the output. Afterwards, calls has the name of each module that ran."""
        variables = {"ansible_connection": "fake_node", **prefixed(**self.variables)}
        inventory = self.directory / "hosts.yml"
        groups = {name: {"hosts": dict.fromkeys(hosts)} for name, hosts in self.groups.items()}
        inventory.write_text(yaml.safe_dump({"all": {"hosts": dict.fromkeys(self.nodes), "vars": variables}, **groups}))
        self.calls.clear()
        with Listener(family="AF_UNIX", backlog=16) as listener:
            server = threading.Thread(target=self._serve, args=[listener])
            server.start()
            plugins = str(Path(__file__).with_name("connection_plugins"))
            try:
                return run_playbook(
                    playbook, "-i", inventory, *options, FAKE_FLEET=listener.address, ANSIBLE_CONNECTION_PLUGINS=plugins
                )
            finally:
                with Client(listener.address) as last:
                    last.send_bytes(b"null")
                server.join()

    def _serve(self, listener):
        while True:
            with listener.accept() as task:
                request = json.loads(task.recv_bytes())
                if request is None:
                    return
                try:
                    answer = json.dumps(self._answer(*request))
                except Exception:
                    answer = json.dumps({"failed": True, "msg": traceback.format_exc()})
                task.send_bytes(answer.encode())

    def _answer(self, host, name, arguments, check_mode):
        node = self.nodes[host]
        if name == self.goes_down_at:
            node = self.nodes[host] = None
        if node is None:
            return None
        self.calls.append(name)
        if name.startswith("node_"):
            return _run_module(node, name, arguments, check_mode)
        if not check_mode:
            _run_builtin(node, name, arguments)
        return {"changed": True}


def prefixed(**variables):
    return {f"node_tuning_{name}": value for name, value in variables.items()}


def under_slurm(directory, *hosts):
    """A new node for each host, which Slurm knows by that name."""
    nodes = {host: FakeKernel(directory / host) for host in hosts}
    for host, each in nodes.items():
        FakeSlurm(each).aliases = host
    return nodes
