"""A rollout's own steps against fake nodes, led as roles/rollout leads them. The tuning is that of the unit tests."""

import json
import subprocess

from ansible.errors import AnsibleConnectionFailure

from plugins.module_utils.common import TuningError
from plugins.module_utils.operations import lifecycle
from plugins.module_utils.operations.compliance import read_standing
from plugins.module_utils.operations.dry_run import survey as survey_node
from plugins.module_utils.operations.facts import read_facts
from plugins.module_utils.operations.installed import UNITS
from plugins.module_utils.operations.rollout_steps import take_steps
from plugins.module_utils.state.changes import Changes
from plugins.module_utils.state.store import PROGRAM
from plugins.plugin_utils.node_planning import NodePlanner
from plugins.plugin_utils.rollout import fleet, identity
from plugins.plugin_utils.rollout.first_read import first_entry
from plugins.plugin_utils.rollout.ledger import Ledger
from plugins.plugin_utils.rollout.node_change import NodeChange
from plugins.plugin_utils.site_variables import read_policy
from tests.unit import node_steps

STAGES = ("drained", "begun", "installed", "staged", "armed", "booted", "promoted", "confirmed", "opened")
PROGRAM_FILES = (PROGRAM, *(f"/etc/systemd/system/{at}{unit}" for unit in UNITS for at in ("", "a.target.wants/")))


class Killed(BaseException):
    pass


def install_program(node):
    for path in PROGRAM_FILES:
        node.machine.write(path, "")


def an_ended_controller():
    with subprocess.Popen(["sleep", "60"]) as process:
        owner = identity.of_process(process.pid)
        process.kill()
    return owner


class Connection:
    def __init__(self, node):
        self.node, self.calls = node, []

    def render(self, value):
        return value

    def call(self, module, arguments, task_vars):
        node = self.node
        if getattr(node, "is_off", False):
            raise AnsibleConnectionFailure("No route to host")
        self.calls.append(module)
        if module == "node_turn":
            result = take_steps(Changes(node), arguments["request"])
        elif module == "node_survey_info":
            result = survey_node(node, arguments["generation"])
        else:
            result = {
                "ansible_facts": {"hpc_node": read_facts(node, arguments["scheduler"], arguments.get("settings", []))}
            }
            result["standing"] = read_standing(node)
        return json.loads(json.dumps(result))


class Rollout:
    def __init__(self, directory, nodes, policy, is_rollback=False, at_stage=None):
        """at_stage is called with the node and each stage that it has reached."""
        self.book, self.nodes, self._at_stage = Ledger(str(directory)), nodes, at_stage or (lambda node, stage: None)
        self.connections = {host: Connection(node) for host, node in nodes.items()}
        variables = {"report_dir": str(directory), "gate": False, "scheduler_node": "n1", "reboot_timeout": 1, **policy}
        self._variables = {f"node_tuning_{name}": value for name, value in variables.items()}
        self._variables.update(_node_tuning_in_rollout=True, _node_tuning_rolls_back=is_rollback)

    def _planner(self, host):
        return NodePlanner(self.connections[host], self._variables, read_policy(self._variables, lambda value: value))

    def survey(self):
        self.book.start()
        for host in self.nodes:
            self.book.note(host, **first_entry(self._planner(host), host, True, True), groups=[])

    def turn(self, host):
        return NodeChange(self._planner(host), self.book, host, print, {})

    def run(self):
        self.survey()
        for host in fleet.arrange(self.book, list(self.nodes), [], 5)["hosts"]:
            turn = self.turn(host)
            try:
                self._take_turn(turn, host)
            except (TuningError, AnsibleConnectionFailure) as error:
                turn.abandon(str(error))
        return {host: node["state"] for host, node in self.book.read().items()}

    def detail(self, host="n1"):
        return self.book.read()[host]["detail"]

    def _take_turn(self, turn, host):
        node = self.nodes[host]
        if not turn.drain():
            return
        self._at_stage(node, "drained")
        if not turn.wait():
            return
        try:
            self._tune(node, self._planner(host).plan_and_check(awaits_drain=False))
            if not turn.confirm():
                return
            self._at_stage(node, "confirmed")
        except (TuningError, AnsibleConnectionFailure) as error:
            turn.restore(str(error))
            if turn.carried["needs_reboot"]:
                node.reboot()
            turn.conclude()
            self._at_stage(node, "restored")
        turn.resume()
        self._at_stage(node, "opened")

    def _tune(self, node, planned):
        self._at_stage(node, "begun")
        assert planned.plan["blockers"] == []
        install_program(node)
        self._at_stage(node, "installed")
        generation = node_steps.stage(node, {**planned.policy.written, "retry_failed_trial": True})[0]["id"]
        self._at_stage(node, "staged")
        if planned.plan["reboot_reasons"]:
            lifecycle.arm(Changes(node), generation, deadline_s=1800)
            self._at_stage(node, "armed")
            node.reboot()
        if lifecycle.awaits_promotion(node, generation) or planned.plan["reboot_reasons"]:
            self._judge(node, generation)
            lifecycle.promote(Changes(node), generation)
        self._at_stage(node, "promoted")

    def _judge(self, node, generation):
        try:
            self._at_stage(node, "booted")
            if not lifecycle.awaits_promotion(node, generation):
                raise TuningError("it did not come up")
        except TuningError as error:
            lifecycle.reject(Changes(node), generation, str(error))
            raise
