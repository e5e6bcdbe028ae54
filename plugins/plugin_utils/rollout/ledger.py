"""What rollouts know of each node. It is a file, since each task is a process and a rollout may take many runs."""

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypedDict

from ...module_utils.common import TuningError
from ...module_utils.host.tree import Host
from ...module_utils.state.changes import replace_file
from ..documents import FORMAT

# Left alone after the first read.
COMPLIES, DOWN, BLOCKED, LOCKED, SILENT = "complies", "already down", "blocked", "locked", "scheduler silent"
QUEUED, RESERVED, DRAINING, DRAINED = "not reached", "reserved", "draining", "drained"
TUNING, UNDOING = "tuning", "rolling back"
DONE, DEFERRED, ROLLED_BACK, FAILED, LOST = "done", "deferred", "rolled back", "failed", "lost"
GIVEN_BACK = "given back"
WAITING, AT_WORK = (RESERVED, DRAINING, DRAINED), (TUNING, UNDOING)
SPENDS_BUDGET = (UNDOING, ROLLED_BACK, FAILED, LOST)
# These make the run's exit code non-zero.
FAULTS = (LOST, FAILED, ROLLED_BACK, SILENT, LOCKED, BLOCKED, *AT_WORK)


class Entry(TypedDict, total=False):
    """One node, or news of it. Times are seconds since the epoch, by the controller's clock."""

    state: str
    detail: str
    since: float
    # Whether it counts against the caps. That is written before the scheduler is told, which is_told then confirms.
    is_out: bool
    out_since: float
    is_told: bool
    # Whether it may have been closed before that.
    was_closed: bool
    # Closed by a rollout that has not begun to change it, so it may simply be opened again.
    is_untouched: bool
    reserved_from: float
    silent_since: float | None
    # Since when every try to begin its change has found it, or its scheduler, silent.
    stalled_since: float | None
    # From the last read of the node. hardware is its class, and change a digest of what it is to become.
    hardware: str
    change: str
    groups: list[str]
    cluster: str | None
    scheduler_node: str | None
    cores: int
    cpus: int
    is_busy: bool
    needs_reboot: bool
    is_safe_under_jobs: bool
    needs_no_canary: bool
    may_reserve: bool
    drain_timeout: int | None
    # The gate's, or None where that judges nothing.
    tolerance: float | None
    # The lease that may be replaced.
    holder: str | None
    # Set if the last run could not read it, to when one last did.
    read_at: str | None
    # The rollout's name, and the run that has the node now.
    rollout: str
    run: str
    is_canary: bool
    # Whether it is changed under its jobs.
    is_live: bool
    is_changed: bool
    has_passed: bool
    has_failed_before: bool
    # Why it failed in an earlier pass. Nobody decides to run cron again, so that stands whatever its state is now.
    failure: str
    drain_s: float
    work_s: float
    # The gate's findings, and whether it rejected the change.
    shifts: dict[str, list[float]]
    is_slower: bool
    # The advisory checks that failed when it was done.
    advisories: list[str]
    # While a search has the node, what rollouts knew of it. Empty if nothing.
    before_search: "Entry"


# By host, in the order of their first entries.
Nodes = dict[str, Entry]


def update(entry: Entry, news: Entry, at: float) -> None:
    if "state" in news and news["state"] != entry.get("state"):
        if (entry.get("state"), news["state"]) == (TUNING, DONE):
            entry["work_s"] = at - entry["since"]
        elif (entry.get("state"), news["state"]) == (DRAINING, DRAINED):
            entry["drain_s"] = at - entry["out_since"]
        entry["since"] = at
    if news.get("is_out") and not entry.get("is_out"):
        entry["out_since"] = at
    entry.update(news)


def holds_a_place(entry: Entry) -> bool:
    """A node that is changed under its jobs is drained if that goes wrong, so the caps must have room for it."""
    return entry["is_out"] or entry["state"] in AT_WORK


def shown_state(entry: Entry) -> str:
    """A node that an earlier run of the rollout changed complies in this one."""
    return DONE if entry["state"] == COMPLIES and entry.get("has_passed") else entry["state"]


def _lines(news: Mapping[str, Entry]) -> str:
    return "".join(f"{json.dumps([host, entry, time.time()], separators=(',', ':'))}\n" for host, entry in news.items())


class Ledger:
    """A line with the format, and then one for each piece of news. It can be read without the lock."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextlib.contextmanager
    def exclusive(self) -> Iterator[None]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.with_suffix(".lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def replace(self, nodes: Nodes) -> None:
        """The caller holds the lock."""
        replace_file(Host(), str(self.path), f"{json.dumps({'format': FORMAT})}\n{_lines(nodes)}".encode())

    def append(self, news: Mapping[str, Entry]) -> None:
        """The caller holds the lock. The first newline ends a line that a killed task or a full disk left torn."""
        with self.path.open("a") as stream:
            stream.write(f"\n{_lines(news)}")
            stream.flush()
            os.fsync(stream.fileno())

    def stamp(self) -> object:
        """Differs after any news."""
        status = self.path.stat()
        return status.st_ino, status.st_size

    def load(self) -> Nodes:
        nodes: Nodes = {}
        lines = self.path.read_text(errors="replace").splitlines() if self.path.exists() else []
        for line in filter(None, lines):
            try:
                news = json.loads(line)
            except ValueError:
                # The task that tore it has failed, and so did not act on it.
                continue
            if isinstance(news, list):
                update(nodes.setdefault(news[0], {}), news[1], news[2])
            elif news != {"format": FORMAT}:
                raise TuningError(f"{self.path} begins with {line[:40]}, and this release reads format {FORMAT}")
        # A node whose first line is damaged is known again once it has been read.
        return {host: entry for host, entry in nodes.items() if {"state", "is_out", "hardware"} <= entry.keys()}
