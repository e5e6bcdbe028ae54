"""search.yml, and the playbooks that it starts, through Ansible itself."""

import json

from plugins.plugin_utils.rollout import control
from plugins.plugin_utils.rollout.directory import Directory
from plugins.plugin_utils.rollout.orders import STOP
from tests.unit.conftest import node, prepared_node
from tests.unit.fake_schedulers import FakeSlurm
from tests.unit.test_bios_plan import ATTRIBUTES, with_attributes

from .fake_fleet import FakeFleet
from .simulated_search import everything, measured, score_of

__all__ = ["node", "prepared_node"]
SMT = f"{ATTRIBUTES}/LogicalProc/current_value"


class MeasuredFleet(FakeFleet):
    def __init__(self, directory, node, benchmark=score_of, **variables):
        FakeSlurm(node)
        super().__init__(directory, {"n1": node}, profile="none", gate=False, benchmark_command="x", **variables)
        self._benchmark = benchmark

    def _answer(self, host, name, arguments, check_mode):
        if name == "node_probe":
            return {"measured": measured(self.nodes[host], self._benchmark(self.nodes[host]))}
        return super()._answer(host, name, arguments, check_mode)


def test_check_mode_says_what_would_be_tried_and_a_slip_drains_nothing(tmp_path, node):
    fleet = MeasuredFleet(tmp_path, node, search={"thp": "never", "smt": False})
    status, output = fleet.run("playbooks/search.yml", "--check")
    assert (status, "smt: true (today), false; needs a reboot" in output) == (0, True), output
    assert ("energy is not measured" in output, fleet.reports.exists()) == (True, False)
    status, output = fleet.run("playbooks/search.yml", "-e", "node_tuning_benchmark_command=")
    assert (status, "n1: A search needs your benchmark" in output, node.scheduler.is_closed) == (2, True, False)


def test_a_panic_is_a_result_and_a_changed_bios_is_set_back(tmp_path, node):
    def stop_with_the_bios_changed(node):
        if node.read(SMT) == "Disabled" and any("lab.fatal=1" in boot.arguments for boot in node.boots):
            control.give_order(Directory(str(fleet.reports)), STOP, "enough")
        return 200 if node.read(SMT) == "Disabled" else 100

    today = {"kernel_args": ["audit=0"], "swappiness": 10, "bios": {"attributes": {"smt": True}}}
    search = {"kernel_args": "lab.fatal=1", "bios": {"attributes": {"smt": False}}}
    fleet = MeasuredFleet(tmp_path, with_attributes(node), stop_with_the_bios_changed, **today, search=search)
    node.fatal_argument = "lab.fatal=1"
    assert fleet.run("playbooks/rollout.yml")[0] == 0
    before, report = everything(node), (fleet.reports / "n1.json").read_bytes()
    status, output = fleet.run("playbooks/search.yml", "-e", "node_tuning_search_runs=12")
    assert (status, "lab.fatal=1: did not boot" in output, "given back" in output) == (0, True, True), output
    assert (everything(node), node.read(SMT)) == (before, "Enabled")
    assert "enough" in json.loads((fleet.reports / "search/result.json").read_text())["stopped"]
    assert (fleet.reports / "n1.json").read_bytes() == report
    assert "complies: 1" in fleet.run("playbooks/survey.yml")[1]
