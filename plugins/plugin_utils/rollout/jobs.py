"""When the jobs on each node will have ended, as far as the scheduler tells."""

import math
import time
from pathlib import Path
from typing import NamedTuple

from ...module_utils.common import Json
from ...module_utils.drivers.schedulers.scheduler import JobsLeft
from .. import documents
from .ledger import Entry


class Jobs(NamedTuple):
    first_end: float
    last_end: float
    # The CPU seconds for which they may still run.
    cpu_s: float = 0


IDLE, UNTOLD = Jobs(0, 0), Jobs(math.inf, math.inf)


class Queues:
    """One list for each cluster, from any one of its nodes, which spares Slurm a question for each node."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._lists: dict[str, Json] = {}

    def _path(self, cluster: str) -> Path:
        return documents.path_for(str(self._directory), cluster)

    def is_first_to_ask(self, cluster: str) -> bool:
        self._directory.mkdir(exist_ok=True)
        try:
            self._path(cluster).with_suffix(".asked").touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def save(self, cluster: str, jobs: dict[str, JobsLeft] | None) -> None:
        if jobs is not None:
            documents.write(self._path(cluster), {"at": time.time(), "jobs": jobs})

    def forget(self) -> None:
        self._lists.clear()

    def _list(self, cluster: str) -> Json:
        if cluster not in self._lists:
            path = self._path(cluster)
            self._lists[cluster] = documents.read(path, {"jobs": dict}) if path.exists() else {}
        return self._lists[cluster]

    def of(self, node: Entry) -> Jobs:
        cluster = node.get("cluster")
        listed = self._list(cluster) if cluster else {}
        if not listed:
            return UNTOLD if node.get("is_busy") else IDLE
        jobs = listed["jobs"].get(node["scheduler_node"])
        if not jobs:
            return IDLE
        first, last = (math.inf if jobs[key] is None else listed["at"] + jobs[key] for key in ("first_s", "last_s"))
        return Jobs(first, last, jobs["cpu_s"])
