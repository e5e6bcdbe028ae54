"""The kernel that is known to work.

Installing a kernel makes it the site's default, so the way back from its trial would start that very kernel. While
this record holds, each entry without a pin of its own starts the known-good kernel.
"""

from typing import Optional

from ..common import Json
from ..host import kernel, kernel_files
from ..host.tree import Host
from . import store
from .changes import Changes

PATH = f"{store.STATE}/known-good.json"


def load(host: Host) -> Optional[Json]:
    return store.load(host, PATH, "release", "is_held", "unproven")


def holding(host: Host, pinned: str) -> Json:
    """The record from before a pin's trial until its promotion."""
    earlier, running = load(host) or {"unproven": []}, kernel.running_release(host)
    good = earlier["release"] if running in earlier["unproven"] else running
    return {"release": good, "is_held": True, "unproven": sorted({*earlier["unproven"], pinned} - {good})}


def settled(host: Host, proven: Optional[str]) -> Optional[Json]:
    """The record while no pin is on trial. A kernel that never passed stays barred, and with no pin, nothing else."""
    earlier = load(host) or {"release": proven, "unproven": []}
    unproven = [release for release in earlier["unproven"] if release != proven and is_there(host, release)]
    return {"release": earlier["release"], "is_held": False, "unproven": unproven} if proven or unproven else None


def is_there(host: Host, release: str) -> bool:
    return kernel_files.image(host, release) is not None


def save(changes: Changes, record: Optional[Json]) -> None:
    if record:
        changes.write_file(PATH, store.encode(record))
    else:
        changes.remove_file(PATH)


def stand_in(record: Optional[Json], site_release: Optional[str]) -> Optional[str]:
    """The kernel to start in place of the site's default, if any."""
    return record["release"] if record and (record["is_held"] or site_release in record["unproven"]) else None
