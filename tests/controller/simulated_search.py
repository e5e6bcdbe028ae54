"""A search's own steps against fake nodes, led as roles/search leads them. The benchmark is a function of the node."""

import json
import time

from ansible.errors import AnsibleConnectionFailure

from plugins.module_utils.areas.registry import NAMES
from plugins.module_utils.common import TuningError
from plugins.module_utils.host import kernel
from plugins.module_utils.operations import lifecycle, verify
from plugins.module_utils.operations.apply import update_areas
from plugins.module_utils.operations.pins import read_pins
from plugins.module_utils.state import history, lease, store
from plugins.module_utils.state.changes import Changes
from plugins.plugin_utils.node_planning import NodePlanner
from plugins.plugin_utils.rollout.fleet import Fleet
from plugins.plugin_utils.rollout.site import Site
from plugins.plugin_utils.rollout.waiting import WaitingNode
from plugins.plugin_utils.search import first_read
from plugins.plugin_utils.search.journal import Journal
from plugins.plugin_utils.search.node_turn import SearchTurn
from plugins.plugin_utils.search.session import Session
from plugins.plugin_utils.site_variables import read_policy
from tests.unit.checkpoint import snapshot
from tests.unit.scheduled import state

from .fake_fleet import prefixed
from .simulated_rollout import Connection, install_program

THP = "/sys/kernel/mm/transparent_hugepage/enabled"
HOOK = "/etc/grub.d/99_node_tuning"
SPACE = {"thp": ["never", "always"], "kernel_args": ["lab.fast=1", "lab.fatal=1"]}
_FAULTS = (TuningError, AnsibleConnectionFailure)


def score_of(node):
    """The best has lab.fast=1 and no transparent huge pages."""
    return 100 * (1.5 if "lab.fast=1" in node.boots[-1].arguments else 1) * (1.2 if "[never]" in node.read(THP) else 1)


def everything(node):
    found = {**snapshot(node, "/etc"), **snapshot(node, "/boot")}
    return {
        **{path: data for path, (_, data) in found.items() if data is not None and not path.endswith("grubenv")},
        "generations": [store.generation_file(name).load(node) for name in store.generation_ids(node)],
        "history": {**history.load(node), "format": 1},
        "in force": (node.exists(store.PROGRAM), node.read(THP), store.running_generation(node), store.booted_id(node)),
        "scheduler": (state(node)["state"], lease.holder(node)),
    }


def measured(node, score, watts=None):
    """A score that is text is the probe's status."""
    values = {} if isinstance(score, str) else {"score": score, **({"watts": watts} if watts else {})}
    probe = {"status": "ok" if values else score, "message": "it broke", "meter": "RAPL" if watts else None}
    metrics = {name: {"samples": [value], "unit": "", "better": "higher"} for name, value in values.items()}
    return {"probes": {"site": {**probe, "metrics": metrics}}, "boot_id": kernel.boot_id(node)}


class _Connection(Connection):
    def call(self, module, arguments, task_vars):
        if module == "node_meter_info":
            return {"meter": "RAPL" if getattr(self.node, "watts", None) else None, "reason": "it has none"}
        if module == "node_pins_info":
            return {"pins": read_pins(self.node, arguments["request"])}
        return super().call(module, arguments, task_vars)


class Search:
    """Each playbook runs to its end at the next wait, so that several nodes can be under way."""

    def __init__(self, directory, nodes, benchmark=score_of, at_stage=None, **policy):
        """at_stage is called with the node and each stage that it has reached."""
        self.nodes, self._benchmark, self._at_stage = nodes, benchmark, at_stage or (lambda node, stage: None)
        given = {"profile": "none", "search": SPACE, "search_runs": 20, "benchmark_command": "x", "reboot_timeout": 1}
        self._variables = prefixed(**{**given, "report_dir": str(directory), **policy})
        self.directory, self.journal = directory, Journal(directory)
        self.shown, self.waited_s, self._started, self._waits = [], 0, [], 0

    def _planner(self, host, variables, playbook="search"):
        flags = {"in_rollout": True, "in_search": playbook != "visit", "gives_back": playbook == "give_back"}
        variables = {**variables, **{f"_node_tuning_{name}": is_set for name, is_set in flags.items()}}
        return NodePlanner(_Connection(self.nodes[host]), variables, read_policy(variables, lambda value: value))

    def survey(self):
        hosts = list(self.nodes)
        self.fleet = Fleet(self.directory / "scratch", str(self.directory), hosts, hosts, 5)
        self.fleet.start()
        for host in hosts:
            planner = self._planner(host, self._variables)
            reading = first_read.read(planner, self.fleet.queues, self.fleet.left_as(host))
            first_read.note(self.fleet, host, reading, first_read.settings_of(planner.site_policy))
        return Session(self.fleet, hosts, {"all": hosts})

    def run(self, surveyed=None):
        return (surveyed or self.survey()).search(self._as_site, lambda host: self._variables, self.shown.append)

    def result(self):
        return json.loads((self.directory / "search/result.json").read_text())

    def outcomes(self):
        return [attempt["outcome"] for attempt in self.journal.load()["attempts"]]

    def _as_site(self, run, name, began, variables_of):
        self._run, site = run, Site(run, name, began, 1, variables_of, self.shown.append, lambda: None)
        self.order, self.jobs_of = site.order, site.jobs_of
        return self

    def now(self):
        return time.time() + self.waited_s

    def visit(self, steps):
        for host, step in steps.items():
            planner = self._planner(host, self._variables, "visit")
            WaitingNode(planner, self._run, host, self.shown.append, {}).take(step)
            self._at_stage(self.nodes[host], step)

    def work_on(self, playbook, variables):
        self._started += [(playbook, host, each) for host, each in variables.items()]

    def changing(self):
        return [host for _, host, _ in self._started]

    def wait(self, seconds, is_over):
        self._waits += 1
        assert self._waits < 400, "the search would wait for ever"
        if self._started:
            playbook, host, variables = self._started.pop(0)
            planner = self._planner(host, variables, playbook)
            turn = SearchTurn(planner, self._run, host, self.shown.append, {})
            try:
                (self._try if playbook == "try" else self._give_back)(self.nodes[host], planner, turn)
            except _FAULTS as error:
                (turn.record_failure if playbook == "try" else turn.abandon)(str(error))
        elif not is_over():
            self.waited_s += seconds
            for node in self.nodes.values():
                self._at_stage(node, "waited")

    def _try(self, node, planner, turn):
        if not turn.prepare():
            return
        self._at_stage(node, "prepared")
        if turn.carried["needs_reboot"]:
            node.reboot()
        plan = planner.plan().plan
        assert plan["blockers"] == []
        generation = plan["generation"]
        install_program(node)
        update_areas(Changes(node), generation, NAMES)
        lifecycle.stage(Changes(node), generation)
        self._at_stage(node, "staged")
        if plan["reboot_reasons"]:
            node.machine.write(HOOK, "")
            lifecycle.arm(Changes(node), generation["id"], deadline_s=1800)
            self._at_stage(node, "armed")
            node.reboot()
            self._at_stage(node, "booted")
            if planner.plan().plan["reboot_reasons"]:
                lifecycle.reject(Changes(node), generation["id"], "it did not come up")
                raise TuningError("the trial failed")
        self._at_stage(node, "applied")
        turn.start_benchmark([check.record() for check in verify.verify(node, generation)])
        self._at_stage(node, "measuring")
        turn.record(measured(node, self._benchmark(node), getattr(node, "watts", lambda: None)()))

    def _give_back(self, node, planner, turn):
        if turn.begin_return():
            turn.put_back()
            self._at_stage(node, "put back")
            if turn.carried["needs_reboot"]:
                node.reboot()
            self._at_stage(node, "healthy")
            turn.conclude()
            self._at_stage(node, "concluded")
        turn.resume()
        self._at_stage(node, "opened")
