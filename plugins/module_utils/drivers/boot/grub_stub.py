"""Follow a stub, the short grub.cfg that sends GRUB to the one with the menu."""

import posixpath
import re
from typing import Dict, Iterator, List, NamedTuple, Optional, Tuple

from ...common import TuningError
from ...host.tree import Host
from . import grub_script, volumes

_MENU = re.compile(r"(?m)^\s*(?:menuentry|blscfg)\b")
# Stand-ins for GRUB's names of devices: the one that a path of the running system is on, and one found by its UUID.
_HERE, _UUID = "here:", "uuid:"
_LONGEST_CHAIN = 5


class Chain(NamedTuple):
    # Each grub.cfg that GRUB reads, in order. The last has the menu.
    files: Tuple[str, ...]
    # The folder that is GRUB's $prefix by then, where it saves its environment.
    prefix: str

    @property
    def menu(self) -> str:
        return self.files[-1]


def _search(words: List[str]) -> Dict[str, str]:
    """The variable that a search command sets. A device that is found by a label or a file stays unknown."""
    if words[0] != "search":
        is_by_uuid = words[0] == "search.fs_uuid" and len(words) > 1
        return {words[2] if len(words) > 2 else "root": _UUID + words[1] if is_by_uuid else "unknown"}
    plain = [word for word in words[1:] if not word.startswith("-")]
    names = [word.partition("=")[2] for word in words if word.startswith("--set=")] or plain[-2:-1] or ["root"]
    return {names[0]: _UUID + plain[-1] if plain and {"--fs-uuid", "-u"} & set(words) else "unknown"}


def _jumps(script: str, variables: Dict[str, str]) -> Iterator[Tuple[str, Dict[str, str]]]:
    """Each file that the script may go on to, with the variables by then. Both sides of a condition count."""
    for command in grub_script.commands(script):
        words = grub_script.words(re.sub(r"^(?:(?:if|then|else|!)\s+)+", "", command), variables) or [""]
        assigned = re.fullmatch(r"(\w+)=(.*)", words[-1]) if words[:-1] in ([], ["set"]) else None
        if assigned:
            variables = {**variables, assigned.group(1): assigned.group(2)}
        elif words[0].startswith("search") and words[1:]:
            variables = {**variables, **_search(words)}
        elif words[0] in ("configfile", "source", ".", "normal"):
            yield [*words, f"{variables['prefix']}/grub.cfg"][1], variables


def _located(host: Host, grub_path: str, root: str) -> Optional[str]:
    """What the running system calls a path of GRUB's, if it exists."""
    named = re.fullmatch(r"\((.*?)\)(.*)", grub_path)
    drive, path = named.groups() if named else (root, grub_path)
    device = volumes.device(host, "uuid", drive[len(_UUID) :]) if drive.startswith(_UUID) else None
    mounts = volumes.mounts_of(host, device) if device else host.mounts()
    if device and not mounts:
        raise TuningError(f"{device} is not mounted")
    tops = [mount.path for mount in mounts] if device else ["/boot", "/", "/boot/efi"]
    # GRUB's path may begin with a btrfs subvolume, or with a ZFS dataset and an @.
    subvolumes = [option[len("subvol=") :] for mount in mounts for option in mount.options if "subvol=" in option]
    paths = [path, *(path[len(each) :] for each in subvolumes if path.startswith(f"{each}/")), path.split("@")[-1]]
    for top in [drive[len(_HERE) :]] if drive.startswith(_HERE) else tops:
        for found in filter(None, (volumes.in_any_case(host, top, each) for each in paths)):
            # Another file system may be mounted over the folder that GRUB reads.
            if not device or volumes.holder(host, found) in mounts:
                return volumes.resolved(host, found)
    return None


def _follow(host: Host, files: Tuple[str, ...], variables: Dict[str, str]) -> List[Chain]:
    script = host.read(files[-1])
    # Only root can read some menus, and whoever needs its text says so.
    if script is None or _MENU.search(script):
        prefix = _located(host, variables["prefix"], variables["root"])
        return [Chain(files, prefix or posixpath.dirname(files[-1]))]
    chains: List[Chain] = []
    here = {**variables, "config_directory": f"({_HERE}{posixpath.dirname(files[-1])})"}
    for target, later in _jumps(script, here) if len(files) < _LONGEST_CHAIN else ():
        found = _located(host, target, later["root"])
        chains += _follow(host, (*files, found), later) if found else []
    return chains


def follow(host: Host, config: str, partition: str) -> Chain:
    """config is the first file that GRUB reads, and partition is where its file system is mounted."""
    folder = f"({_HERE}{posixpath.dirname(config)})"
    variables = {"root": _HERE + partition, "prefix": folder, "cmdpath": folder, "fw_path": folder}
    try:
        chains = _follow(host, (volumes.resolved(host, config),), variables)
    except TuningError as error:
        raise TuningError(f"{config} sends GRUB to another file system, but {error}") from None
    menus = sorted({chain.menu for chain in chains})
    if len(menus) != 1:
        raise TuningError(f"{config} leads to {' or '.join(menus) or 'no menu that the running system can see'}")
    return chains[0]
