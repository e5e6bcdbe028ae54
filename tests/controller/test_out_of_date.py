"""The report of a node that a run could not read, through Ansible itself."""

import time

import pytest

from plugins.plugin_utils import documents, report
from plugins.plugin_utils.fleet.findings import examine
from plugins.plugin_utils.fleet.page import render_page
from tests.unit.conftest import node, prepared_node
from tests.unit.fake_kernel import FakeKernel

from .fake_fleet import FakeFleet
from .test_fleet_page import Page

__all__ = ["node", "prepared_node"]


@pytest.mark.usefixtures("prepared_node")
def test_an_unreachable_or_refused_node_is_shown_with_its_age_until_it_is_read_again(tmp_path):
    nodes = {host: FakeKernel(tmp_path / host) for host in ("n1", "gone", "refused")}
    fleet = FakeFleet(tmp_path, dict(nodes), profile="none", scheduler="none")
    assert fleet.run("playbooks/audit.yml")[0] == 0
    then = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 3.5 * 86400))
    for path in fleet.reports.glob("*.json"):
        documents.write(path, {**report.read(path), "read_at": then})

    fleet.nodes["gone"] = None
    fleet.variables["probe_repeats"] = "{{ 'many' if inventory_hostname == 'refused' else 3 }}"
    output = fleet.run("playbooks/rollout.yml")[1].partition("Show the summary")[2]
    assert "their reports are out of date: gone (3 days old), refused (3 days old)" in output

    for path in fleet.reports.glob("*.json"):
        documents.write(path, {**report.read(path), "out_of_date": None})
    output = fleet.run("playbooks/audit.yml")[1].partition("Show the differences")[2]
    assert "2 out of date, 1 not verified" in output
    assert "gone, refused: last read 3 days ago" in output
    data = Page(render_page(examine(fleet.reports)).decode()).data
    statuses = {name: data["overview"]["statuses"][status] for name, _, status, *_ in data["overview"]["nodes"]}
    assert statuses == {"gone": "out of date", "n1": "not verified", "refused": "out of date"}
    assert ["out of date", "last read 3 days ago"] in [each[:2] for each in data["pool"]]

    fleet.nodes["gone"], fleet.variables["probe_repeats"] = nodes["gone"], 3
    assert "out of date" not in fleet.run("playbooks/audit.yml")[1].lower()


def test_a_node_that_goes_down_in_a_rollout_is_lost_at_that_very_task(tmp_path, node):
    fleet = FakeFleet(tmp_path, {"n1": node}, profile="none", kernel_args=["audit=0"], scheduler="none", gate=False)
    fleet.goes_down_at = "node_boot"
    status, output = fleet.run("playbooks/rollout.yml")
    assert (status, "lost: 1 n1: the node is unreachable" in output) == (2, True), output[-3000:]
    assert "Select the generation" not in output
    assert "their reports are out of date: n1 (" in output
