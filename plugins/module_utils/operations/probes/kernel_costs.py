"""System calls, and I/O on a path of the site's."""

import os

from ...values import sizes
from ...values.probe_catalog import FAILED
from .results import Measurement, Stopped
from .session import Session

_FILE_MIB = 128


def measure_calls(session: Session) -> Measurement:
    return Measurement(session.run("syscalls", cpu=session.cpus[-1], ms=30), {"cpu": session.cpus[-1]})


def measure_io(session: Session) -> Measurement:
    path = session.settings["probe_path"] or ""
    if not os.path.isdir(path):
        raise Stopped(FAILED, f"{path} is not a directory on this node")
    # The file passes through the page cache.
    session.require_memory(_FILE_MIB * sizes.MIB)
    metrics = session.run("io", directory=path, cpu=session.cpus[-1], mib=_FILE_MIB, ms=200)
    return Measurement(metrics, {"path": path, "file_mib": _FILE_MIB})
