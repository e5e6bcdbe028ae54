"""A search's first read of a node: whether it can take part, and what could be searched on it."""

import json
import time
from typing import NamedTuple

from ansible.errors import AnsibleConnectionFailure

from ...module_utils.common import PREFIX, Json, TuningError
from ...module_utils.drivers.schedulers import drain
from ...module_utils.planning.facts import Facts
from ...module_utils.policy import searching
from ...module_utils.policy.variables import FLEET_VARIABLES, NODE_VARIABLES, SEARCH_VARIABLES, Policy
from ...module_utils.values import digests
from .. import documents, energy
from ..node_planning import NodePlanner, Planned
from ..probe_program import program_for
from ..rollout import first_read, ledger, needs
from ..rollout.fleet import Fleet
from ..rollout.jobs import Queues
from ..rollout.ledger import Entry
from ..rollout.progress import one_line
from ..rollout.waiting import SEARCH_REASON
from . import space
from .candidate_plan import default_of, is_lent
from .journal import Subject
from .records import SPEED

_OF_THE_SUBJECT = (
    *("search", "search_goal", "search_speed_loss"),
    *("benchmark_command", "benchmark_score", "benchmark_better"),
)


class Reading(NamedTuple):
    entry: Entry
    # Why it cannot take part.
    obstacle: str | None = None
    subject: Subject | None = None
    # A search that was killed has left it drained, and may have changed it.
    is_held: bool = False
    is_lent: bool = False
    # The checks that fail on it already.
    faults: list[str] = []  # noqa: RUF012


def unread(detail: str) -> Reading:
    return Reading(first_read.unread(ledger.DOWN, detail), detail)


def why_unsettled(facts: Facts) -> str | None:
    """A search gives a node back in its default generation, so that is what it must find."""
    if is_lent(facts):
        return None
    if facts["state"]["history"]["is_changing"]:
        return "A rollout has not finished with it. Run rollout.yml first."
    if facts["state"]["running_id"] != default_of(facts) or facts["boot"]["armed"]:
        return "Its next boot would not start what it runs now. Finish its change with rollout.yml, or reboot it."
    return None


def _obstacle(planned: Planned, is_held: bool) -> str | None:
    facts, plan = planned.facts, planned.plan
    if facts["boot"]["is_diskless"]:
        return "The node is diskless, so it has no trial boots and keeps no record across a boot."
    aside = needs.set_aside(facts["scheduler"])
    if aside:
        return aside[1]
    if needs.is_drained_by_us(planned) and not is_held:
        return "A rollout or its check at boot has closed it. Run rollout.yml first."
    if plan["steps"] and not is_held:
        return f"Its {' and '.join(plan['steps'])} pin is not met. Run rollout.yml first."
    faults = [*plan["blockers"], *(f"{fault}." for fault in facts["state"]["unreadable_files"])]
    return why_unsettled(facts) or " ".join(faults + needs.obstacles_to_a_drain(facts["scheduler"])) or None


def _subject(planner: NodePlanner, planned: Planned, hardware: str) -> Subject:
    """A node that has a candidate cannot tell today's values, so the journal speaks for its space."""
    policy, values = planned.policy, planned.policy.values
    if not values["benchmark_command"]:
        raise TuningError(f"A search needs your benchmark. Give its command in {PREFIX}benchmark_command.")
    # Every probe needs this program, and a controller that cannot build it is to drain nothing.
    program_for(planned.facts["cpu"]["architecture"], values)
    meter = energy.choose_meter(values, planner.call)
    if not meter.name and values["search_goal"] != SPEED:
        raise policy.refusal("search_goal", f"the node has no energy meter ({meter.why_none}); write speed")
    written = {name: value for name, value in policy.written.items() if name in NODE_VARIABLES}
    return Subject(
        variables=digests.of([written, [values[name] for name in _OF_THE_SUBJECT]]),
        hardware=hardware,
        meter=meter.name,
        space={} if is_lent(planned.facts) else space.to_json(space.make_space(policy, planned.facts)),
    )


def read(planner: NodePlanner, queues: Queues, earlier_state: str | None) -> Reading:
    # A search that was killed may have left it in the middle of a boot.
    patience_s = planner.site_policy.values["reboot_timeout"] if earlier_state in ledger.AT_WORK else 0
    began = time.time()
    try:
        planned = first_read.plan_when_it_answers(planner, patience_s)
    except AnsibleConnectionFailure as error:
        return unread(f"unreachable: {one_line(error)}")
    entry, found = first_read.entry_for(planner, planned), planned.facts["scheduler"]
    entry["since"] = began
    if entry["state"] == ledger.LOCKED:
        return Reading(entry, entry["detail"])
    is_ours = bool(found and found["is_ours"] and found["reason"].startswith(drain.MARK + SEARCH_REASON))
    is_held = is_ours or is_lent(planned.facts)
    reading = Reading(entry, _obstacle(planned, is_held), None, is_held, is_lent(planned.facts))
    if reading.obstacle and not is_held:
        return reading
    first_read.ask_for_jobs(planner, planned, queues, entry["cluster"])
    try:
        subject = _subject(planner, planned, entry["hardware"])
    except TuningError as error:
        return reading._replace(obstacle=one_line(error))
    return reading._replace(subject=subject, faults=[] if reading.is_lent else list(planned.compliance["advisories"]))


def settings_of(policy: Policy) -> Json:
    """What must be the same for all nodes. Hours alone leave the runs at their most."""
    values = {name: policy.values[name] for name in (*FLEET_VARIABLES, *SEARCH_VARIABLES)}
    is_by_hours = values["search_hours"] and not policy.is_explicit("search_runs")
    return {**values, "search_runs": searching.MOST_RUNS} if is_by_hours else values


def note(fleet: Fleet, host: str, reading: Reading, settings: Json | None) -> None:
    """settings are None if its variables could not be read."""
    documents.path_for(str(fleet.scratch), f"search-{host}").write_text(json.dumps([host, reading, settings]))
    fleet.directory.runs.show_life()


def noted(fleet: Fleet, hosts: list[str]) -> tuple[dict[str, Reading], dict[str, Json]]:
    """Each host's reading, and its settings. The names too come from the files, without Ansible's tags."""
    paths = (documents.path_for(str(fleet.scratch), f"search-{host}") for host in hosts)
    found = [json.loads(path.read_text()) for path in paths if path.exists()]
    readings = {host: Reading(*reading) for host, reading, _settings in found}
    return readings, {host: settings for host, _reading, settings in found if settings}
