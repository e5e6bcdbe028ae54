"""How many runs a search may make, where the site gives it runs, hours, or both."""

from typing import NamedTuple

from ...module_utils.common import PREFIX
from . import journal
from .journal import Contents
from .records import LEAST_RUNS, REFUSED

# The first runs also install the program, so fewer say too little of the pace.
_RUNS_FOR_A_PACE = 3
# The runs that confirm the winner reboot more often than the others.
_USABLE_SHARE = 0.85


def seconds_worked(contents: Contents) -> float:
    """While any node had a candidate. Waiting for jobs, a pause and the time after a kill do not count."""
    seconds = until = 0.0
    for began, ended in sorted((each["began"], each["ended"]) for each in contents["attempts"] if "ended" in each):
        seconds, until = seconds + max(ended - max(began, until), 0), max(until, ended)
    return seconds


class Budget(NamedTuple):
    most_runs: int
    hours: float | None

    def runs(self, contents: Contents, nodes: int) -> int:
        """As many as fit, if that many nodes go on at the pace so far."""
        times = [
            each["ended"] - each["began"] for each in contents["attempts"] if each.get("outcome", REFUSED) != REFUSED
        ]
        if self.hours is None or len(times) < _RUNS_FOR_A_PACE:
            return self.most_runs
        left_s = max(self.hours * 3600 - seconds_worked(contents), 0)
        more = int(_USABLE_SHARE * left_s * max(nodes, 1) * len(times) / max(sum(times), 1))
        return min(self.most_runs, max(len(times) + more, journal.spent(contents)))

    def why_too_short(self, contents: Contents, nodes: int) -> str | None:
        runs = self.runs(contents, nodes)
        if runs >= LEAST_RUNS:
            return None
        return (
            f"{PREFIX}search_hours = {self.hours:g} suffices for about {runs} runs, and a search needs {LEAST_RUNS}. "
            "Run this again with more hours, and it goes on from here."
        )
