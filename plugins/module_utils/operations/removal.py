"""Take the program, its units and its hooks off a node that is untuned."""

import contextlib
import os
from typing import List

from ..drivers.boot import cmdline_seed
from ..host import systemd
from ..host.tree import Host
from ..state import files, store, trial
from ..state.changes import Changes
from ..state.generation import BASE, NO_GENERATION
from .installed import HOOKS, TUNED_CONDITION, UNIT_DIRECTORY, UNITS


def leftovers(host: Host) -> List[str]:
    """None while a kernel that failed its trial is installed: the hooks keep it from becoming the default."""
    if host.exists(files.KNOWN_GOOD.path):
        return []
    directories = [f"{UNIT_DIRECTORY}/{name}" for name in host.names(UNIT_DIRECTORY) if name.endswith(".wants")]
    units = [f"{directory}/{unit}" for directory in (*directories, UNIT_DIRECTORY) for unit in UNITS]
    return [path for path in (*HOOKS, *units, TUNED_CONDITION, trial.GUARD_FILE, store.PROGRAM) if host.exists(path)]


def boot_aids(host: Host) -> List[str]:
    """The files that a tuned boot entry brings along."""
    return [path for path in (*HOOKS, files.SEEDED_CMDLINE.path) if host.exists(path)]


def remove_boot_aids(changes: Changes, kept: List[str]) -> None:
    if changes.host.exists(files.KNOWN_GOOD.path):
        return
    if files.SEEDED_CMDLINE.path not in kept:
        cmdline_seed.remove(changes)
    for path in sorted(set(HOOKS) - set(kept)):
        changes.remove_file(path)


def uninstall(changes: Changes) -> None:
    host, paths = changes.host, leftovers(changes.host)
    if not paths or (store.running_generation(host) or NO_GENERATION)["sections"]:
        return
    cmdline_seed.remove(changes)
    store.remove_generation(changes, BASE)
    for unit in UNITS:
        if systemd.is_active(host, unit):
            changes.run(["systemctl", "stop", unit])
    for path in paths:
        changes.remove_file(path)
        if os.path.dirname(path).endswith((".wants", ".service.d")) and not changes.dry_run:
            with contextlib.suppress(OSError):
                os.rmdir(host.path(os.path.dirname(path)))
    changes.run(["systemctl", "daemon-reload"])
