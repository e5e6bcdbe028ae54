"""What one rollout knows of its nodes. Ansible runs each task in a process of its own, so this is a file."""

import contextlib
import fcntl
import json
import secrets
import time
from collections.abc import Iterator
from pathlib import Path

from ...module_utils.common import Json

# Left alone after the first read.
COMPLIES, DOWN, BLOCKED, LOCKED, SILENT = "complies", "already down", "blocked", "locked", "scheduler silent"
QUEUED, DRAINING, TUNING, UNDOING = "not reached", "draining", "tuning", "rolling back"
DONE, DEFERRED, ROLLED_BACK, FAILED, LOST = "done", "deferred", "rolled back", "failed", "lost"
IN_HAND = (DRAINING, TUNING, UNDOING)
SPENDS_BUDGET = (UNDOING, ROLLED_BACK, FAILED, LOST)
# These make the run's exit code non-zero.
FAULTS = (LOST, FAILED, ROLLED_BACK, SILENT, LOCKED, BLOCKED, *IN_HAND)
UNREAD: Json = {"fleet": None, "hardware": "", "is_out": False, "is_unread": True}
# By host, in the order of their first entries.
Nodes = dict[str, Json]


class Ledger:
    def __init__(self, directory: str) -> None:
        self._path = Path(directory, "node-tuning-rollout.jsonl")

    def start(self) -> None:
        self._path.write_text("")
        self._path.with_suffix(".name").write_text(f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")

    @property
    def name(self) -> str:
        return self._path.with_suffix(".name").read_text()

    @contextlib.contextmanager
    def exclusive(self) -> Iterator[None]:
        with self._path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def append(self, host: str, **news: object) -> None:
        """The caller holds the lock. The first newline ends a line that a killed task or a full disk left torn."""
        with self._path.open("a") as stream:
            stream.write(f"\n{json.dumps([host, news])}\n")

    def load(self) -> Nodes:
        """The caller holds the lock."""
        nodes: Nodes = {}
        for line in filter(None, self._path.read_text().splitlines()):
            try:
                host, news = json.loads(line)
            except ValueError:
                # The task that tore it has failed, and so did not act on it.
                continue
            nodes.setdefault(host, {}).update(news)
        return nodes

    def note(self, host: str, **news: object) -> None:
        with self.exclusive():
            self.append(host, **news)

    def read(self) -> Nodes:
        with self.exclusive():
            return self.load()
