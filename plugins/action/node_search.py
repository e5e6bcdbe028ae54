# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps of a search for settings, on the controller."""

import contextlib
import importlib.util
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, cast

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.utils.display import Display

from ..module_utils.common import Json, TuningError
from ..plugin_utils.action import TuningAction
from ..plugin_utils.node_planning import NodePlanner
from ..plugin_utils.rollout import hand_over
from ..plugin_utils.rollout.fleet import Fleet
from ..plugin_utils.rollout.progress import one_line
from ..plugin_utils.rollout.site import Site
from ..plugin_utils.rollout.turn import RunSettings
from ..plugin_utils.search import first_read
from ..plugin_utils.search.node_turn import SearchTurn
from ..plugin_utils.site_variables import read_report_dir, read_single

if TYPE_CHECKING:
    from ..plugin_utils.search.session import Session

_FLEET_STEPS = ["start", "survey", "arrange", "run"]
_TRYING_STEPS = ["prepare", "start_benchmark", "record", "record_failure"]
_RETURNING_STEPS = ["begin_return", "put_back", "conclude", "resume", "abandon"]
_ARGUMENT_OF = {"start_benchmark": "checks", "record": "measured", "record_failure": "reason", "abandon": "reason"}


class ActionModule(TuningAction):
    ARGUMENTS: ClassVar[Json] = {
        "step": {"type": "str", "required": True, "choices": [*_FLEET_STEPS, *_TRYING_STEPS, *_RETURNING_STEPS]},
        "turn": {"type": "dict", "default": {}},
        "reason": {"type": "str"},
        "checks": {"type": "list", "elements": "dict"},
        "measured": {"type": "dict"},
    }

    def act(self, arguments: Json, task_vars: Json) -> Json:
        step = arguments["step"]
        if step in _FLEET_STEPS:
            hosts = task_vars["ansible_play_hosts_all"]
            fleet = Fleet.of_play(task_vars, read_report_dir(task_vars, self.render), hosts)
            return cast(Json, getattr(self, f"_{step}")(fleet, task_vars))
        run, host = self.render(task_vars["_node_tuning_run"]), task_vars["inventory_hostname"]
        turn = SearchTurn(NodePlanner.of_host(self, task_vars), run, host, Display().display, arguments["turn"])
        try:
            goes_on = getattr(turn, step)(*([arguments[_ARGUMENT_OF[step]]] if step in _ARGUMENT_OF else []))
        except (TuningError, OSError, AnsibleConnectionFailure) as error:
            # The rescue needs what was carried too.
            return {"failed": True, "msg": one_line(error), "turn": turn.carried}
        return {"goes_on": goes_on, "turn": turn.carried}

    def _start(self, fleet: Fleet, task_vars: Json) -> Json:
        missing = [name for name in ("numpy", "scipy") if not importlib.util.find_spec(name)]
        if missing:
            python = task_vars["ansible_playbook_python"]
            raise TuningError(
                f"A search needs numpy and scipy on the controller. Install them for the Python that runs Ansible: "
                f"{python} -m pip install {' '.join(missing)}"
            )
        if not self._task.check_mode:
            fleet.enter(False, read_single(task_vars, self.render, "take_over"), Display().display)
        fleet.start()
        return {}

    def _survey(self, fleet: Fleet, task_vars: Json) -> Json:
        host, settings = task_vars["inventory_hostname"], None
        try:
            planner = NodePlanner.of_host(self, task_vars)
            settings = first_read.settings_of(planner.site_policy)
            reading = first_read.read(planner, fleet.queues, None if self._task.check_mode else fleet.left_as(host))
        except (TuningError, OSError, AnsibleError) as error:
            reading = first_read.unread(one_line(error))
        reading.entry["groups"] = [*reading.entry["groups"], *task_vars["group_names"]]
        first_read.note(fleet, host, reading, settings)
        return {"is_wanted": reading.is_held or not reading.obstacle}

    @staticmethod
    def _session(fleet: Fleet, task_vars: Json) -> "Session":
        # Only now, since it needs numpy.
        from ..plugin_utils.search.session import Session

        return Session(fleet, task_vars["ansible_play_hosts_all"], task_vars["groups"])

    def _arrange(self, fleet: Fleet, task_vars: Json) -> Json:
        return {"text": self._session(fleet, task_vars).preview()}

    def _run(self, fleet: Fleet, task_vars: Json) -> Json:
        with contextlib.ExitStack() as stack:

            def make_site(run: RunSettings, name: str, began: float, variables_of: Callable[[str], Json]) -> Site:
                site = Site(run, name, began, task_vars["ansible_forks"], variables_of, Display().display, lambda: None)
                stack.callback(site.end_playbooks)
                return site

            session = self._session(fleet, task_vars)
            outcome = session.search(make_site, hand_over.receiver(task_vars), Display().display)
        return {"changed": True, **outcome._asdict()}
