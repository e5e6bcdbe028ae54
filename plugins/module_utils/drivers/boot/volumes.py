"""Where the partitions and paths that the firmware and GRUB name are in the running system."""

import os
import posixpath
from typing import List, Optional

from ...common import TuningError
from ...host.tree import Host, Mount

_MOST_LINKS = 40


def link_target(host: Host, path: str) -> Optional[str]:
    return os.readlink(host.path(path)) if host.exists(path) and os.path.islink(host.path(path)) else None


def resolved(host: Host, path: str) -> str:
    """Without links. Unlike realpath, it stays inside a capture."""
    done, parts, links = "/", path.split("/"), 0
    while parts:
        step = posixpath.normpath(posixpath.join(done, parts.pop(0)))
        target = link_target(host, step) if step != "/" and links < _MOST_LINKS else None
        if target:
            done, parts, links = "/" if target.startswith("/") else done, target.split("/") + parts, links + 1
        else:
            done = step
    return done


def in_any_case(host: Host, folder: str, path: str) -> Optional[str]:
    """A path that exists under folder. FAT ignores case, and a capture of it does not."""
    for part in filter(None, path.split("/")):
        names = [part] if part in host.names(folder) else [n for n in host.names(folder) if n.lower() == part.lower()]
        if not names:
            return None
        folder = posixpath.join(folder, names[0])
    return folder


def holder(host: Host, path: str) -> Optional[Mount]:
    holders = [mount for mount in host.mounts() if f"{path}/".startswith(mount.path.rstrip("/") + "/")]
    return sorted(holders, key=lambda mount: len(mount.path))[-1] if holders else None


def device(host: Host, kind: str, name: str) -> Optional[str]:
    """kind is uuid or partuuid. None where udev's links are not to be had."""
    folder = f"/dev/disk/by-{kind}"
    link = in_any_case(host, folder, name)
    if not link and host.names(folder):
        raise TuningError(f"no disk has the {kind.upper()} {name}")
    return resolved(host, link) if link else None


def mounts_of(host: Host, wanted: str) -> List[Mount]:
    """Those that are, or may be, of a device: btrfs and ZFS span several, and /dev/root names none."""

    def may_be(mount: Mount) -> bool:
        if mount.kind in ("btrfs", "zfs") or mount.source == "/dev/root":
            return True
        source = resolved(host, mount.source) if mount.source.startswith("/dev/") else ""
        # The firmware reads one half of a mirrored EFI partition.
        members = host.names(f"/sys/class/block/{posixpath.basename(source)}/slaves") if source else []
        return source == wanted or posixpath.basename(wanted) in members

    return [mount for mount in host.mounts() if may_be(mount)]
