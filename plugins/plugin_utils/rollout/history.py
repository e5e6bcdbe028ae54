"""A rollout's counts over time, and its expected end, for rollout_status.yml and the fleet's page."""

import contextlib
from collections import Counter
from pathlib import Path
from typing import TypedDict, cast

from ...module_utils.common import TuningError
from .. import documents
from . import ledger
from .ledger import Nodes

# From the bottom of the page's chart to its top.
BANDS = {
    "done": (ledger.DONE,),
    "failed": (ledger.ROLLED_BACK, ledger.FAILED, ledger.LOST),
    "being changed": ledger.AT_WORK,
    "waiting": (*ledger.WAITING, ledger.DEFERRED),
    "to go": (ledger.QUEUED,),
}
_MOST_SAMPLES = 600


class Course(TypedDict):
    rollout: str
    # Each is a time, and a count for each band.
    samples: list[list[float]]
    # None if it is not known, or nothing is left.
    ends_at: float | None
    stopped: str | None


def counts(nodes: Nodes) -> list[int]:
    states = Counter(map(ledger.shown_state, nodes.values()))
    return [sum(states[state] for state in band) for band in BANDS.values()]


class History:
    def __init__(self, directory: Path) -> None:
        self._path = directory / "history.json"

    def read(self) -> Course | None:
        """Nothing is decided by it, so a damaged one is merely begun again."""
        with contextlib.suppress(TuningError):
            return cast(Course, documents.read(self._path, {"rollout": str, "samples": list}))
        return None

    def add(self, rollout: str, sample: list[float], ends_at: float | None, stopped: str | None, is_new: bool) -> None:
        earlier = self.read()
        samples = earlier["samples"] if earlier and not (is_new and earlier["rollout"] != rollout) else []
        if len(samples) >= _MOST_SAMPLES:
            # Thinned evenly in time, or the early days would dwindle to nothing.
            step = max((sample[0] - samples[0][0]) / (_MOST_SAMPLES // 2), 1)
            samples = list({(each[0] - samples[0][0]) // step: each for each in samples[::-1]}.values())[::-1]
        documents.write(
            self._path, Course(rollout=rollout, samples=[*samples, sample], ends_at=ends_at, stopped=stopped)
        )
