"""Add packages from the node's repositories. What a policy names may change nothing that jobs or the next boot use."""

import contextlib
from typing import List, Sequence

from ...common import TuningError
from ...host import kernel_files
from ...host.tree import Host
from ...state.changes import Changes
from .manager import Manager
from .registry import find_manager


def _manager(host: Host) -> Manager:
    manager = find_manager(host)
    if manager is None:
        raise TuningError("a package is needed, and the node has none of dnf, zypper and apt")
    return manager


def _add(changes: Changes, manager: Manager, requests: Sequence[str]) -> None:
    host, command = changes.host, manager.install_command(requests, None) + list(manager.without_kernels)
    displaced = [] if changes.dry_run else sorted({package.name for package in manager.displaced(command)})
    if displaced:
        raise TuningError(
            f"installing {', '.join(requests)} would replace {', '.join(displaced)}, which running jobs may use; "
            "update that first, while the node is drained"
        )
    before = set(kernel_files.installed(host))
    changes.run(command, is_patient=True)
    for release in set(kernel_files.installed(host)) - before:
        raise TuningError(
            f"{', '.join(requests)} brought kernel {release}, which may now be the default; check the boot menu"
        )


def _absent(host: Host, names: Sequence[str]) -> List[str]:
    return sorted(set(names) - {package.name for package in _manager(host).installed(names)}) if names else []


def install(changes: Changes, names: Sequence[str]) -> None:
    absent = _absent(changes.host, names)
    if absent:
        _add(changes, _manager(changes.host), absent)


def install_tools(changes: Changes, names: Sequence[str]) -> None:
    """The collection's own needs. Each wants its library at the very same version, so that may be updated with it."""
    absent = _absent(changes.host, names)
    if not absent:
        return
    manager = _manager(changes.host)
    try:
        changes.run(manager.ordinary_install_command(absent), is_patient=True)
    except TuningError:
        # zypper fails for a repository that is down, even after it has installed from another.
        if not _absent(changes.host, absent):
            return
        if not manager.refresh_command:
            raise
        # One list that cannot be fetched does not spoil the others.
        with contextlib.suppress(TuningError):
            changes.run(manager.refresh_command, is_patient=True)
        changes.run(manager.ordinary_install_command(absent), is_patient=True)


def install_headers(changes: Changes, release: str) -> None:
    manager = _manager(changes.host)
    _add(changes, manager, [manager.headers_request(release)])


def install_allocator(changes: Changes, allocator: str) -> None:
    install(changes, [_manager(changes.host).allocator_packages[allocator]])
