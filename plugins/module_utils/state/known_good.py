"""The kernel that is known to work.

Installing a kernel makes it the site's default, so the way back from its trial would start that very kernel. While
this record holds, each entry without a pin of its own starts the known-good kernel.
"""

from typing import Optional

from ..host import kernel, kernel_files
from ..host.tree import Host
from .files import KNOWN_GOOD, KnownGood


def holding(host: Host, pinned: str) -> KnownGood:
    """The record from before a pin's trial until its promotion."""
    earlier, running = KNOWN_GOOD.load(host), kernel.running_release(host) or ""
    unproven = earlier["unproven"] if earlier else []
    good = earlier["release"] if earlier and running in unproven else running
    return {"release": good, "is_held": True, "unproven": sorted({*unproven, pinned} - {good})}


def settled(host: Host, proven: Optional[str]) -> Optional[KnownGood]:
    """The record while no pin is on trial. A kernel that never passed stays barred, and with no pin, nothing else."""
    earlier = KNOWN_GOOD.load(host) or KnownGood(release=proven or "", is_held=False, unproven=[])
    unproven = [release for release in earlier["unproven"] if release != proven and kernel_files.image(host, release)]
    return {"release": earlier["release"], "is_held": False, "unproven": unproven} if proven or unproven else None


def stand_in(record: Optional[KnownGood], site_release: Optional[str]) -> Optional[str]:
    """The kernel to start in place of the site's default, if any."""
    return record["release"] if record and (record["is_held"] or site_release in record["unproven"]) else None
