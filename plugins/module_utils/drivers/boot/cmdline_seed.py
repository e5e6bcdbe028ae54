"""The file from which kernel-install takes a new entry's arguments.

Without it they come from /proc/cmdline, ours included, and a later kernel's untuned entry would be tuned.
"""

from typing import Sequence

from ...host.tree import Host
from ...state.changes import Changes
from ...state.files import SEEDED_CMDLINE
from .grub2 import ENCODING

PATH, _VENDOR_PATH = "/etc/kernel/cmdline", "/usr/lib/kernel/cmdline"


def is_needed(host: Host) -> bool:
    return not any(map(host.exists, (PATH, _VENDOR_PATH)))


def write(changes: Changes, site_arguments: Sequence[str]) -> None:
    line = " ".join(site_arguments)
    SEEDED_CMDLINE.save(changes, {"arguments": line})
    changes.write_file(PATH, f"{line}\n".encode(ENCODING))


def remove(changes: Changes) -> None:
    """Once the site has changed the file, it is the site's."""
    seed = SEEDED_CMDLINE.load(changes.host)
    if seed and changes.host.read_bytes(PATH) == f"{seed['arguments']}\n".encode(ENCODING):
        changes.remove_file(PATH)
    SEEDED_CMDLINE.save(changes, None)
