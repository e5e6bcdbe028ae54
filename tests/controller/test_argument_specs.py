"""Each public role's argument spec shows its variables, and refuses nothing that the planner accepts."""

import json
import subprocess
import sys
from pathlib import Path

import ansiblelint
import jsonschema
import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from plugins.module_utils.common import PREFIX, TuningError
from plugins.module_utils.policy.variables import VARIABLES, resolve
from plugins.plugin_utils.site_variables import read_policy
from tests.unit.conftest import node, prepared_node
from tools import reference

from .fake_fleet import FakeFleet, prefixed
from .playbooks import PROJECT

__all__ = ["node", "prepared_node"]
INTERNAL = {"rollout", "runtime"}
PUBLIC = sorted({path.name for path in PROJECT.glob("roles/*")} - INTERNAL)
WRITTEN = [
    *(
        None,
        "",
        True,
        False,
        0,
        1,
        5,
        5.0,
        "5",
        " 5 ",
        "5.0",
        "Yes",
        " off",
        "keep",
        "KEEP",
        "auto",
        "None",
        "5%",
        "8G",
    ),
    *("ALWAYS", "low-noise", "Opt-In", "slurm", "Lower", "performance", "0,1", "a b", "/opt/x", "~/$x", "(.*)", "30m"),
    *(
        [],
        [0, 1],
        ["a", "b"],
        "[a, b]",
        "noise",
        "site.score",
        {},
        {"vm.a": 1},
        "{vm.a: 1}",
        {"size": "2M", "count": 1},
    ),
    {"name": "xpmem"},
]


def options_of(role):
    specs = yaml.safe_load((PROJECT / f"roles/{role}/meta/argument_specs.yml").read_text())
    return specs["argument_specs"]["main"]["options"]


def is_accepted(name, value):
    try:
        read_policy({PREFIX + name: value}, lambda written: written)
    except TuningError:
        return False
    return True


def test_exactly_the_planners_variables_and_the_collections_roles_are_described():
    assert sorted(each.name for each in reference.variables()) == sorted(VARIABLES)
    assert set(reference.SOURCE["roles"]) == {*PUBLIC, *INTERNAL}
    assert {role for each in reference.variables() for role in each.roles} <= {*PUBLIC, "each_tuning_role"}


def test_each_default_that_is_shown_is_the_planners():
    for each in reference.variables():
        assert resolve({"profile": "none", each.name: each.default}).values[each.name] == VARIABLES[each.name].default


@pytest.mark.parametrize("role", PUBLIC)
def test_ansibles_validator_accepts_whatever_the_planner_does(role):
    validator = ArgumentSpecValidator(options_of(role))
    for value in WRITTEN:
        given = {PREFIX + name: value for name in ACCEPTING[repr(value)]}
        assert given
        assert validator.validate(given).error_messages == [], value


ACCEPTING = {repr(value): [name for name in VARIABLES if is_accepted(name, value)] for value in WRITTEN}


@pytest.mark.parametrize("role", PUBLIC)
def test_but_for_its_aliases_a_spec_meets_ansible_lints_schema(role):
    schema = json.loads(Path(ansiblelint.__file__).with_name("schemas").joinpath("role-arg-spec.json").read_text())
    specs = yaml.safe_load((PROJECT / f"roles/{role}/meta/argument_specs.yml").read_text())
    del specs["argument_specs"]["main"]["options"][f"{PREFIX}*"]["aliases"]
    jsonschema.validate(specs, schema)


def ansible_doc(*arguments):
    command = [Path(sys.executable).with_name("ansible-doc"), "-t", "role", *arguments]
    return subprocess.run(
        command, cwd=PROJECT, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True
    ).stdout


def test_ansible_doc_shows_each_public_roles_variables():
    shown = json.loads(ansible_doc("--json", *(f"hpc.node_tuning.{role}" for role in PUBLIC)))
    for role in PUBLIC:
        entries = shown[f"hpc.node_tuning.{role}"]["entry_points"].values()
        names = {name for entry in entries for name in entry["options"]}
        assert names >= {PREFIX + each.name for each in reference.variables() if role in each.roles}
        assert names - {f"{PREFIX}*"}
    power = " ".join(ansible_doc("hpc.node_tuning.power").split())
    assert "node_tuning_governor The frequency governor of every CPU." in power.replace("- ", "")
    assert "How readily memory goes to swap" not in power


@pytest.mark.parametrize("role", sorted(INTERNAL))
def test_an_internal_role_says_so(role):
    assert "This role is internal" in (PROJECT / f"roles/{role}/README.md").read_text()
    assert "(internal)" in (PROJECT / f"roles/{role}/meta/main.yml").read_text()


def test_another_roles_variable_may_be_a_role_parameter_and_a_password_is_not_shown(tmp_path, node):
    fleet = FakeFleet(tmp_path, {"n1": node}, profile="none")
    given = prefixed(swappiness=7, scheduler="None", smt="", bmc_password="hunter2")
    status, output = fleet.play({"roles": [{"role": "hpc.node_tuning.memory", **given}]}, options=["-vvv"])
    assert (status, node.read("/proc/sys/vm/swappiness")) == (0, "7"), output[-3000:]
    assert "Validating arguments" in output
    assert "hunter2" not in output


def test_validation_does_not_evaluate_a_password(tmp_path, node):
    fleet = FakeFleet(tmp_path, {"n1": node}, profile="none", bmc_password="hunter2{{")
    status, output = fleet.play({"roles": ["hpc.node_tuning.bios"]}, options=["-vvv"])
    assert (status, "needs !unsafe" in output, "hunter2" in output) == (2, True, False)
