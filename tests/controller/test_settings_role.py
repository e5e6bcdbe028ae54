"""node_tuning_sysctl and node_tuning_sysfs through Ansible itself."""

import json

import pytest

from plugins.module_utils.policy.variables import resolve
from plugins.plugin_utils.diskless.image_policy import image_policy
from tests.unit.conftest import node, prepared_node
from tests.unit.fake_kernel import THP

from .fake_fleet import FakeFleet

__all__ = ["node", "prepared_node"]
SWAPPINESS, INTERVAL = "/proc/sys/vm/swappiness", "/proc/sys/vm/stat_interval"


@pytest.fixture
def fleet(tmp_path, node):
    return FakeFleet(tmp_path, {"n1": node}, scheduler="none", gate=False)


def succeeds(run):
    assert run[0] == 0, run[1][-3000:]
    return run[1]


def test_a_mapping_takes_a_file_from_the_profile_and_a_rollback_returns_to_it(fleet, node):
    fleet.variables.update(sysctl={"vm.swappiness": 10, "vm.stat_interval": ">5"})
    assert "vm.stat_interval to at least 5 (now 1; from node_tuning_sysctl)" in succeeds(fleet.run("tune-worker.yml"))
    assert (node.read(SWAPPINESS), node.read(INTERVAL), fleet.calls.count("node_facts")) == ("10", "5", 1)
    del fleet.variables["sysctl"]
    succeeds(fleet.run("tune-worker.yml"))
    assert (node.read(SWAPPINESS), node.read(INTERVAL)) == ("1", "1")
    succeeds(fleet.run("playbooks/rollback.yml"))
    assert (node.read(SWAPPINESS), node.read(INTERVAL)) == ("10", "5")
    listed = json.loads((fleet.reports / "n1.json").read_text())["plan"]["settings"]
    assert {each["name"]: each["wanted"] for each in listed}["vm.stat_interval"] == ">5"


def test_the_role_alone_takes_text_from_the_command_line(fleet, node):
    given = f"node_tuning_sysctl='{{vm.stat_interval: 7}}' node_tuning_sysfs='{{{THP}/enabled: never}}'"
    succeeds(fleet.play({"roles": ["hpc.node_tuning.settings"]}, options=["-e", given]))
    assert (node.read(INTERVAL), "[never]" in node.read(f"{THP}/enabled"), node.read(SWAPPINESS)) == ("7", True, "60")


def test_an_image_keeps_both_mappings():
    written = {"sysctl": {"vm.stat_interval": ">5"}, "sysfs": {f"{THP}/enabled": "never"}}
    assert image_policy(resolve(written)) == {**written, "hardware": []}
