"""Put a pinned kernel on a node, beside the others, without changing what the next boot starts."""

import hashlib
import re
from typing import List, Sequence

from ..common import PREFIX, TuningError
from ..drivers.kernels import readiness
from ..drivers.packages import locks
from ..drivers.packages.manager import Manager, Package, is_userland
from ..drivers.packages.registry import find_manager
from ..host import kernel_files
from ..host.tree import Host
from ..state import known_good
from ..state.changes import Changes
from ..values.pins import KernelPin, Source
from . import lifecycle

# What a kernel may bring up to date with it.
_BELOW_THE_JOBS = re.compile(r"(kernel|kmod|dracut|linux|initramfs-tools|grubby)(-.*)?|.*firmware.*")
# The new kernel's build of these may not serve the known-good kernel.
_MODULES = re.compile(r"kmod-(?!libs).*|.*-(kmp-.*|dkms|kmod)|kernel-mft.*")


def prepare(changes: Changes, pin: KernelPin, directory: str, installs: bool) -> None:
    """The role has fetched the pin's files into directory, each named by its place in the list."""
    host, release = changes.host, pin["release"]
    lifecycle.hold_running_kernel(changes, release)
    if installs:
        _install(changes, pin, directory)
    if not changes.dry_run:
        readiness.make_bootable(changes, release)
        readiness.require_usable(host, release, pin["required_modules"])


def _install(changes: Changes, pin: KernelPin, directory: str) -> None:
    host, release, manager = changes.host, pin["release"], find_manager(changes.host)
    if manager is None:
        raise TuningError(f"kernel {release} is not installed, and the node has none of dnf, zypper and apt")
    if changes.dry_run:
        changes.note("kernel packages", "", f"{release}\n")
        return
    if pin["key"]:
        _require_checksum(host, f"{directory}/key", pin["key"])
        changes.run(["rpmkeys", "--import", f"{directory}/key"])
    requests = [
        package.get("name") or _verified(manager, f"{directory}/{place}{manager.suffix}", package)
        for place, package in enumerate(pin["packages"])
    ] or [manager.default_request(release)]
    _require_free_way(manager, requests, release)
    good = manager.kernel_packages(known_good.holding(host, release)["release"])
    # Our lock on the last pin would hide this one.
    locks.hold(changes, manager, {"kernel": []})
    try:
        command = manager.install_command(requests, pin["repository"])
        require_harmless(manager.displaced(command), good)
        before = manager.kernel_packages(release), kernel_files.missing_modules(host, release, pin["required_modules"])
        host.run_checked(command, is_patient=True)
        if before != (
            manager.kernel_packages(release),
            kernel_files.missing_modules(host, release, pin["required_modules"]),
        ):
            changes.note("command", "", " ".join(command) + "\n")
    finally:
        locks.hold(changes, manager, {"kernel": good + manager.kernel_packages(release)})


def _origin(source: Source) -> str:
    return str(source.get("file") or source["url"])


def _require_checksum(host: Host, path: str, source: Source) -> None:
    found = source["sha256"] and hashlib.sha256(host.read_bytes(path) or b"").hexdigest()
    if found != source["sha256"]:
        raise TuningError(f"{_origin(source)} has the SHA-256 {found}, and the pin says {source['sha256']}")


def _verified(manager: Manager, path: str, source: Source) -> str:
    _require_checksum(manager.host, path, source)
    if not source["sha256"] and not manager.has_trusted_signature(path):
        other_way = ", or the signer's key" if manager.suffix == ".rpm" else ""
        raise TuningError(f"{_origin(source)} has no signature that the node trusts; give its sha256{other_way}")
    return path


def _require_free_way(manager: Manager, requests: Sequence[str], release: str) -> None:
    # The 64k of kernel-64k is no version.
    version = "=" if manager.suffix == ".deb" else r"=|-[0-9]+\b"
    names = [manager.name_in(each) if each.startswith("/") else re.split(version, each)[0] for each in requests]
    for name in filter(is_userland, names):
        raise TuningError(f"{name} would change the jobs' userland; leave it out of {PREFIX}kernel")
    theirs = manager.in_the_way(locks.of_others(manager), names, release)
    if theirs:
        raise TuningError(f"kernel {release} is hidden by {', '.join(theirs)}, which is the site's; lift that first")


def require_harmless(displaced: List[Package], good: List[Package]) -> None:
    for package in displaced:
        if _MODULES.fullmatch(package.name):
            raise TuningError(
                f"the kernel would replace {package.name}, which the known-good kernel may need; let the package "
                "manager keep several versions of that name (installonlypkgs, multiversion), or update it first"
            )
        if any(package.name == kept.name and package.version in ("", kept.version) for kept in good):
            raise TuningError(
                f"the kernel would replace {package.name}, the known-good one; let the package manager keep several "
                "versions of that name (installonlypkgs, multiversion), or give the new kernel another"
            )
    others = sorted(
        {each.name for each in displaced if is_userland(each.name) or not _BELOW_THE_JOBS.fullmatch(each.name)}
    )
    if others:
        raise TuningError(
            f"the kernel would also replace {', '.join(others)}, which running jobs may use; update that first, "
            "in a window of its own"
        )
