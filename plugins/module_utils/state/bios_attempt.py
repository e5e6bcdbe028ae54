"""The record of a BIOS change. It keeps one that did not take from being rebooted for again and again."""

from typing import Optional

from ..common import Json
from ..host import kernel
from ..host.tree import Host
from . import store
from .changes import Changes

PATH = f"{store.STATE}/bios.json"


def _load(host: Host) -> Optional[Json]:
    return store.load(host, PATH, "boot_id", "attributes", "version", "boots_untuned")


def record(changes: Changes, change: Json) -> None:
    changes.write_file(PATH, store.encode({**change, "boot_id": kernel.boot_id(changes.host)}))


def of_this_boot(host: Host) -> Json:
    """The change that awaits its reboot, if any."""
    found = _load(host)
    return found if found and found["boot_id"] == kernel.boot_id(host) else {}


def of_an_earlier_boot(host: Host) -> Optional[Json]:
    found = _load(host)
    return found if found and found["boot_id"] != kernel.boot_id(host) else None


def forget(changes: Changes) -> None:
    """Once it has taken, so that later drift is mended and not taken for its failure."""
    changes.remove_file(PATH)
