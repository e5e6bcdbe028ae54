"""The partitions that systemd-boot read in this boot, and where they are mounted."""

import posixpath
from typing import Dict, List, NamedTuple

from ..common import TuningError
from . import loader_variables
from .tree import Host, Mount

MOUNT_POINTS = ("/efi", "/boot", "/boot/efi")
_XBOOTLDR = "bc13c2ff-59e6-4262-a352-b275fd6f7172"


class Partitions(NamedTuple):
    esp: Mount
    # Where kernel-install puts kernels and entries: the XBOOTLDR partition, or else the ESP.
    boot: Mount


def _mounted(host: Host) -> List[Mount]:
    # An automount is listed with its device only once something has looked inside.
    for point in MOUNT_POINTS:
        host.names(point)
    uppermost = {mount.path: mount for mount in host.mounts()}
    return [uppermost[point] for point in MOUNT_POINTS if point in uppermost]


def _udev_properties(host: Host, device: str) -> Dict[str, str]:
    number = host.read(f"/sys/class/block/{device}/dev")
    pairs = (line.partition("=") for line in (host.lines(f"/run/udev/data/b{number}") if number else []))
    return {key: value.lower() for key, _sign, value in pairs}


def _table_entries(host: Host, mount: Mount) -> List[Dict[str, str]]:
    """The firmware sees each half of a mirrored ESP as a partition."""
    device = posixpath.basename(mount.source)
    return [_udev_properties(host, name) for name in host.names(f"/sys/class/block/{device}/slaves") or [device]]


def find(host: Host) -> Partitions:
    uuid = (loader_variables.text(host, "LoaderDevicePartUUID") or "").lower()
    if not uuid:
        raise TuningError("systemd-boot has not said which partition it started from, as on a disk without GPT")
    parts = [(mount, part) for mount in _mounted(host) for part in _table_entries(host, mount)]
    for esp, started in parts:
        if started.get("E:ID_PART_ENTRY_UUID") == uuid:
            beside = (mount for mount, part in parts if _is_xbootldr_beside(part, started))
            return Partitions(esp, next(beside, esp))
    raise TuningError(
        f"systemd-boot started from the partition with PARTUUID {uuid}, which udev shows at none of "
        f"{', '.join(MOUNT_POINTS)}; mount it at one of them"
    )


def _is_xbootldr_beside(part: Dict[str, str], esp: Dict[str, str]) -> bool:
    disk = "E:ID_PART_ENTRY_DISK"
    return part.get("E:ID_PART_ENTRY_TYPE") == _XBOOTLDR and part.get(disk) == esp.get(disk)
