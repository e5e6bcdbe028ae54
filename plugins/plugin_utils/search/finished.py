"""All that is known of a search when it ends."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils.common import Json
from .records import REFUSED, Answer, Problem, Run
from .space import Space, variables_of


class Finished(NamedTuple):
    space: Space
    problem: Problem
    runs: Sequence[Run]
    answer: Answer
    reboots: int
    meter: str | None
    # The nodes' class.
    hardware: str
    # The site's variables. They may hold a password, so only the hardware rules are ever written out.
    written: Mapping[str, Any]
    # Why the search ended early.
    stopped: str | None = None

    @property
    def policy(self) -> Json:
        """The variables to change. Empty where nothing beats today's policy."""
        return variables_of(self.space, self.answer.winner)

    @property
    def runs_used(self) -> int:
        return sum(run.outcome != REFUSED for run in self.runs)

    @property
    def nodes(self) -> list[str]:
        return sorted({run.node for run in self.runs})
