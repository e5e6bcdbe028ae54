"""An operator's order to pause or to stop. It is kept beside the ledger, so that every run obeys it."""

import getpass
import socket
import time
from pathlib import Path
from typing import NamedTuple

from ...module_utils.common import TuningError
from .. import documents
from .times import moment

PAUSE, RESUME, STOP = "pause", "resume", "stop"


class Order(NamedTuple):
    kind: str
    by: str
    at: float
    reason: str
    # A stop ends these rollouts, and so holds up no rollback and no other change. A pause holds up all.
    rollouts: list[str]

    def __str__(self) -> str:
        said = f"{self.by} {'paused' if self.kind == PAUSE else 'stopped'} it at {moment(self.at)}"
        return f"{said}: {self.reason}" if self.reason else said


class Orders:
    def __init__(self, directory: Path) -> None:
        self._path = directory / "order.json"

    def read(self) -> Order | None:
        if not self._path.exists():
            return None
        try:
            found = documents.read(self._path, {"kind": str, "by": str, "at": float, "reason": str, "rollouts": list})
        except TuningError as error:
            if not self._path.exists():
                return None
            raise TuningError(f"{self._path} cannot be used, since {error}. rollout_resume.yml removes it.") from None
        return Order(*(found[name] for name in Order._fields))

    def give(self, kind: str, reason: str, rollouts: list[str]) -> Order:
        order = Order(kind, f"{getpass.getuser()} on {socket.gethostname()}", time.time(), reason, rollouts)
        documents.write(self._path, order._asdict())
        return order

    def withdraw(self) -> bool:
        was_given = self._path.exists()
        self._path.unlink(missing_ok=True)
        return was_given

    def binding(self, rollout: str | None, began: float) -> Order | None:
        """On a run that began at that time."""
        order = self.read()
        if order is None or order.kind == PAUSE or rollout in order.rollouts:
            return order
        return order._replace(rollouts=[*order.rollouts, rollout]) if rollout and order.at >= began else None

    def keep(self, order: Order) -> None:
        """With the name of a rollout that had none yet when it was stopped."""
        if order != self.read():
            documents.write(self._path, order._asdict())
