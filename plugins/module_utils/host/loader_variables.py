"""The EFI variables through which systemd-boot and the running system talk."""

from typing import List, Optional

from .tree import Host

DIRECTORY = "/sys/firmware/efi/efivars"
_VENDOR = "4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"
# Each file begins with its attributes. These say that it outlasts a boot, and that the running system sees it.
_LASTING = b"\7\0\0\0"


def path(name: str) -> str:
    return f"{DIRECTORY}/{name}-{_VENDOR}"


def texts(host: Host, name: str) -> List[str]:
    data = (host.read_bytes(path(name)) or b"")[len(_LASTING) :]
    return [part for part in data.decode("utf-16-le", errors="replace").split("\0") if part]


def text(host: Host, name: str) -> Optional[str]:
    return next(iter(texts(host, name)), None)


def encode(value: str) -> bytes:
    return _LASTING + f"{value}\0".encode("utf-16-le")


def is_systemd_boot(host: Host) -> bool:
    """Whether it started this boot. GRUB's bli module sets the variable too, to its own name."""
    return (text(host, "LoaderInfo") or "").startswith("systemd-boot")
