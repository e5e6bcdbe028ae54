"""diagnose.yml on fake nodes, whose tracing is made up."""

import json

import pytest

from plugins.module_utils.common import TuningError
from plugins.modules import node_diagnosis
from tests.unit.fake_kernel import FakeKernel

from .fake_fleet import FakeFleet
from .synthetic_diagnoses import BACKUP, TICK, diagnosis

PLAYBOOK = "playbooks/diagnose.yml"
TEMPLATE = "{{ 6 * 7 }}"


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    """n3 has a stray process. A host in refusals refuses, and asked has each call's arguments."""
    fleet = FakeFleet(tmp_path, {name: FakeKernel(tmp_path / name) for name in ("n1", "n2", "n3")})
    fleet.refusals, fleet.asked = {}, []

    def diagnose(host, *arguments):
        (name,) = (name for name, node in fleet.nodes.items() if node is host)
        fleet.asked.append(arguments)
        if name in fleet.refusals:
            raise TuningError(fleet.refusals[name])
        return diagnosis(TICK, *[BACKUP._replace(name=TEMPLATE)] * (name == "n3"))

    monkeypatch.setattr(node_diagnosis, "diagnose", diagnose)
    return fleet


def stored(fleet, host):
    return json.loads((fleet.reports / "diagnosis" / f"{host}.json").read_text())


def contents(fleet):
    return {path: path.read_bytes() for path in fleet.reports.rglob("*.*")}


def test_a_fleet_is_diagnosed_in_one_call_each_and_the_fleet_report_is_unharmed(fleet):
    assert fleet.run("playbooks/audit.yml")[0] == 0
    before = contents(fleet)
    status, output = fleet.run(PLAYBOOK)
    assert (status, fleet.calls, fleet.asked) == (0, ["node_diagnosis"] * 3, [(10, "", False)] * 3), output
    assert "Diagnosed: 3 nodes (3 probed)" in output
    assert f"Processes: {TEMPLATE}: 7.5% (fast peers: none)" in output
    assert f"Page: {fleet.reports}/diagnosis/index.html" in output
    assert (stored(fleet, "n3")["format"], stored(fleet, "n3")["diagnosis"]["causes"][0]["name"]) == (1, TEMPLATE)
    assert before.items() <= contents(fleet).items()
    status, output = fleet.run("playbooks/report.yml")
    hardware = "{platform}, {sockets} x {cpu}".format(**stored(fleet, "n1")["hardware"])
    assert (status, f"3 nodes in 1 hardware class: 3 not verified {hardware}:" in output) == (0, True), output
    assert "Skipped" not in output


def test_nodes_that_fail_or_are_left_out_keep_their_diagnoses_with_the_age(fleet):
    fleet.run(PLAYBOOK)
    fleet.nodes["n1"], fleet.refusals["n2"] = None, "Another diagnosis is running."
    status, output = fleet.run(PLAYBOOK, "--limit", "n1,n2")
    assert status != 0
    assert "Diagnosed: no node Not diagnosed: 2 nodes n1: No route to host n2: Another diagnosis is running." in output
    assert "not in the totals: n[1-3] (diagnosed under 2 minutes ago)" in output
    assert ("n1 : ok=3 changed=0 unreachable=1" in output, "failed=1" in output) == (True, True), output
    fleet.refusals.clear()
    status, output = fleet.run(PLAYBOOK)
    assert (status, "Diagnosed: 2 nodes (2 probed) Not diagnosed: 1 node" in output) == (4, True), output
    assert stored(fleet, "n2")["out_of_date"] is None


def test_the_page_is_written_even_if_every_node_refuses(fleet):
    fleet.refusals = dict.fromkeys(fleet.nodes, "It needs root.")
    status, output = fleet.run(PLAYBOOK)
    assert (status, "n[1-3]: It needs root." in output) == (2, True), output
    assert "It needs root." in (fleet.reports / "diagnosis/index.html").read_text()


def test_the_variables_reach_the_node_and_a_slip_in_the_policy_does_not_matter(fleet):
    given = "node_tuning_diagnose_seconds=30 node_tuning_diagnose_cpus=2,3 node_tuning_diagnose_only_watch=yes"
    status, output = fleet.run(PLAYBOOK, "--limit", "n1", "-e", f"{given} node_tuning_thp=sometimes")
    assert (status, fleet.asked, stored(fleet, "n1")["asked_cpus"]) == (0, [(30, "2,3", True)], "2,3"), output


@pytest.mark.parametrize(
    ("given", "reason"),
    [("diagnose_seconds=301", "write a number from 1 to 300"), ("root=/tmp", "only a running node can be diagnosed")],
)
def test_a_bad_variable_is_refused_before_a_node_is_contacted_also_in_check_mode(fleet, given, reason):
    status, output = fleet.run(PLAYBOOK, "--check", "-e", f"node_tuning_{given}")
    assert (status, reason in output, fleet.calls, fleet.reports.exists()) == (2, True, [], False), output


def test_check_mode_traces_and_writes_nothing(fleet):
    fleet.run(PLAYBOOK)
    before = contents(fleet)
    status, output = fleet.run(PLAYBOOK, "--check")
    assert (status, fleet.calls, contents(fleet)) == (0, [], before), output
    assert "Diagnosed: no node From earlier runs" in output
    assert "Check mode traces no node and writes no page" in output


def test_a_damaged_file_is_replaced_and_one_of_a_later_release_stays(fleet):
    (fleet.reports / "diagnosis").mkdir(parents=True)
    (fleet.reports / "diagnosis/n1.json").write_text("{")
    (fleet.reports / "diagnosis/n2.json").write_text('{"format": 2}')
    status, output = fleet.run(PLAYBOOK)
    assert (status, "Diagnosed: 2 nodes" in output, stored(fleet, "n2")) == (2, True, {"format": 2}), output
