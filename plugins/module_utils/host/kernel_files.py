"""The kernels that are installed: their images, initramfs files, modules and signatures."""

import gzip
import os
import re
import struct
from typing import Dict, List, Optional, Sequence, Set

from ..values import versions
from . import boot_partitions, loader_variables
from .tree import Host

_IMAGE = re.compile(r"(?:vmlinu[zx]|Image)-([0-9]+\.[0-9]+.*)(?<!\.old)(?<!\.gz)(?<!\.xz)(?<!\.hmac)")
# As EL, Debian and SLES name it.
_INITRAMFS_NAMES = ("initramfs-{}.img", "initrd.img-{}", "initrd-{}")
_SECURE_BOOT = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
# From a 64-bit PE header to the size of its certificate table.
_PE_CERTIFICATE_SIZE = 172


def _entry_directories(host: Host) -> Dict[str, str]:
    """By release, where kernel-install has put a kernel for systemd-boot. On EL and Fedora, /boot then has none."""
    points = boot_partitions.MOUNT_POINTS if loader_variables.is_systemd_boot(host) else ()
    tops = [f"{point}/{token}" for point in points for token in host.names(point)]
    return {
        release: f"{top}/{release}"
        for release in (host.names("/lib/modules") if tops else [])
        for top in tops
        if host.exists(f"{top}/{release}/linux")
    }


def installed(host: Host) -> List[str]:
    """Oldest first. A rescue image has no release in its name."""
    matches = (_IMAGE.fullmatch(name) for name in host.names("/boot"))
    return sorted({match.group(1) for match in matches if match}.union(_entry_directories(host)), key=versions.order)


def _flavour(release: str) -> List[str]:
    """Such as +debug, +64k, -cloud-amd64 and -default."""
    return re.findall(r"\.rt(?=[0-9])|\+[a-z0-9_]+$|(?:-[a-z][a-z0-9]*)+$", release)


def of_the_same_flavour(host: Host, release: str) -> List[str]:
    return [other for other in installed(host) if _flavour(other) == _flavour(release)]


def image(host: Host, release: str) -> Optional[str]:
    paths = (f"/boot/{name}-{release}" for name in ("vmlinuz", "Image", "vmlinux"))
    found = next((path for path in paths if size(host, path)), None)
    directory = None if found else _entry_directories(host).get(release)
    return f"{directory}/linux" if directory else found


def initramfs(host: Host, release: str) -> str:
    """Where it is, or where this node's other kernels suggest that it belongs."""
    directory, name = os.path.split(image(host, release) or "")
    if name == "linux":
        return f"{directory}/{next((each for each in host.names(directory) if each.startswith('initr')), 'initrd')}"
    for example in (release, *installed(host)):
        for name in _INITRAMFS_NAMES:
            if host.exists(f"/boot/{name.format(example)}"):
                return f"/boot/{name.format(release)}"
    return f"/boot/{_INITRAMFS_NAMES[bool(host.which('update-initramfs'))].format(release)}"


def size(host: Host, path: Optional[str]) -> int:
    return os.path.getsize(host.path(path)) if path and os.path.isfile(host.path(path)) else 0


def free_in(host: Host, directory: str) -> int:
    def free() -> int:
        usage = os.statvfs(host.path(directory))
        return usage.f_bavail * usage.f_frsize

    return host.ask(f"the free space in {directory}", free)


def free_in_boot(host: Host) -> int:
    """Under systemd-boot, a new kernel must also fit on the partition that has the others."""
    return min(free_in(host, directory) for directory in ("/boot", *_entry_directories(host).values()))


def _module_name(path: str) -> str:
    return os.path.basename(path).partition(".ko")[0].replace("-", "_")


def loadable_modules(host: Host, release: str) -> Optional[Set[str]]:
    """None where the node does not tell."""
    listed = host.read(f"/lib/modules/{release}/modules.dep")
    return None if listed is None else set(map(_module_name, re.findall(r"[^/\s]+\.ko[.\w]*(?=:)", listed)))


def missing_modules(host: Host, release: str, names: Sequence[str]) -> List[str]:
    """Those that modprobe would not find, or that lack a module they depend on."""
    directory = f"/lib/modules/{release}"
    found = set(map(_module_name, host.lines(f"{directory}/modules.builtin"))) if names else set()
    for line in host.lines(f"{directory}/modules.dep") if names else ():
        paths = line.replace(":", " ").split()
        if paths and _module_name(paths[0]) in names and all(size(host, os.path.join(directory, p)) for p in paths):
            found.add(_module_name(paths[0]))
    return [name for name in names if name not in found]


def has_secure_boot(host: Host) -> bool:
    return (host.read_bytes(_SECURE_BOOT) or b"")[4:] == b"\1"


def is_signed(host: Host, path: str) -> bool:
    """Whether the image carries a signature. Only the firmware can say whether it trusts the signer."""
    data = host.read_bytes(path) or b""
    # Arm's images are compressed as a whole.
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    try:
        header = struct.unpack_from("<I", data, 0x3C)[0]
        return data[header : header + 4] == b"PE\0\0" and any(
            struct.unpack_from("<I", data, header + _PE_CERTIFICATE_SIZE)
        )
    except struct.error:
        return False


def unsigned_modules(host: Host, release: str, names: Sequence[str]) -> List[str]:
    described = {name: host.run(["modinfo", "-k", release, name]).text for name in names}
    return [name for name, text in described.items() if not re.search(r"(?m)^signer:|\(builtin\)", text)]
