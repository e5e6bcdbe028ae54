"""The names that a site's inventories, plays and scripts may use."""

import importlib
import re
from pathlib import Path

import yaml

import plugins.module_utils
from plugins.module_utils.policy.variables import VARIABLES, resolve

from .public import command

PROJECT = Path(plugins.module_utils.__file__).parents[2]


def _present(names):
    """A mapping, since a mapping may gain keys."""
    return dict.fromkeys(names, True)


def _plugin(path):
    source = importlib.import_module(f"plugins.{path.parent.name}.{path.stem}")
    options = yaml.safe_load(source.DOCUMENTATION).get("options") or {}
    return {
        "options": {
            name: {
                "type": option.get("type", "str"),
                "required": option.get("required", False),
                "default": option.get("default"),
                "choices": _present(option.get("choices", [])),
            }
            for name, option in options.items()
        },
        "results": _present(yaml.safe_load(getattr(source, "RETURN", "")) or {}),
    }


def _commands():
    listed = re.findall(r"(?m)^ {4}([a-z][a-z-]+)", command(None, "--help")[1])
    return {
        name: _present(re.findall(r"(?m)^  (?:-\w, )?(--[a-z-]+)", command(None, name, "--help")[1])) for name in listed
    }


def read_names():
    untuned = resolve({"profile": "none"}).values
    return {
        "variables": {name: untuned[name] for name in VARIABLES} | {"profile": resolve({}).values["profile"]},
        "roles": {role.name: _present(path.name for path in role.glob("tasks/*")) for role in PROJECT.glob("roles/*")},
        "playbooks": _present(
            str(path.relative_to(PROJECT)) for path in (*PROJECT.glob("playbooks/*.yml"), *PROJECT.glob("tune-*.yml"))
        ),
        "modules": {path.stem: _plugin(path) for path in PROJECT.glob("plugins/modules/[a-z]*.py")},
        "filters": {path.stem: _plugin(path) for path in PROJECT.glob("plugins/filter/[a-z]*.py")},
        "commands": _commands(),
    }
