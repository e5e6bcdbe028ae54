"""A released HOST.json and baseline open whole, and today's HOST.json has every key of theirs."""

import json
import shutil

import pytest

from plugins.module_utils.policy.variables import resolve
from plugins.plugin_utils import baselines, report
from plugins.plugin_utils.comparison import compare
from plugins.plugin_utils.fleet.reading import read_directory
from tests.unit.node_steps import PARTITIONED, plan

from . import nodes
from .public import facts
from .record import write_reports
from .recordings import DIRECTORY, load

RELEASED = load("reports/n1")


@pytest.fixture
def node(tmp_path):
    return nodes.restore_node("partitioned", load("nodes/partitioned"), tmp_path / "node")


def key_paths(value, path=""):
    if isinstance(value, dict):
        return {path}.union(*(key_paths(part, f"{path}.{key}") for key, part in value.items()))
    return {path}.union(*(key_paths(part, f"{path}[]") for part in value)) if isinstance(value, list) else {path}


def test_host_json_only_gains_keys(node, tmp_path):
    write_reports(node, tmp_path)
    assert key_paths(RELEASED) - key_paths(json.loads((tmp_path / "n1.json").read_text())) == set()


def test_the_next_run_keeps_what_the_release_found(node, tmp_path):
    shutil.copy(DIRECTORY / "reports/n1.json", tmp_path)
    report.update(tmp_path / "n1.json", facts(node), plan(node, PARTITIONED), {})
    now = report.read(tmp_path / "n1.json")
    for part in ("checks", "probes", "comparison", "accepted_costs"):
        assert RELEASED[part]
        assert now[part] == RELEASED[part]


def test_the_fleet_report_reads_it():
    found, skipped = read_directory(DIRECTORY / "reports")
    assert ([(node.name, node.status) for node in found], skipped) == ([("n1", "passed")], [])


def test_a_baseline_opens_and_every_metric_is_compared():
    baseline = baselines.load(DIRECTORY / "reports/baselines/n1.json")
    assert baseline == load("reports/baselines/n1")
    comparison = compare("baseline", baseline, baseline, resolve({}).values)
    metrics = {f"{name}.{metric}" for name, probe in baseline["probes"].items() for metric in probe["metrics"]}
    assert (comparison["outcome"], {row["name"] for row in comparison["metrics"]}) == ("passed", metrics)
