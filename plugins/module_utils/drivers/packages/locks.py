"""The version locks that keep the pins. A record says which are ours, so that the site's stay as they are."""

from typing import Dict, List, Optional, Sequence

from ...common import Json
from ...host.tree import Host
from ...state.changes import Changes
from ...state.files import LOCKS, KnownGood, Locks
from ...values import versions
from ...values.signatures import AMD, INTEL
from .manager import Manager, Package
from .registry import find_manager

# By CPU vendor: Debian's, SLES's and EL's.
MICROCODE_PACKAGES = {
    INTEL: ("intel-microcode", "ucode-intel", "microcode_ctl"),
    AMD: ("amd64-microcode", "ucode-amd", "amd-ucode-firmware", "linux-firmware"),
}


def microcode_packages(manager: Manager, vendor: str) -> List[Package]:
    """linux-firmware counts only where AMD's microcode has no package of its own."""
    names = MICROCODE_PACKAGES.get(vendor, ())
    return sorted(manager.installed(names), key=lambda package: names.index(package.name))[:1] if names else []


def _ours(host: Host) -> Dict[str, List[str]]:
    return (LOCKS.load(host) or Locks(locks={}))["locks"]


def of_others(manager: Manager) -> List[str]:
    ours = [lock for locks in _ours(manager.host).values() for lock in locks]
    return [lock for lock in manager.locks() if lock not in ours]


def _record(changes: Changes, locks: Dict[str, List[str]]) -> None:
    held = {pin: each for pin, each in locks.items() if each}
    LOCKS.save(changes, {"locks": held} if held else None)


def hold(changes: Changes, manager: Manager, packages: Dict[str, Sequence[Package]]) -> None:
    """Make these the only packages that we lock for each of these pins."""
    before, present, theirs = _ours(changes.host), manager.locks(), of_others(manager)
    after = {**before, **{pin: sorted(set(map(manager.lock_for, packages[pin])) - set(theirs)) for pin in packages}}
    added = [lock for pin in packages for lock in after[pin] if lock not in present]
    removed = [lock for pin in packages for lock in before.get(pin, []) if lock in present and lock not in after[pin]]
    if added:
        # First, so that a lock is never left that looks like the site's.
        _record(changes, {pin: sorted({*before.get(pin, []), *locks}) for pin, locks in after.items()})
    if added or removed:
        manager.change_locks(changes, added, removed)
    _record(changes, after)


def follow(changes: Changes, sections: Json, known_good: Optional[KnownGood]) -> None:
    """Lock what a generation pins, and the known-good kernel with it."""
    kernel, vendor = sections.get("kernel", {}), sections.get("microcode", {}).get("locked_vendor")
    is_needed = kernel.get("is_locked") or vendor or changes.host.exists(LOCKS.path)
    manager = find_manager(changes.host) if is_needed else None
    if manager:
        releases = {kernel["release"], (known_good or kernel)["release"]} if kernel.get("is_locked") else set()
        kernels = [package for release in sorted(releases) for package in manager.kernel_packages(release)]
        hold(changes, manager, {"kernel": kernels, "microcode": microcode_packages(manager, vendor) if vendor else []})


def held_back(manager: Manager, packages: Sequence[Package]) -> List[str]:
    """The update that the repositories offer for the first of these."""
    offered = manager.newest_offered(packages[0].name) if packages else None
    is_newer = offered and versions.order(offered) > versions.order(packages[0].version)
    return [f"{packages[0].name} {offered}"] if is_newer else []
