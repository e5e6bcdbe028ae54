"""Canaries, growing waves, caps and the failure budget."""

import sys
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.common import TuningError
from plugins.module_utils.policy.variables import FLEET_VARIABLES, resolve
from plugins.plugin_utils.rollout import progress
from plugins.plugin_utils.rollout.ledger import Ledger
from plugins.plugin_utils.rollout.limits import Limits, require_groups
from plugins.plugin_utils.rollout.waves import admission, plan_waves
from tests.unit.planned import seeded

from .playbooks import run_playbook


def fleet(count, classes=1, racks=1, **variables):
    values = resolve(variables).values
    settings = {name: values[name] for name in FLEET_VARIABLES}
    entry = {"state": "not reached", "detail": "", "is_out": False, "fleet": settings}
    return {f"n{n}": {**entry, "hardware": n % classes, "groups": [f"rack{n * racks // count}"]} for n in range(count)}


def test_one_canary_for_each_class_and_then_growing_waves():
    waves = plan_waves(fleet(100, classes=3, max_out="20%"), 100)
    assert (waves[0], [len(wave) for wave in waves]) == (["n0", "n1", "n2"], [3, 2, 4, 8, 16, 20, 20, 20, 7])


@seeded
@given(st.integers(1, 60), st.integers(1, 5), st.integers(1, 6), st.integers(1, 12), st.integers(1, 4))
def test_every_node_has_one_turn_within_the_caps_and_after_every_canary(count, classes, racks, most, per_rack):
    nodes = fleet(count, classes, racks, max_out=most, max_out_by_group={"rack*": per_rack})
    waves, passed = plan_waves(nodes, 100), set()
    assert sorted(host for wave in waves for host in wave) == sorted(nodes)
    for wave in waves:
        assert len(wave) <= most
        assert max(Counter(nodes[host]["groups"][0] for host in wave).values()) <= per_rack
        kinds = [nodes[host]["hardware"] for host in wave]
        assert len(passed) == min(classes, count) or (len(set(kinds) - passed) == len(wave))
        passed.update(kinds)


def test_a_wave_has_a_fork_for_each_node():
    nodes = fleet(12, max_out=10)
    waves = plan_waves(nodes, 3)
    assert [len(wave) for wave in waves] == [1, 2, 3, 3, 3]
    assert "would allow --forks 10" in progress.before_the_waves(nodes, waves, 3)


def test_an_earlier_failure_is_a_canarys_until_a_node_of_its_class_has_passed():
    nodes = fleet(4, classes=2, failure_budget=2)
    nodes["n0"]["state"], nodes["n1"]["state"] = "failed", "complies"
    assert Limits(nodes).reason_to_stop().startswith("the canary n0 failed")
    nodes["n2"]["state"] = "complies"
    assert Limits(nodes).reason_to_stop() is None


def test_what_an_earlier_run_left_closed_goes_first_and_counts():
    nodes = fleet(6, max_out=2)
    nodes["n4"]["is_out"] = True
    nodes["n5"].update(is_out=True, state="lost")
    assert plan_waves(nodes, 100) == [["n4"], ["n0"], ["n1"], ["n2"], ["n3"]]


def test_deferred_nodes_hold_their_places():
    nodes = fleet(8, racks=2, max_out=3, max_out_by_group={"rack0": 1})
    nodes["n0"]["state"] = "done"
    nodes["n1"].update(state="deferred", is_out=True)
    assert admission(nodes, "n2") == ("the cap of 1 out of service in rack0 was reached", False)
    assert admission(nodes, "n4") == (None, False)
    for host in ("n4", "n5"):
        nodes[host].update(state="draining", is_out=True)
    assert admission(nodes, "n6")[0] == "the cap of 3 out of service was reached"


def test_a_deferred_canary_is_replaced_by_one_node_and_not_by_a_wave():
    nodes = fleet(4, max_out=4)
    nodes["n0"].update(state="deferred", is_out=True, is_canary=True)
    assert admission(nodes, "n1") == (None, True)
    nodes["n1"]["state"] = "tuning"
    assert admission(nodes, "n2")[0] == "no node of its hardware class had passed yet"


def test_one_budget_counts_failed_lost_and_rolled_back_nodes_across_waves():
    nodes = fleet(100, failure_budget="2%")
    for host, state in zip(nodes, ["done", "failed", "deferred", "already down", "lost", "blocked"], strict=False):
        nodes[host]["state"] = state
    assert Limits(nodes).reason_to_stop() is None
    nodes["n50"]["state"] = "rolled back"
    assert admission(nodes, "n60")[0] == "the rollout has stopped"
    assert progress.at_the_end(nodes).splitlines()[-1].startswith("Stopped: 3 failed, lost or rolled back")


@pytest.mark.parametrize("news", [{"state": "rolling back", "is_canary": True}, {"state": "scheduler silent"}])
def test_a_canary_or_the_scheduler_stops_it_whatever_the_budget(news):
    nodes = fleet(10, failure_budget="100%")
    nodes["n0"].update(news)
    assert "n0" in Limits(nodes).reason_to_stop()


def test_two_values_of_a_fleet_wide_variable_are_refused():
    with pytest.raises(TuningError, match="node_tuning_max_out is 5 for n0 and 9 for other"):
        Limits({**fleet(1, max_out=5), "other": fleet(1, max_out=9)["n0"]})


def test_a_misspelt_group_is_refused():
    with pytest.raises(TuningError, match=r"rakc\*.*no group"):
        require_groups(["rack*", "rakc*"], ["all", "rack1"])


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("max_out", " 10 % ", "10%"),
        ("max_out", "25", 25),
        ("failure_budget", "0.5%", "0.5%"),
        ("drain_timeout", "48H", 172800),
        ("drain_timeout", "30 min", 1800),
        ("drain_timeout", 0, 0),
    ],
)
def test_values_as_people_type_them(name, typed, value):
    assert resolve({name: typed}).values[name] == value


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        *(("max_out", typed) for typed in (0, "0%", "101%", -1, 0.1, True)),
        *(("drain_timeout", typed) for typed in ("1-00:00:00", "91d", "1.5h")),
        ("max_out_by_group", ["rack1"]),
        ("scheduler_node", "n[1-2000]"),
    ],
)
def test_and_those_that_are_refused(name, typed):
    with pytest.raises(TuningError, match=f"node_tuning_{name} = "):
        resolve({name: typed})


@pytest.mark.parametrize("forks", [1, 8])
def test_the_playbook_sets_aside_nodes_that_are_down_whatever_the_forks(tmp_path, forks):
    inventory, ssh = tmp_path / "hosts.ini", tmp_path / "ssh"
    ssh.write_text("#!/bin/sh\nexit 255\n")
    ssh.chmod(0o755)
    here = f"ansible_connection=local ansible_become=false ansible_python_interpreter={sys.executable}"
    inventory.write_text(f"n[1:6]\nodd node_tuning_profile=fast\nhere {here} node_tuning_profile=none\n")
    variables = f"node_tuning_report_dir={tmp_path} ansible_ssh_executable={ssh}"
    arguments = ["-i", str(inventory), "-e", variables, f"--forks={forks}", "playbooks/rollout.yml"]
    status, output = run_playbook(*arguments, "--limit=n*")
    assert (status, "No node could be reached." in output) == (2, True)
    status, output = run_playbook(*arguments, "--limit=!odd")
    assert (status, "complies: 1 here already down: 6" in output, "Not complete." in output) == (0, True, True)
    status, output = run_playbook(*arguments)
    assert (status, "blocked: 1 odd: node_tuning_profile = 'fast'" in output) == (2, True)


@pytest.mark.parametrize("torn", ['["n1", {"state": "do', "[", "\0\0\0"])
def test_a_torn_line_in_the_ledger_costs_neither_the_entries_before_it_nor_the_next(tmp_path, torn):
    book = Ledger(str(tmp_path))
    book.start()
    book.note("n1", state="draining")
    with next(tmp_path.glob("*.jsonl")).open("a") as stream:
        stream.write(torn)
    assert book.read() == {"n1": {"state": "draining"}}
    book.note("n1", is_out=True)
    assert book.read() == {"n1": {"state": "draining", "is_out": True}}
