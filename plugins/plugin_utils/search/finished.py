"""All that is known of a search when it ends."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .records import Answer, Problem, Run
from .space import Space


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
