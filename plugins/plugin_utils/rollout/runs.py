"""Which runs of rollout.yml are at work on a report directory, and on which nodes."""

import contextlib
import os
import time
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ...module_utils.common import TuningError
from ...module_utils.state.files import Owner
from ...module_utils.values import digests
from .. import documents
from . import identity

# For a run on another machine or in another container, which shows that it is alive by touching its file.
_LONGEST_SILENCE_S = 900


class Run(NamedTuple):
    owner: Owner
    hosts: list[str]
    is_one_pass: bool

    def __str__(self) -> str:
        return f"a run of {self.owner['user']} on {self.owner['controller']} (process {self.owner['pid']})"


class Runs:
    def __init__(self, directory: Path) -> None:
        self._directory = directory / "runs"

    def _path(self, owner: Owner) -> Path:
        return self._directory / f"{digests.of(owner['id'])[:16]}.json"

    def alive(self) -> list[Run]:
        found = []
        for path in sorted(self._directory.glob("*.json")):
            # One that ends meanwhile takes its file along.
            with contextlib.suppress(TuningError, FileNotFoundError):
                run = documents.read(path, {"owner": dict, "hosts": list, "is_one_pass": bool})
                is_heard = identity.is_here(run["owner"]) or time.time() - path.stat().st_mtime < _LONGEST_SILENCE_S
                if is_heard and not identity.has_ended(run["owner"]):
                    found.append(Run(run["owner"], run["hosts"], run["is_one_pass"]))
        return found

    def enter(self, hosts: Collection[str], is_one_pass: bool, takes_over: bool) -> Run | None:
        """Returns the run that has some of these hosts, if there is one, and then does not enter."""
        own = identity.own()
        with documents.exclusive(self._directory):
            others = [run for run in self.alive() if run.owner["id"] != own["id"]]
            for path in set(self._directory.glob("*.json")) - {self._path(run.owner) for run in others}:
                path.unlink(missing_ok=True)
            in_the_way = next((run for run in others if not set(hosts).isdisjoint(run.hosts)), None)
            if takes_over or not in_the_way:
                documents.write(self._path(own), Run(own, list(hosts), is_one_pass)._asdict())
                return None
        return in_the_way

    def show_life(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.utime(self._path(identity.own()))

    def leave(self) -> None:
        self._path(identity.own()).unlink(missing_ok=True)
