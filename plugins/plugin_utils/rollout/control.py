"""What an operator does to a rollout from outside it: pause, resume and stop."""

import time
from collections.abc import Callable

from ...module_utils.common import TuningError
from . import identity, ledger, progress
from .decisions import may_reopen
from .directory import Directory
from .orders import RESUME, STOP

# A run notices an order within a second, unless it is in the middle of a visit to its nodes.
_PATIENCE_S, _PAUSE_S = 1200, 1


def give_order(directory: Directory, kind: str, reason: str) -> str:
    """Returns what follows from it."""
    if not directory.path.is_dir():
        raise TuningError(f"No rollout has used {directory.reports}. Give the rollout's own node_tuning_report_dir.")
    if kind == RESUME:
        if not directory.orders.withdraw():
            return "The rollout was neither paused nor stopped."
        is_running = bool(directory.runs.alive())
        return "The rollout goes on." if is_running else "The rollout goes on with its next run. None is at work now."
    rollouts = sorted({node["rollout"] for node in directory.nodes().values() if "rollout" in node})
    directory.orders.give(kind, progress.one_line(reason), rollouts)
    if kind == STOP:
        return "The rollout is stopped. Nodes that are being changed will finish, and the waiting ones are resumed."
    return "The rollout is paused. Nodes that are being changed will finish, and the waiting ones stay closed."


def adopt_the_waiting(directory: Directory, hosts: list[str], show: Callable[[str], None]) -> list[str]:
    """Returns those that are for the caller to open again. A run that is at work opens its own."""
    deadline, has_said = time.monotonic() + _PATIENCE_S, False
    while True:
        alive = {run.owner["id"] for run in directory.runs.alive()}
        with directory.book.exclusive():
            nodes = directory.book.load()
            waiting = {host: nodes[host] for host in hosts if host in nodes and may_reopen(nodes[host])}
            own = [host for host, node in waiting.items() if node["run"] not in alive]
            if len(own) == len(waiting) or time.monotonic() > deadline:
                # A run that was killed may still have the node's lease.
                news: ledger.Nodes = {host: {"run": identity.own()["id"], "holder": nodes[host]["run"]} for host in own}
                if news:
                    directory.book.append(news)
                return own
        if not has_said:
            show(progress.stamped("Waiting for the run that is at work to resume its nodes."))
        has_said = True
        time.sleep(_PAUSE_S)
