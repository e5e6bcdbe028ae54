"""Which grub.cfg the node boots from: the one that the firmware's entry and the stubs lead to."""

import contextlib
import posixpath
import re
from typing import List, NamedTuple, Optional

from ...common import TuningError
from ...host.tree import Host
from ...state import store
from . import grub_stub, load_options, volumes
from .grub_menu import entry_id
from .grub_stub import Chain
from .load_options import LoadOption

_FOLDERS = ("/boot/grub2", "/boot/grub")
_EFI_MOUNTS = ("/boot/efi", "/efi", "/boot")
_EFI_LINK = "/etc/grub2-efi.cfg"
_REMOVABLE = "/EFI/BOOT"
_GRUB_OR_SHIM = re.compile(r"(?i)(?:shim|grub|boot(?:x64|aa64|ia32))[^/]*\.efi")


class BootPath(NamedTuple):
    menu: str
    prefix: str
    # Why these two are only the likeliest. That is enough for reading, and not for a trial.
    doubt: Optional[str] = None
    # Despite the doubt, this boot came from that menu, which is enough for going back.
    has_booted: bool = False


def _only(chains: List[Chain], remedy: str) -> Optional[Chain]:
    menus = sorted({chain.menu for chain in chains})
    if len(menus) > 1:
        raise TuningError(f"it may be {' or '.join(menus)}; {remedy}")
    return chains[0] if chains else None


def _in_boot(host: Host) -> List[str]:
    return [f"{folder}/grub.cfg" for folder in _FOLDERS if host.exists(f"{folder}/grub.cfg")]


def _built_in(host: Host) -> Optional[Chain]:
    """Where a GRUB with no stub looks: grub-install put its modules there too."""
    configs = _in_boot(host)
    platforms = ("i386-pc", "x86_64-efi", "arm64-efi", "powerpc-ieee1275")
    installed = [path for path in configs if set(platforms) & set(host.names(posixpath.dirname(path)))]
    chains = [grub_stub.follow(host, config, "/boot") for config in installed or configs[:1]]
    return _only(chains, "rename the one that is left over")


def _has(host: Host, folder: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, name.lower()) for name in host.names(folder))


def _from_folder(host: Host, partition: str, folder: str) -> Optional[Chain]:
    config = volumes.in_any_case(host, folder, "grub.cfg")
    return grub_stub.follow(host, config, partition) if config else _built_in(host)


def _vendor_folders(host: Host, partition: str) -> List[str]:
    top = volumes.in_any_case(host, partition, "EFI")
    folders = [f"{top}/{name}" for name in host.names(top) if name.upper() != "BOOT"] if top else []
    return [folder for folder in folders if _has(host, folder, r"grub\.cfg|grub\w*\.efi")]


def _of_any_vendor(host: Host, partition: str) -> Optional[Chain]:
    """For when the firmware does not say which folder it started."""
    chains, errors = [], []
    for folder in _vendor_folders(host, partition):
        try:
            chains += list(filter(None, [_from_folder(host, partition, folder)]))
        except TuningError as error:
            errors.append(error)
    linked = volumes.resolved(host, _EFI_LINK)
    if chains and linked != _EFI_LINK and host.exists(linked):
        chains = [chain for chain in chains if linked in chain.files]
        if not chains:
            raise TuningError(f"{_EFI_LINK} points to {linked}, and no folder in {partition}/EFI leads there")
    if errors and not chains:
        raise errors[0]
    return _only(chains, f"the firmware's entry does not say which, so remove the leftover folder in {partition}/EFI")


def _efi_partition(host: Host, option: Optional[LoadOption] = None) -> Optional[str]:
    device = volumes.device(host, "partuuid", option.partition) if option and option.partition else None
    places = [mount.path for mount in volumes.mounts_of(host, device)] if device else _EFI_MOUNTS
    found = next((place for place in places if volumes.in_any_case(host, place, "EFI")), None)
    if option and option.file and not found and not host.is_capture:
        raise TuningError(
            f"the firmware's {option.name} is on {device or 'an EFI partition'}, which is not mounted or is "
            "for root alone; mount it, and run with become"
        )
    return found


def _from_option(host: Host, option: Optional[LoadOption]) -> Optional[Chain]:
    """A network entry's file is the server's, and what it hands over to is not recorded."""
    option = None if option and option.is_network else option
    if option and option.file and not _GRUB_OR_SHIM.fullmatch(posixpath.basename(option.file)):
        raise TuningError(f"the firmware's {option.name} starts {option.file}, which is neither GRUB nor shim")
    partition = _efi_partition(host, option)
    if not partition:
        return _built_in(host)
    named = posixpath.dirname(option.file) if option and option.file else _REMOVABLE
    folder = volumes.in_any_case(host, partition, named)
    if option and named.upper() != _REMOVABLE:
        if not folder:
            raise TuningError(f"the firmware's {option.name} starts {option.file}, which is not in {partition}")
        return _from_folder(host, partition, folder)
    # Where fbx64.efi is beside it, the removable path's shim starts a vendor's in place of GRUB.
    has_stub = folder and _has(host, folder, r"grub\.cfg") and not _has(host, folder, r"fb\w+\.efi")
    removable = folder if has_stub else None
    vendors = None if option and removable else _of_any_vendor(host, partition)
    return vendors or (_from_folder(host, partition, removable) if removable else _built_in(host))


def _require_the_same_next_time(host: Host, current: str, chain: Chain) -> None:
    problem = load_options.next_boot_problem(host)
    if problem:
        raise TuningError(problem)
    order = load_options.listed_in(host, "BootOrder")
    for name in order[: order.index(current)] if current in order else order:
        option, other = load_options.read(host, name), None
        # The firmware passes over an entry that it cannot start.
        with contextlib.suppress(TuningError):
            partition = _efi_partition(host, option)
            if option and option.is_active and option.file and partition:
                other = _from_option(host, option) if volumes.in_any_case(host, partition, option.file) else None
        if other and other.menu != chain.menu:
            raise TuningError(
                f"this boot's {current} leads to {chain.menu}, but {name} is ahead of it and leads to {other.menu}; "
                "put the right one first with 'efibootmgr -o'"
            )
        if other:
            return


def _traced(host: Host, current: Optional[str]) -> Optional[Chain]:
    # Some captures have nothing of /sys/firmware.
    if not host.exists("/sys/firmware/efi") and (not host.is_capture or _in_boot(host)):
        return _built_in(host)
    return _from_option(host, load_options.read(host, current) if current else None)


def _every_menu(host: Host) -> List[str]:
    partition = _efi_partition(host)
    folders = _vendor_folders(host, partition) if partition else []
    configs = [*_in_boot(host), *filter(None, (volumes.in_any_case(host, folder, "grub.cfg") for folder in folders))]
    return list(dict.fromkeys(volumes.resolved(host, config) for config in configs))


def find(host: Host) -> BootPath:
    current, chain = next(iter(load_options.listed_in(host, "BootCurrent")), None), None
    try:
        chain = _traced(host, current)
        if chain and current:
            _require_the_same_next_time(host, current, chain)
    except TuningError as error:
        menus = [chain.menu] if chain else _every_menu(host) or [f"{_FOLDERS[-1]}/grub.cfg"]
        texts = {menu: host.read(menu) or "" for menu in menus}
        # The node runs an entry of ours, so the only menu that has it is the one that GRUB read.
        proven = [menu for menu in menus if f"{store.SELECTOR}={store.booted_id(host)}" in texts[menu]]
        menu = [*proven, *(menu for menu in menus if entry_id("") in texts[menu]), *menus][0]
        doubt = f"it is not certain which grub.cfg the node boots from: {error}"
        return BootPath(menu, chain.prefix if chain else posixpath.dirname(menu), doubt, len(proven) == 1)
    folder = next(filter(host.exists, _FOLDERS), _FOLDERS[-1])
    return BootPath(chain.menu, chain.prefix) if chain else BootPath(f"{folder}/grub.cfg", folder)
