"""A rollout's own steps against fake nodes, led as roles/rollout leads them. The tuning is that of the unit tests."""

import json
import subprocess
import time

from ansible.errors import AnsibleConnectionFailure

from plugins.module_utils.common import TuningError
from plugins.module_utils.operations import lifecycle
from plugins.module_utils.operations.compliance import read_standing
from plugins.module_utils.operations.dry_run import survey as survey_node
from plugins.module_utils.operations.facts import read_facts
from plugins.module_utils.operations.installed import UNITS
from plugins.module_utils.operations.rollout_steps import take_steps
from plugins.module_utils.policy.variables import FLEET_VARIABLES
from plugins.module_utils.state.changes import Changes
from plugins.module_utils.state.store import PROGRAM
from plugins.plugin_utils.node_planning import NodePlanner
from plugins.plugin_utils.rollout import identity, ledger
from plugins.plugin_utils.rollout.directory import Directory
from plugins.plugin_utils.rollout.first_read import FirstRead
from plugins.plugin_utils.rollout.fleet import Fleet, Surveyed
from plugins.plugin_utils.rollout.jobs import IDLE, Jobs
from plugins.plugin_utils.rollout.node_change import NodeChange
from plugins.plugin_utils.rollout.site import Site
from plugins.plugin_utils.rollout.supervisor import World
from plugins.plugin_utils.rollout.waiting import WaitingNode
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


class Rollout(World):
    """The collection's own supervisor and steps, in this process. Each change runs to its end when it is started."""

    def __init__(self, directory, nodes, policy, is_rollback=False, at_stage=None, forks=5):
        """at_stage is called with the node and each stage that it has reached."""
        self.nodes, self._at_stage = nodes, at_stage or (lambda node, stage: None)
        self.connections = {host: Connection(node) for host, node in nodes.items()}
        variables = {"report_dir": str(directory), "gate": False, "scheduler_node": "n1", "reboot_timeout": 1, **policy}
        self._variables = {f"node_tuning_{name}": value for name, value in variables.items()}
        self._variables.update(_node_tuning_in_rollout=True, _node_tuning_rolls_back=is_rollback)
        self._directory, self._forks = directory, forks
        self.book, self.shown, self.waited_s, self._waits = Directory(str(directory)).book, [], 0, 0

    def _planner(self, host, turn=None):
        variables = {**self._variables, "_node_tuning_step": {"turn": turn or {}}}
        return NodePlanner(self.connections[host], variables, read_policy(variables, lambda value: value))

    def survey(self, hosts=()):
        """Returns what survey.yml would print."""
        scratch, everyone = self._directory / "scratch", list(self.nodes)
        self.fleet = Fleet(scratch, str(self._directory), list(hosts) or everyone, everyone, self._forks)
        self.fleet.start()
        for host in hosts or self.nodes:
            planner = self._planner(host)
            reader = FirstRead(planner, self.fleet.queues, True, True)
            reading, rules = reader.read(host, self.fleet.left_as(host)), planner.site_policy.values
            terms = reader.planned and reader.planned.plan["scheduler"]
            self.fleet.note(host, Surveyed(reading, {name: rules[name] for name in FLEET_VARIABLES}, terms))
        return self.fleet.arrange([], is_limited=bool(hosts))["text"]

    def run(self, hosts=()):
        """hosts are those of --limit."""
        self.survey(hosts)
        self.fleet.roll_out(self._as_world)
        self.ended = self.fleet.conclude(self._variables["_node_tuning_rolls_back"])
        return {host: node["state"] for host, node in self.book.load().items() if host in (hosts or self.nodes)}

    def detail(self, host="n1"):
        return self.book.load()[host]["detail"]

    def _as_world(self, run, rollout, began):
        self._run, self._site = run, Site(run, rollout, began, 1, None, self.shown.append, lambda: None)
        return self

    def now(self):
        return time.time() + self.waited_s

    def wait(self, seconds, is_over):
        self._waits += 1
        assert self._waits < 200, "the rollout would wait for ever"
        if not is_over():
            self.waited_s += seconds
            for node in self.nodes.values():
                self._at_stage(node, "waited")

    def visit(self, steps):
        for host, step in steps.items():
            node = WaitingNode(self._planner(host), self._run, host, self.shown.append, {})
            node.take(step)
            if step == "drain" and node.entry["state"] in ledger.WAITING:
                self._at_stage(self.nodes[host], "drained")
        self.fleet.queues.forget()

    def change(self, hosts):
        for host in hosts:
            turn = NodeChange(self._planner(host), self._run, host, self.shown.append, {})
            try:
                self._take_turn(turn, host)
            except (TuningError, AnsibleConnectionFailure) as error:
                turn.abandon(str(error))

    def changing(self):
        return ()

    def jobs_of(self, node):
        jobs = self.fleet.queues.of(node)
        return jobs if jobs == IDLE else Jobs(jobs.first_end + self.waited_s, jobs.last_end + self.waited_s, jobs.cpu_s)

    def order(self):
        return self._site.order()

    def is_at_work(self, run):
        return False

    def record(self, scene, stop, is_final):
        self._site.record(scene, stop, is_final)

    def _take_turn(self, turn, host):
        node = self.nodes[host]
        if not turn.begin():
            return
        try:
            planned = self._planner(host, turn.carried).plan_and_check(awaits_drain=False)
            if not (self._tune(node, planned, turn) and turn.confirm()):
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

    def _tune(self, node, planned, turn):
        self._at_stage(node, "begun")
        assert planned.plan["blockers"] == []
        install_program(node)
        self._at_stage(node, "installed")
        generation = node_steps.stage(node, {**planned.policy.written, "retry_failed_trial": True})[0]["id"]
        self._at_stage(node, "staged")
        if planned.plan["reboot_reasons"]:
            if not turn.may_reboot():
                return False
            lifecycle.arm(Changes(node), generation, deadline_s=1800)
            self._at_stage(node, "armed")
            node.reboot()
        if lifecycle.awaits_promotion(node, generation) or planned.plan["reboot_reasons"]:
            self._judge(node, generation)
            lifecycle.promote(Changes(node), generation)
        self._at_stage(node, "promoted")
        return True

    def _judge(self, node, generation):
        try:
            self._at_stage(node, "booted")
            if not lifecycle.awaits_promotion(node, generation):
                raise TuningError("it did not come up")
        except TuningError as error:
            lifecycle.reject(Changes(node), generation, str(error))
            raise
