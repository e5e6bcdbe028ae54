"""Each public role's argument spec shows its variables, and leaves it to the planner to check them."""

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
from plugins.module_utils.policy.variables import PROFILES, VARIABLES, resolve
from plugins.plugin_utils.site_variables import read_policy
from tests.unit.conftest import node, prepared_node
from tools import reference

from .fake_fleet import FakeFleet, prefixed
from .playbooks import PROJECT

__all__ = ["node", "prepared_node"]
INTERNAL = {"rollout", "runtime", "search"}
PUBLIC = sorted({path.name for path in PROJECT.glob("roles/*")} - INTERNAL)


def specs_of(role):
    return yaml.safe_load((PROJECT / f"roles/{role}/meta/argument_specs.yml").read_text())


def options_of(role):
    options = specs_of(role)["argument_specs"]["variables"]["options"]
    return {name.removeprefix(PREFIX): option for name, option in options.items()}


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


def test_the_role_plan_lists_every_variable_as_the_other_roles_do():
    everything = options_of("plan")
    assert set(everything) == set(VARIABLES)
    for role in PUBLIC:
        assert options_of(role).items() <= everything.items(), role


def test_each_default_that_is_shown_is_the_planners():
    for each in reference.variables():
        assert resolve({"profile": "none", each.name: each.default}).values[each.name] == VARIABLES[each.name].default


def test_a_specs_default_holds_in_every_profile():
    defaults = {name: option["default"] for name, option in options_of("plan").items() if "default" in option}
    assert defaults.items() >= {"profile": "throughput", "reboot": False, "reboot_timeout": 1800}.items()
    for profile in PROFILES:
        assert resolve({**defaults, "profile": profile}).values == resolve({"profile": profile}).values


def test_the_planner_accepts_each_choice():
    choices = {name: option["choices"] for name, option in options_of("plan").items() if "choices" in option}
    assert choices["thp"] == ["always", "madvise", "never", "keep"]
    assert [(name, word) for name, words in choices.items() for word in words if not is_accepted(name, word)] == []


def test_a_type_says_what_the_planner_accepts():
    options = options_of("plan")
    kinds = {"reboot": "bool", "reboot_timeout": "int", "hugepages": "list", "sysctl": "dict", "swappiness": "raw"}
    assert {name: options[name]["type"] for name in kinds} == kinds
    examples = {"bool": [True, False], "int": [12], "list": [[]], "dict": [{}]}
    for name, option in options.items():
        assert all(is_accepted(name, value) for value in examples.get(option["type"], [])), name
        if option["type"] in ("bool", "int"):
            assert not is_accepted(name, "keep"), name
    assert ArgumentSpecValidator(options).validate({}).error_messages == []


def test_the_password_is_marked_as_a_secret():
    assert options_of("bios")["bmc_password"]["no_log"] is True


@pytest.mark.parametrize("role", PUBLIC)
def test_a_spec_names_no_task_file_so_ansible_never_checks_it(role):
    assert list(specs_of(role)["argument_specs"]) == ["variables"]
    assert list(PROJECT.glob(f"roles/{role}/tasks/variables*")) == []


@pytest.mark.parametrize("role", PUBLIC)
def test_a_spec_meets_ansible_lints_schema(role):
    schema = json.loads(Path(ansiblelint.__file__).with_name("schemas").joinpath("role-arg-spec.json").read_text())
    jsonschema.validate(specs_of(role), schema)


def ansible_doc(*arguments):
    command = [Path(sys.executable).with_name("ansible-doc"), "-t", "role", *arguments]
    return subprocess.run(
        command, cwd=PROJECT, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True
    ).stdout


def test_ansible_doc_shows_each_public_roles_variables():
    shown = json.loads(ansible_doc("--json", *(f"hpc.node_tuning.{role}" for role in PUBLIC)))
    for role in PUBLIC:
        names = set(shown[f"hpc.node_tuning.{role}"]["entry_points"]["variables"]["options"])
        assert names >= {PREFIX + each.name for each in reference.variables() if role in each.roles}
        assert names
    power = " ".join(ansible_doc("hpc.node_tuning.power").split())
    assert "node_tuning_governor The frequency governor of every CPU." in power.replace("- ", "")
    assert "How readily memory goes to swap" not in power


@pytest.mark.parametrize("role", sorted(INTERNAL))
def test_an_internal_role_says_so(role):
    assert "This role is internal" in (PROJECT / f"roles/{role}/README.md").read_text()
    assert "(internal)" in (PROJECT / f"roles/{role}/meta/main.yml").read_text()


def test_any_variable_may_be_a_role_parameter_and_a_password_is_not_shown(tmp_path, node):
    fleet = FakeFleet(tmp_path, {"n1": node}, profile="none")
    given = prefixed(swappiness=7, scheduler="None", smt="", bmc_password="hunter2")
    role = {"role": "hpc.node_tuning.memory", "site_rack": "r1", **given}
    status, output = fleet.play({"roles": [role]}, options=["-vvv"])
    assert (status, node.read("/proc/sys/vm/swappiness")) == (0, "7"), output[-3000:]
    assert "Validating arguments" not in output
    assert "hunter2" not in output


def test_a_password_that_is_not_a_valid_template_is_not_shown(tmp_path, node):
    fleet = FakeFleet(tmp_path, {"n1": node}, profile="none", bmc_password="hunter2{{")
    status, output = fleet.play({"roles": ["hpc.node_tuning.bios"]}, options=["-vvv"])
    assert (status, "needs !unsafe" in output, "hunter2" in output) == (2, True, False)
