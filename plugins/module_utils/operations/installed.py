"""The files that the roles install, and which of them a node or an image has."""

import hashlib
import sys

from ..drivers.boot.registry import LOADERS
from ..drivers.systemd import units
from ..drivers.tuned.records import UNIT as TUNED
from ..host import systemd
from ..host.tree import Host
from ..planning.facts import Installed
from ..state import store

UNIT_DIRECTORY = "/etc/systemd/system"
UNITS = ("node-tuning-early.service", "node-tuning.service")
TUNED_CONDITION = units.installed(units.drop_in(TUNED))
HOOKS = sorted({hook for loader in LOADERS for hook in loader.hooks})


def read_installed(host: Host) -> Installed:
    """With digests, so that a node which has it all costs no further call."""
    paths = [store.PROGRAM, TUNED_CONDITION, *HOOKS, *(f"{UNIT_DIRECTORY}/{unit}" for unit in UNITS)]
    contents = {path: host.read_bytes(path) for path in paths}
    return {
        "sha256": {path: hashlib.sha256(data).hexdigest() for path, data in contents.items() if data is not None},
        "units": list(UNITS),
        "enabled": [unit for unit in UNITS if systemd.is_enabled(host, unit)],
        "hooks": [hook for hook in HOOKS if contents[hook] is not None],
        "has_numactl": host.which("numactl") is not None,
        "python": None if host.is_capture else sys.executable,
    }
