"""Whether a node boots from an image, so that its provisioner owns the kernel and the command line."""

import shutil
from typing import Dict, Optional

from ..host import topology
from ..host.tree import Host
from ..state import files

_IN_RAM = ("rootfs", "tmpfs")
_WITHOUT_A_DISK = (*_IN_RAM, "ramfs", "nfs", "nfs4", "overlay", "squashfs")


def _kind(host: Host) -> Optional[str]:
    """Old kernels list the initramfs before the root that covers it."""
    return {mount.path: mount.kind for mount in host.mounts()}.get("/")


def is_diskless(host: Host) -> bool:
    if host.exists(files.IMAGE.path):
        return True
    has_boot_disk = any(mount.path == "/boot" and mount.source.startswith("/dev/") for mount in host.mounts())
    # A container's root is an overlay too.
    return (host.is_booted or host.is_capture) and _kind(host) in _WITHOUT_A_DISK and not has_boot_disk


def image_kib(host: Host) -> Dict[str, int]:
    """What a root in RAM takes of each NUMA node. The kernel counts it together with the jobs' shared memory."""
    nodes = host.numbered(topology.NODE, "node") if _kind(host) in _IN_RAM else []
    shared = {str(node): topology.node_meminfo(host, node).get("Shmem", 0) for node in nodes}
    total = sum(shared.values())
    if host.is_capture or not total:
        return shared
    used = min(total, host.ask("the space used in /", lambda: shutil.disk_usage(host.root).used) >> 10)
    return {node: kib * used // total for node, kib in shared.items()}
