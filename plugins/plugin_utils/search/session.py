"""The steps of one run of search.yml for its nodes as a whole."""

import time
from collections.abc import Callable
from typing import NamedTuple

from ...module_utils.common import PREFIX, Json
from ...module_utils.policy.variables import SEARCH_VARIABLES
from ..rollout import hand_over
from ..rollout.fleet import Fleet
from ..rollout.limits import Rules, agreed, agreed_rules, require_groups
from ..rollout.site import Site
from ..rollout.times import Calendar
from ..rollout.turn import RunSettings
from . import arrangement, first_read, journal, space
from .answer import conclude
from .arrangement import Arrangement
from .budget import Budget
from .journal import Contents, Journal
from .loans import Loans
from .records import Problem
from .results import Finished, write_results
from .supervisor import Assignment, Ending, Supervisor

# Makes the real nodes and clock, from the run's settings, the search's name, its beginning, and each host's variables.
MakeSite = Callable[[RunSettings, str, float, Callable[[str], Json]], Site]


class Outcome(NamedTuple):
    text: str
    # For each host that makes the run fail, why.
    faults: dict[str, str]


class Session:
    def __init__(self, fleet: Fleet, hosts: list[str], groups: dict[str, list[str]]) -> None:
        self._fleet, self._groups, self._journal = fleet, groups, Journal(fleet.directory.reports)
        self._readings, by_host = first_read.noted(fleet, hosts)
        self._rules: Rules = agreed_rules(by_host)
        self._values = agreed(by_host, SEARCH_VARIABLES, "search")
        self._budget = Budget(self._values["search_runs"], self._values["search_hours"])
        self._loans = Loans(fleet.directory, self._readings, groups["all"], self._rules)

    def _arrange(self) -> Arrangement:
        labels = {group for each in self._readings.values() for group in each.entry["groups"]}
        require_groups(self._rules.max_out_by_group, {*self._groups, *labels}, has_every_partition=False)
        return arrangement.arrange(self._readings, self._journal.read())

    def preview(self) -> str:
        return arrangement.in_words(self._arrange(), self._budget, self._loans.most_out())

    def _problem(self, contents: Contents) -> Problem:
        factors = space.factors_of(space.from_json(contents["subject"]["space"]))
        seed = int(contents["subject"]["variables"][:8], 16)
        return Problem(
            factors, self._budget.most_runs, seed, self._values["search_goal"], self._values["search_speed_loss"]
        )

    def _open_the_journal(self, arranged: Arrangement) -> None:
        if arranged.contents and arranged.is_new:
            self._journal.begin(arranged.contents)
        if arranged.contents:
            with self._journal.changing() as contents:
                for attempt in [each for each in contents["attempts"] if "outcome" not in each]:
                    journal.abandon(contents, attempt)
                known = (fault for host in arranged.hosts for fault in self._readings[host].faults)
                contents["usual_faults"] = sorted({*contents["usual_faults"], *known})

    def search(self, make_site: MakeSite, handed: Callable[[str], Json], show: Callable[[str], None]) -> Outcome:
        fleet = self._fleet

        def variables_of(host: str) -> Json:
            # A candidate's plan and checks are not the node's report.
            return {**handed(host), f"{PREFIX}report_dir": str(fleet.scratch / "reports")}

        with self._journal.alone():
            arranged = self._arrange()
            contents = arranged.contents
            self._open_the_journal(arranged)
            run = RunSettings(
                report_dir=str(fleet.directory.reports),
                jobs_dir=str(fleet.scratch / "jobs"),
                is_one_pass=False,
                reboot_windows=[],
                nodes=1,
            )
            name, began = (contents["name"], contents["began"]) if contents else ("", time.time())
            site = make_site(run, name, began, variables_of)
            assignment = Assignment(
                self._problem(contents) if contents else None,
                self._budget,
                sorted(arranged.hosts, key=lambda host: site.jobs_of(self._readings[host].entry).last_end),
                [host for host, each in self._readings.items() if each.is_held],
                Calendar(self._rules.reboot_windows),
            )
            book = fleet.directory.book
            ending = Supervisor(assignment, site, self._loans, book, self._journal, variables_of, show).run()
            outcome = self._conclude(ending, handed) if contents else self._only_given_back(ending)
        fleet.directory.runs.leave()
        return outcome._replace(text="\n".join([outcome.text, *self._still_out()]))

    def _only_given_back(self, ending: Ending) -> Outcome:
        text = (
            "This run has only given back the nodes of an unfinished search, which had other variables. Run it again: "
            "with these variables it begins a new search, and with the earlier ones it goes on with that one."
        )
        return Outcome(text, dict.fromkeys(self._readings, text) | ending.faults)

    def _conclude(self, ending: Ending, handed: Callable[[str], Json]) -> Outcome:
        contents = self._journal.load()
        text = stopped = f"The search has stopped: {ending.stopped}"
        if journal.has_measured(contents):
            subject, runs = contents["subject"], journal.runs_of(contents)
            problem, host = self._problem(contents), arrangement.hosts_of(subject, self._readings)[0]
            written = hand_over.sites_own(handed(host))
            finished = Finished(
                *(space.from_json(subject["space"]), problem, runs, conclude(problem, runs), journal.reboots(contents)),
                *(subject["meter"], subject["hardware"], written, ending.stopped),
            )
            text = write_results(str(self._fleet.directory.reports), finished)
        with self._journal.changing() as contents:
            contents["is_finished"] = contents["is_over"]
        return Outcome(text, (dict.fromkeys(self._readings, stopped) if ending.has_failed else {}) | ending.faults)

    def _still_out(self) -> list[str]:
        nodes = self._fleet.directory.nodes()
        lent = {host: node for host, node in nodes.items() if "before_search" in node and node["is_out"]}
        out = [(host, node["detail"] or node["state"]) for host, node in lent.items()]
        advice = "These nodes are still out of service. Once they answer, search.yml gives them back:"
        return [advice, *arrangement.by_reason(out)] if out else []
