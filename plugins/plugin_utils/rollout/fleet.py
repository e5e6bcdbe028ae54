"""The steps of one run of survey.yml, rollout.yml or rollback.yml for the fleet as a whole."""

import json
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ansible import constants

from ...module_utils.common import PREFIX, Json, TuningError, timestamp
from ...module_utils.planning.plan import SchedulerTerms
from ...module_utils.policy.rollouts import of_nodes
from .. import documents, scheduler_lines
from . import identity, ledger, progress
from .carry_over import Reading, carry_over
from .classes import Stop
from .decisions import Decision, Scene, decide
from .directory import Directory
from .jobs import Queues
from .ledger import Nodes
from .limits import Caps, Rules, agreed_rules, require_groups
from .orders import PAUSE, STOP
from .supervisor import Supervisor, World, intentions
from .times import Calendar
from .turn import RunSettings

_PAUSE_S = 5


class Surveyed(NamedTuple):
    reading: Reading
    # None if its variables could not be read.
    rules: Json | None
    terms: SchedulerTerms | None


class Fleet:
    def __init__(self, scratch: Path, report_dir: str, hosts: list[str], inventory: list[str], forks: int) -> None:
        """scratch lasts for one run. Each task is a process of its own, so they meet there."""
        self.scratch, self._hosts, self._inventory, self._forks = scratch, hosts, {*inventory, *hosts}, forks
        self.directory, self.queues = Directory(report_dir), Queues(scratch / "jobs")

    @classmethod
    def of_play(cls, task_vars: Json, report_dir: str, hosts: list[str]) -> "Fleet":
        # Ansible makes that directory for one run, and removes it afterwards.
        scratch = Path(constants.DEFAULT_LOCAL_TMP, "node-tuning-rollout")
        return cls(scratch, report_dir, hosts, task_vars["groups"]["all"], task_vars["ansible_forks"])

    def start(self) -> None:
        """Each node's first read needs to know only this of the ledger, which is too long to read for each."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        left = {host: node["state"] for host, node in self.directory.nodes().items() if ledger.holds_a_place(node)}
        documents.write(self.scratch / "start.json", {"at": time.time(), "left": left})

    def enter(self, is_one_pass: bool, takes_over: bool, show: Callable[[str], None]) -> str | None:
        """Returns why a single pass has nothing to do. A longer run waits for such a pass to end."""
        has_said = False
        while other := self.directory.runs.enter(self._hosts, is_one_pass, takes_over):
            said = f"Another run is at work on these nodes: {other}."
            if is_one_pass:
                return f"{said} This pass leaves them to it."
            if not other.is_one_pass or identity.is_orphan():
                raise TuningError(f"{said} If you know that it has ended, set {PREFIX}take_over=true.")
            if not has_said:
                show(progress.stamped(f"{said} It is a single pass, so this one waits for it."))
            has_said = True
            time.sleep(_PAUSE_S)
        return None

    def _started(self) -> Json:
        return documents.read(self.scratch / "start.json", {"left": dict})

    def left_as(self, host: str) -> str | None:
        state: str | None = self._started()["left"].get(host)
        return state

    def note(self, host: str, surveyed: Surveyed) -> None:
        documents.path_for(str(self.scratch), f"read-{host}").write_text(json.dumps(surveyed))
        self.directory.runs.show_life()

    def _surveyed(self) -> dict[str, Surveyed]:
        paths = {host: documents.path_for(str(self.scratch), f"read-{host}") for host in self._hosts}
        found = {host: json.loads(path.read_text()) for host, path in paths.items() if path.exists()}
        return {host: Surveyed(Reading(*reading), rules, terms) for host, (reading, rules, terms) in found.items()}

    @staticmethod
    def _rules(surveyed: dict[str, Surveyed]) -> Rules:
        return agreed_rules({host: each.rules for host, each in surveyed.items() if each.rules})

    def _joined(self, surveyed: dict[str, Surveyed]) -> tuple[Nodes, str | None]:
        readings, is_one_pass = {host: each.reading for host, each in surveyed.items()}, self._rules(surveyed).one_pass
        return carry_over(self.directory.nodes(), readings, identity.own()["id"], is_one_pass, time.time())

    def _scene(self, every: Nodes, rollout: str | None, rules: Rules) -> Scene:
        nodes = {host: node for host, node in every.items() if host in self._inventory}
        own = {host: nodes[host] for host in self._hosts if host in nodes}
        order = self.directory.orders.binding(rollout, self._started()["at"])
        scene = Scene(
            *(nodes, own, rules, Caps(nodes, own, rules), Calendar(rules.reboot_windows)),
            *(self.queues.of, time.time(), self._forks),
        )
        stop = Stop(f"{order}. rollout_resume.yml lets it go on.") if order and order.kind == STOP else None
        return scene._replace(is_paused=order is not None and order.kind == PAUSE, stop=stop)

    def arrange(self, groups: list[str], is_limited: bool) -> Json:
        surveyed = self._surveyed()
        scene = self._scene(*self._joined(surveyed), self._rules(surveyed))
        labels = {group for node in scene.nodes.values() for group in node["groups"]}
        was_asked = any(node["state"] in (ledger.QUEUED, *ledger.WAITING) for node in scene.own.values())
        require_groups(scene.rules.max_out_by_group, {*groups, *labels}, was_asked and not is_limited)
        terms = {host: each.terms for host, each in surveyed.items() if each.terms and each.terms["disagreements"]}
        budget = of_nodes(scene.rules.failure_budget, len(scene.own))
        first = decide(scene._replace(is_paused=False))
        return {
            "text": progress.before_the_passes(scene, first, budget, scheduler_lines.grouped(terms)),
            "faults": _faults(scene.own),
        }

    def _join_the_ledger(self, surveyed: dict[str, Surveyed]) -> str | None:
        """Returns the rollout's name. The caller holds the ledger's lock."""
        nodes, rollout = self._joined(surveyed)
        self.directory.replace_nodes(nodes)
        documents.write(self.scratch / "rollout.json", {"name": rollout, "nodes": len(surveyed)})
        return rollout

    def run_settings(self, rules: Rules | None = None) -> RunSettings:
        """Without rules, for a site's own play, which makes no passes."""
        if not (self.scratch / "rollout.json").exists():
            raise TuningError("The steps start, survey and drain must come first. Use rollout.yml, which takes them.")
        return RunSettings(
            report_dir=str(self.directory.reports),
            jobs_dir=str(self.scratch / "jobs"),
            is_one_pass=bool(rules and rules.one_pass),
            reboot_windows=rules.reboot_windows if rules else [],
            nodes=documents.read(self.scratch / "rollout.json", {"nodes": int})["nodes"],
        )

    def roll_out(self, make_world: Callable[[RunSettings, str, float], World]) -> None:
        """make_world is given the run's settings, the rollout's name, and when the run began."""
        surveyed = self._surveyed()
        rules = self._rules(surveyed)
        with self.directory.book.exclusive():
            rollout = self._join_the_ledger(surveyed)
        if rollout:
            world = make_world(self.run_settings(rules), rollout, self._started()["at"])
            Supervisor(self.directory.book, world, identity.own()["id"], self._inventory, rules, self._forks).run()

    def decide_for(self, host: str, choose: Callable[[Scene, str], Decision]) -> bool:
        """For a site's own play. Returns whether something is to be done to the node."""
        surveyed = self._surveyed()
        if host not in surveyed:
            raise TuningError("The steps start and survey must come first. Use rollout.yml, which takes them.")
        with self.directory.book.exclusive():
            if not (self.scratch / "rollout.json").exists():
                self._join_the_ledger(surveyed)
            nodes, rollout = self.directory.nodes(), documents.read(self.scratch / "rollout.json", {})["name"]
            scene = self._scene(nodes, rollout, self._rules(surveyed))
            scene = scene._replace(own={name: nodes[name] for name in surveyed})
            decision = choose(scene, host)
            self.directory.book.append(intentions(scene, decision))
        return decision.acts

    def conclude(self, is_rollback: bool) -> Json:
        """In check mode, from the first read alone."""
        surveyed, has_run = self._surveyed(), (self.scratch / "rollout.json").exists()
        if has_run:
            nodes, rollout = self.directory.nodes(), documents.read(self.scratch / "rollout.json", {})["name"]
        else:
            nodes, rollout = self._joined(surveyed)
        scene = self._scene(nodes, rollout, self._rules(surveyed))
        stop, changed = decide(scene).stop, self.directory.list_of_changed(rollout or "")
        if has_run:
            documents.write(self.directory.path / "summary.json", _summary(scene.own, stop, is_rollback))
            self.directory.runs.leave()
        faults = _faults(scene.own)
        if stop and stop != scene.stop and not faults:
            # An earlier pass's failure stands, or the gate goes by nodes that each passed alone.
            faults = {host: stop.reason for host, node in scene.own.items() if node.get("shifts") or "failure" in node}
        return {
            "faults": faults,
            "done": [host for host, node in scene.own.items() if node["state"] == ledger.DONE],
            "text": progress.at_the_end(scene, stop)
            + (f"\nTo undo this rollout: rollback.yml --limit @{changed}" if changed.exists() else ""),
        }


def _faults(nodes: Nodes) -> dict[str, str]:
    """For each node that makes the run fail, why."""
    wrong = (ledger.DOWN,) if progress.none_was_read(nodes) else ledger.FAULTS
    return {host: f"{node['state']}: {node['detail']}" for host, node in nodes.items() if node["state"] in wrong}


def _summary(nodes: Nodes, stop: Stop | None, is_rollback: bool) -> Json:
    return {
        "at": timestamp(),
        "is_rollback": is_rollback,
        "is_complete": progress.is_complete(nodes),
        "stopped": stop.reason if stop else None,
        "nodes": {
            host: {"state": node["state"], "detail": node["detail"], "is_out": node["is_out"]}
            for host, node in nodes.items()
        },
    }
