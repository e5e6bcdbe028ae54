"""Judging by energy, and that energy changes nothing where the site does not judge by it."""

import base64
import sys

import pytest

from plugins.module_utils.operations.probes.energy import Use, add_energy
from plugins.module_utils.policy.variables import resolve
from plugins.plugin_utils.comparison import compare
from plugins.plugin_utils.fleet.reading import read_node
from plugins.plugin_utils.probe_tables import measurement_table
from tests.unit.conftest import node, prepared_node
from tests.unit.fake_schedulers import FakeSlurm
from tests.unit.meter_tree import add_two_sockets

from .fake_bmc import PASSWORD, USER, FakeBmc
from .fake_fleet import FakeFleet
from .synthetic_fleet import document, metric, probe
from .test_comparison import SITE, STEADY, measured, scaled
from .test_fleet_slow_nodes import slow_names

__all__ = ["node", "prepared_node"]
BY_ENERGY = {**SITE, "gate_metrics": ["site.work_per_joule"]}


def metered(speed=1, watts=400, meter="rapl:package"):
    """The benchmark runs for a fixed time."""
    result = measured(scaled(speed))
    add_energy("site", result["probes"]["site"], meter, [Use(watts, 60)] * len(STEADY))
    return result


def compared(before, after, kind="gate", first=None, **variables):
    return compare(kind, before, after, resolve({**BY_ENERGY, **variables}).values, first=first)


@pytest.mark.parametrize(
    ("speed", "watts", "outcome"),
    [(1, 500, "rejected"), (0.5, 300, "rejected"), (0.9, 300, "passed"), (1.5, 500, "passed")],
)
def test_the_gate_weighs_the_work_against_the_energy(speed, watts, outcome):
    assert compared(metered(), metered(speed, watts))["outcome"] == outcome


def test_the_gate_can_judge_by_joules():
    comparison = compared(metered(), metered(watts=500), gate_metrics=["site.joules"])
    assert comparison["reason"] == "site.joules is 25.0% worse, past the tolerance of 5.0%"


@pytest.mark.parametrize("kind", ["gate", "baseline"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (metered(), metered(watts=900)),
        (measured(STEADY), metered()),
        (metered(), measured(STEADY, why_no_energy="it stood still")),
        (metered(), metered(meter="bmc:PowerWatts")),
    ],
)
def test_energy_decides_nothing_by_default(kind, before, after):
    comparison = compared(before, after, kind, gate_metrics=[])
    assert (comparison["outcome"], comparison["reason"]) == ("passed", "")


@pytest.mark.parametrize(("kind", "outcome"), [("gate", "rejected"), ("baseline", "passed")])
@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        (metered(), metered(meter="rapl:package+dram"), "the meter was rapl:package before, and is rapl:package+dram"),
        (measured(STEADY), metered(), "energy was not recorded before"),
        (metered(), measured(STEADY, why_no_energy="it stood still"), "it stood still"),
    ],
)
def test_energy_that_cannot_be_compared_is_named(kind, outcome, before, after, words):
    comparison = compared(before, after, kind)
    assert (comparison["outcome"], words in comparison["reason"]) == (outcome, True)
    assert [row["name"] for row in comparison["metrics"]] == ["syscalls.null_ns", "site.score"]


def test_a_first_measurement_by_another_meter_is_not_pooled_with_the_second():
    comparison = compared(metered(), metered(watts=500), first=metered(watts=900, meter="bmc:PowerWatts"))
    assert [row["after"] for row in comparison["metrics"] if row["name"] == "site.watts"] == [500]


def test_the_table_names_the_meter_or_why_there_is_none():
    result = {"cpus": "0-7", "probes": {name: probe({"score": metric([5])}) for name in ("site", "syscalls")}}
    add_energy("site", result["probes"]["site"], "rapl:package", [Use(400, 60)])
    assert measurement_table(result).endswith("\nenergy: read from rapl:package")
    result["probes"]["syscalls"]["why_no_energy"] = "it is too coarse"
    assert measurement_table(result).splitlines()[-2:] == [
        "energy of site: read from rapl:package",
        "energy of syscalls: not measured: it is too coarse",
    ]


def test_the_fleet_report_shows_energy_and_holds_it_against_no_node():
    def read(name, watts):
        stored = document()
        for kind, short, value in (("site", "score", 100), ("accounting", "faults", 0)):
            stored["probes"][kind] = probe({short: metric([value])})
            add_energy(kind, stored["probes"][kind], "rapl:package", [Use(watts, 1)])
        return read_node(name, stored)

    frugal, hungry = read("frugal", 100), read("hungry", 900)
    assert (slow_names(frugal, hungry), hungry.problems) == ([], read_node("plain", document()).problems)
    assert ("site.watts", "W (rapl:package)", False) in hungry.runs[0].metrics


def gated_fleet(tmp_path, node, **variables):
    return FakeFleet(tmp_path, {"n1": node}, profile="none", thp="never", gate=True, **BY_ENERGY, **variables)


@pytest.mark.parametrize("playbook", ["tune_worker", "rollout"])
def test_a_node_without_a_meter_is_neither_drained_nor_changed(tmp_path, node, playbook):
    slurm = FakeSlurm(node)
    fleet = gated_fleet(tmp_path, node)
    status, output = fleet.run(f"playbooks/{playbook}.yml")
    assert (status, slurm.is_closed, fleet.calls[-1]) == (2, False, "node_meter_info"), output
    assert "site.work_per_joule, but the node has no energy meter: the kernel shows no RAPL counter" in output


def test_a_node_with_a_meter_passes_that_check(tmp_path, node):
    add_two_sockets(node.machine)
    fleet = gated_fleet(tmp_path, node, scheduler="none")
    status, output = fleet.run("playbooks/tune_worker.yml", "--check")
    assert (status, fleet.calls.count("node_meter_info")) == (0, 1), output


class MeasuredFleet(FakeFleet):
    """Its benchmark takes a second, by the node's own account."""

    def _answer(self, host, name, arguments, check_mode):
        if name == "node_probe":
            return {"runs_itself": True}
        if name in ("command_line", "put_file"):
            return {"rc": 0, "stdout": "/tmp/lent"}
        if name != "node_probe_info":
            return super()._answer(host, name, arguments, check_mode)
        probes, timeline = {"site": probe({"score": metric([5])})}, {"seconds": 1, "spans": {"site": [[0, 1]]}}
        return {"measured": {**measured(STEADY), "probes": probes, "timeline": timeline}}


def test_a_benchmark_logs_in_to_the_bmc_and_keeps_its_password_out_of_logs_and_reports(tmp_path, node):
    with FakeBmc(None, tmp_path) as bmc:
        bmc.show_power(300)
        # Any program will do, since the fake node never runs it.
        variables = {**SITE, **bmc.variables, "probe_program": sys.executable}
        fleet = MeasuredFleet(tmp_path, {"n1": node}, profile="none", scheduler="none", **variables)
        status, output = fleet.run("playbooks/benchmark.yml", "-vvvv", "-e", "ansible_become=false")
    assert (status, "energy: not measured: bmc:PowerConsumedWatts is too coarse" in output) == (0, True), output[-3000:]
    stored = "".join(path.read_text() for path in fleet.reports.rglob("*.json"))
    assert ("too coarse" in stored, "timeline" in stored) == (True, False)
    for secret in (PASSWORD.strip(), base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()):
        assert secret not in output + stored
