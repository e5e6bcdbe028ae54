"""The record of a BIOS change. It keeps one that did not take from being rebooted for again and again."""

from typing import Optional

from ..host import kernel
from ..host.tree import Host
from .changes import Changes
from .files import BIOS_ATTEMPT, BiosAttempt


def of_this_boot(host: Host) -> Optional[BiosAttempt]:
    """The change that awaits its reboot, if any."""
    found = BIOS_ATTEMPT.peek(host)
    return found if found and found["boot_id"] == kernel.boot_id(host) else None


def of_an_earlier_boot(host: Host) -> Optional[BiosAttempt]:
    found = BIOS_ATTEMPT.load(host)
    return found if found and found["boot_id"] != kernel.boot_id(host) else None


def forget(changes: Changes) -> None:
    """Once it has taken, so that later drift is mended and not taken for its failure."""
    BIOS_ATTEMPT.save(changes, None)
