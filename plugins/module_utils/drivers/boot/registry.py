"""The boot loaders, and which of them a node uses."""

from typing import Tuple, Type

from ...common import TuningError
from ...host.tree import Host
from ..diskless import is_diskless
from .bls import Bls
from .grub2 import Grub2
from .loader import Loader

LOADERS: Tuple[Type[Loader], ...] = (Bls, Grub2)
_LOADER_INFO = "/sys/firmware/efi/efivars/LoaderInfo-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"


def find_loader(host: Host) -> Loader:
    # A grub.cfg may be left over on a node that something else boots.
    if is_diskless(host):
        raise TuningError("the node is diskless, so its provisioner chooses what it boots")
    if "systemd-boot".encode("utf-16-le") in (host.read_bytes(_LOADER_INFO) or b""):
        raise TuningError("the node boots with systemd-boot, which is not supported")
    for kind in LOADERS:
        loader = kind(host)
        if loader.is_present():
            return loader
    raise TuningError("no grub.cfg is in /boot/grub or /boot/grub2, and only GRUB 2 is supported")
