"""What a node has of its pinned microcode: the BIOS's revision, and the updates in the vendor's files."""

import base64
import lzma
import os
import re
from typing import Dict, List, Optional, Sequence

from ...common import BadValue, Record, TuningError
from ...host import hardware, systemd
from ...host.topology import CPU
from ...host.tree import Host
from ...values import signatures
from ...values.pins import MicrocodePin
from ...values.signatures import Cpu
from ..packages import locks
from ..packages.registry import find_manager
from . import microcode_files, microcode_folders

LATE_LOADER = "microcode.service"
# Intel's whole collection in one file is a quarter of this.
_LARGEST_FILE = 128 << 20
# As Linux 6.7 and 6.2 say it, for Intel and AMD.
_BIOS_REVISION = r"microcode: (?:Updated early from: |updated early: |microcode updated early: )(0x[0-9a-f]+)"

_HYPER_V, _KVM_ON_AMD, _FAMILY_OF_THAT_REVISION = 0xFFFFFFFF, 0x1000065, 0x10


class Update(Record):
    revision: int
    # In base64.
    data: str


class Choice(Record):
    offered: List[int]
    update: Optional[Update]


class PinnedMicrocode(Choice):
    newest_installed: Optional[int]
    platform: Optional[int]
    has_late_loader: bool
    bios_revision: Optional[int]
    held_back: List[str]


def pin_for(pins: Sequence[MicrocodePin], cpu: Cpu) -> Optional[MicrocodePin]:
    return next((pin for pin in pins if pin["signature"] == str(signatures.of(cpu))), None)


def is_made_up(revision: int, family: Optional[int]) -> bool:
    """What a hypervisor shows in place of its host's revision."""
    return revision == _HYPER_V or (revision == _KVM_ON_AMD and family != _FAMILY_OF_THAT_REVISION)


def _files(host: Host, path: str, signature: str) -> List[str]:
    """A directory has other files too. Intel names each by its signature; some end in .initramfs or .early."""
    if not os.path.isdir(host.path(path)):
        return [path]
    names = [
        name for name in host.names(path) if re.fullmatch(rf"{signature}(\.initramfs|\.early)?|.*\.bin(\.xz)?", name)
    ]
    return [f"{path}/{name}" for name in names]


def read_updates(host: Host, paths: Sequence[str], signature: str, platform: Optional[int]) -> Dict[int, bytes]:
    found = {}
    for path in [file for given in paths for file in _files(host, given, signature)]:
        try:
            if os.path.getsize(host.path(path)) > _LARGEST_FILE:
                raise BadValue(f"it is larger than {_LARGEST_FILE >> 20} MiB")
            with (lzma.open if path.endswith(".xz") else open)(host.path(path), "rb") as stream:
                data = stream.read(_LARGEST_FILE)
            found.update(microcode_files.updates(data, signatures.parse(signature).cpuid, platform))
        except (BadValue, OSError, EOFError, lzma.LZMAError) as error:
            raise TuningError(
                f"{path} is of no use as microcode: {getattr(error, 'strerror', None) or error}"
            ) from None
    return found


def choose(updates: Dict[int, bytes], pin: MicrocodePin) -> Choice:
    """A minimum takes the newest."""
    fitting = [each for each in updates if each == pin["revision"] or (pin["is_minimum"] and each > pin["revision"])]
    update = Update(revision=max(fitting), data=base64.b64encode(updates[max(fitting)]).decode()) if fitting else None
    return {"offered": sorted(updates), "update": update}


def _bios_revision(host: Host, running: List[str]) -> Optional[int]:
    """None where the kernel's log has lost its start, or an old kernel does not say what it replaced."""
    log = host.run(["dmesg"]).text
    replaced = re.search(_BIOS_REVISION, log)
    if replaced:
        return int(replaced.group(1), 16)
    is_untouched = (
        running and "Linux version " in log and not re.search(r"(?i)microcode.*(updated|new patch_level)", log)
    )
    return int(running[0], 16) if is_untouched else None


def read_pinned_microcode(host: Host, pin: MicrocodePin) -> PinnedMicrocode:
    cpu, manager = hardware.read_cpu(host), find_manager(host)
    vendor, flags = cpu["vendor"] or "", host.read(f"{CPU}/cpu0/microcode/processor_flags")
    platform = int(flags, 16) if flags else None
    installed = read_updates(host, microcode_folders.installed(host, vendor), pin["signature"], platform)
    packages = locks.microcode_packages(manager, vendor) if manager and not pin["is_minimum"] else []
    return {
        **choose(installed, pin),
        "newest_installed": max(installed, default=None),
        "platform": platform,
        "has_late_loader": systemd.is_installed(host, LATE_LOADER),
        "bios_revision": _bios_revision(host, cpu["microcode"]),
        "held_back": locks.held_back(manager, packages) if manager else [],
    }
