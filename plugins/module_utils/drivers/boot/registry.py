"""The boot loaders, and which of them a node uses."""

from typing import Tuple, Type

from ...common import TuningError
from ...host import boot_partitions, kernel, loader_variables
from ...host.tree import Host
from ...state import store
from ...values import cmdline
from ..diskless import is_diskless
from . import ostree
from .bls import Bls
from .grub2 import Grub2
from .loader import Loader
from .sdboot import SystemdBoot

# systemd-boot is first, because a grub.cfg may be left over on a node that it boots.
LOADERS: Tuple[Type[Loader], ...] = (SystemdBoot, Bls, Grub2)


def _may_hide_systemd_boot(host: Host) -> bool:
    """Only an EFI variable tells, and a real-time kernel shows none. GRUB would have passed BOOT_IMAGE."""
    if not host.exists("/sys/firmware/efi") or cmdline.value_of(kernel.running_arguments(host), "BOOT_IMAGE"):
        return False
    is_installed = any(host.names(f"{point}/EFI/systemd") for point in boot_partitions.MOUNT_POINTS)
    return is_installed and not host.names(loader_variables.DIRECTORY)


def find_loader(host: Host) -> Loader:
    # One that an earlier release tuned keeps its loader, to be rolled back.
    if ostree.is_booted(host) and not (store.generation_ids(host) or host.exists(store.PROGRAM)):
        raise TuningError(ostree.PROBLEM)
    if is_diskless(host):
        raise TuningError("the node is diskless, so its provisioner chooses what it boots")
    if _may_hide_systemd_boot(host):
        raise TuningError(
            f"systemd-boot is installed, and {loader_variables.DIRECTORY} is empty, so what boots the node cannot be "
            "told; mount efivarfs there, and give a real-time kernel efi=runtime"
        )
    for kind in LOADERS:
        loader = kind(host)
        if loader.is_present():
            return loader
    raise TuningError(
        "no grub.cfg is in /boot/grub or /boot/grub2, and only GRUB 2 is supported besides systemd-boot, "
        "which did not start this boot"
    )
