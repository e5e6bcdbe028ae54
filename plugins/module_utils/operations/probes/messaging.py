"""A ping-pong between two processes: through shared memory, which copies twice, and by cross-memory attach."""

from typing import List, Optional

from ...common import Record
from ...values import sizes
from ...values.probe_catalog import UNSUPPORTED
from .results import Measurement, Stopped
from .session import Session

_SIZES_KIB = [1, 4, 16, 64, 256, 1024, 4096]


class Row(Record):
    kib: int
    two_copy_mb_s: float
    single_copy_mb_s: float


def crossover_kib(rows: List[Row]) -> Optional[int]:
    """The size from which one copy wins at every size."""
    losses = [row["kib"] for row in rows if row["single_copy_mb_s"] <= row["two_copy_mb_s"]]
    return min((row["kib"] for row in rows if row["kib"] > max(losses, default=0)), default=None)


def measure(session: Session) -> Measurement:
    if len(session.cpus) < 2:
        raise Stopped(UNSUPPORTED, "a ping-pong needs two CPUs")
    # On two cores where there are two, and on two sockets where there are two.
    cpus = [core[0] for core in session.cores[:2]] if len(session.cores) > 1 else session.cpus[:2]
    session.require_memory(4 * _SIZES_KIB[-1] + sizes.MIB)
    rows = session.run("messaging", cpus=cpus, kib=_SIZES_KIB, ms=15)["sizes"]
    metrics = {name: rows[-1][name] for name in ("two_copy_mb_s", "single_copy_mb_s")}
    return Measurement(metrics, {"cpus": cpus, "sizes": rows, "single_copy_wins_from_kib": crossover_kib(rows)})
