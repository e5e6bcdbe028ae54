"""Drive a fake node through its modules and its command, whose names every release keeps."""

import contextlib
import importlib
import io
import json
import os
import re
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from ansible.module_utils import basic

from plugins.module_utils.host import tree
from tests.unit.fake_kernel import cli

NOW = 1_800_000_000


class ModuleFailed(Exception):
    pass


@contextlib.contextmanager
def same_everywhere():
    """As root, with one glibc and one time of day, and with no flush of the real disks."""
    answers = {"geteuid": 0, "confstr": "glibc 2.41", "sync": None, "fsync": None}
    functions = {name: lambda *_, answer=answer: answer for name, answer in answers.items()}
    with mock.patch.multiple(os, **functions), mock.patch.object(time, "time", return_value=NOW):
        yield


def module(node, name, **arguments):
    """The result of a module that takes the node for the machine that it runs on."""
    main, results = importlib.import_module(f"plugins.modules.{name}").main, []

    def exit_json(_module, **result):
        results.append(result)
        raise SystemExit

    def fail_json(_module, msg, **_result):
        raise ModuleFailed(msg)

    parameters = json.loads(json.dumps({**arguments, "_ansible_no_log": True}))
    with contextlib.ExitStack() as stack:
        for path, loaded in list(sys.modules.items()):
            if path.startswith("plugins.") and loaded is not tree and getattr(loaded, "Host", None) is tree.Host:
                stack.enter_context(mock.patch.object(loaded, "Host", return_value=node))
        stack.enter_context(mock.patch.object(basic, "_load_params", return_value=parameters))
        stack.enter_context(mock.patch.multiple(basic.AnsibleModule, exit_json=exit_json, fail_json=fail_json))
        stack.enter_context(contextlib.suppress(SystemExit))
        main()
    return json.loads(json.dumps(results[0]))


def facts(node, **arguments):
    return module(node, "node_facts", **arguments)["ansible_facts"]["hpc_node"]


def command(node, *words):
    """The exit status and the output of node-tuning."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            status = cli.main(words, node)
        except SystemExit as ending:
            status = ending.code
    return status, output.getvalue()


def verified(node):
    """The report of 'verify --json', and for each check whether it blocks, which only the metrics tell."""
    with tempfile.TemporaryDirectory() as directory:
        metrics = Path(directory, "node.prom")
        report = json.loads(command(node, "verify", "--json", "--prometheus", str(metrics))[1])
        labels = re.findall(r'check="(.*?)",blocking="(\w+)"', metrics.read_text())
    return report, {name: blocks == "true" for name, blocks in labels}
