"""Whether an installed kernel could boot this node and serve its jobs."""

import os
import re
from typing import List, Optional, Sequence

from ...common import TuningError
from ...host import kernel, kernel_files
from ...host.tree import Host
from ...state.changes import Changes
from ...values import sizes

# A new kernel is rarely this much larger than the last.
_GROWTH = 1.25


def lack_of_room(host: Host, release: str) -> Optional[str]:
    """By the sizes of the running kernel's files, for each that this one still lacks."""

    def sizes_of(name: str) -> List[int]:
        paths = (kernel_files.image(host, name), kernel_files.initramfs(host, name))
        return [kernel_files.size(host, path) for path in paths]

    needed = _GROWTH * sum(
        model for model, own in zip(sizes_of(kernel.running_release(host) or ""), sizes_of(release)) if not own
    )
    free = kernel_files.free_in_boot(host) if needed else 0
    if needed <= free:
        return None
    return (
        f"kernel {release} needs about {sizes.describe(int(needed) >> 10)} in /boot, which has "
        f"{sizes.describe(free >> 10)} free; remove an old kernel"
    )


def make_bootable(changes: Changes, release: str) -> None:
    """A package's scripts may leave no image in /boot, no module index and no initramfs, and still succeed."""
    host, modules = changes.host, f"/lib/modules/{release}"
    if not kernel_files.image(host, release) and host.exists(f"{modules}/vmlinuz"):
        changes.write_file(f"/boot/vmlinuz-{release}", host.read_bytes(f"{modules}/vmlinuz") or b"")
    if not kernel_files.image(host, release):
        raise TuningError(f"the packages hold no kernel {release}; /boot has {', '.join(kernel_files.installed(host))}")
    if host.exists(modules) and not host.exists(f"{modules}/modules.dep"):
        changes.run(["depmod", release])
    path = kernel_files.initramfs(host, release)
    if not kernel_files.size(host, path):
        if host.which("update-initramfs") and not host.which("dracut"):
            changes.run(["update-initramfs", "-c", "-k", release], is_patient=True)
        else:
            changes.run(["dracut", "--force", path, release], is_patient=True)
    os.sync()


def faults(host: Host, release: str, required_modules: Sequence[str]) -> List[str]:
    """What can be told at once. A node that boots with no initramfs needs none for the kernel that it runs."""
    found, missing = [], kernel_files.missing_modules(host, release, required_modules)
    has_any = any(
        kernel_files.size(host, kernel_files.initramfs(host, other)) for other in kernel_files.installed(host)
    )
    if has_any and not kernel_files.size(host, kernel_files.initramfs(host, release)):
        found.append(f"{kernel_files.initramfs(host, release)} is missing")
    if missing:
        found.append(f"it has no module {', '.join(missing)}")
    return found


def _initramfs_faults(host: Host, release: str) -> List[str]:
    """A full /boot leaves one that is cut short."""
    path = kernel_files.initramfs(host, release)
    listing = host.run(["lsinitrd" if host.which("lsinitrd") else "lsinitramfs", path], is_patient=True)
    is_whole = not listing.status and re.search(r"(?m)(^| )init( ->.*)?$", listing.text)
    return [] if is_whole else [f"{path} is damaged (delete it, and the next run makes another)"]


def _secure_boot_faults(host: Host, release: str, modules: Sequence[str]) -> List[str]:
    if not kernel_files.has_secure_boot(host):
        return []
    unsigned = [f"module {name}" for name in kernel_files.unsigned_modules(host, release, modules)]
    unsigned += [] if kernel_files.is_signed(host, kernel_files.image(host, release) or "") else ["its image"]
    return [f"Secure Boot is on, and {name} is not signed" for name in unsigned]


def require_usable(host: Host, release: str, required_modules: Sequence[str]) -> None:
    found = faults(host, release, required_modules) or [
        *_initramfs_faults(host, release),
        *_secure_boot_faults(host, release, required_modules),
    ]
    if found:
        raise TuningError(f"kernel {release} is installed, and will not be booted: {'; '.join(found)}")
