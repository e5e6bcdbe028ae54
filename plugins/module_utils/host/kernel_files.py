"""The kernels that are installed: their images, initramfs files, modules and signatures."""

import gzip
import os
import re
import struct
from typing import List, Optional, Sequence

from ..values import versions
from .tree import Host

_IMAGE = re.compile(r"(?:vmlinu[zx]|Image)-([0-9]+\.[0-9]+.*)(?<!\.old)(?<!\.gz)(?<!\.xz)(?<!\.hmac)")
# As EL, Debian and SLES name it.
_INITRAMFS_NAMES = ("initramfs-{}.img", "initrd.img-{}", "initrd-{}")
_SECURE_BOOT = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
# From a 64-bit PE header to the size of its certificate table.
_PE_CERTIFICATE_SIZE = 172


def installed(host: Host) -> List[str]:
    """Oldest first. A rescue image has no release in its name."""
    matches = (_IMAGE.fullmatch(name) for name in host.names("/boot"))
    return sorted({match.group(1) for match in matches if match}, key=versions.order)


def _flavour(release: str) -> List[str]:
    """Such as +debug, +64k, -cloud-amd64 and -default."""
    return re.findall(r"\.rt(?=[0-9])|\+[a-z0-9]+$|(?:-[a-z][a-z0-9]*)+$", release)


def of_the_same_flavour(host: Host, release: str) -> List[str]:
    return [other for other in installed(host) if _flavour(other) == _flavour(release)]


def image(host: Host, release: str) -> Optional[str]:
    paths = (f"/boot/{name}-{release}" for name in ("vmlinuz", "Image", "vmlinux"))
    return next((path for path in paths if size(host, path)), None)


def initramfs(host: Host, release: str) -> str:
    """Where it is, or where this node's other kernels suggest that it belongs."""
    for example in (release, *installed(host)):
        for name in _INITRAMFS_NAMES:
            if host.exists(f"/boot/{name.format(example)}"):
                return f"/boot/{name.format(release)}"
    return f"/boot/{_INITRAMFS_NAMES[bool(host.which('update-initramfs'))].format(release)}"


def size(host: Host, path: Optional[str]) -> int:
    return os.path.getsize(host.path(path)) if path and os.path.isfile(host.path(path)) else 0


def free_in_boot(host: Host) -> int:
    usage = os.statvfs(host.path("/boot"))
    return usage.f_bavail * usage.f_frsize


def _module_name(path: str) -> str:
    return os.path.basename(path).partition(".ko")[0].replace("-", "_")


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
