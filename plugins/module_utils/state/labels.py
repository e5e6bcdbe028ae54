"""SELinux types for those of our files whose reader may not read the type that they would inherit.

What a new file inherits also depends on who makes it, a login or a service. No policy has a rule for these paths.
"""

import contextlib
import os
from typing import NamedTuple, Optional, Sequence

from ..common import RUN, STATE
from ..host import selinux
from ..host.tree import Host


class _Place(NamedTuple):
    top: str
    directory_type: str
    # The first that the policy has.
    file_types: Sequence[str]


_PLAIN_RUN = "var_run_t"
# The first that holds a path counts.
_PLACES = (
    # For systemd-sysctl. Only EL's policy has system_conf_t.
    _Place("/run/sysctl.d", "etc_t", ("system_conf_t", "etc_t")),
    # For our hook, which runs as grub-mkconfig does. Debian's policy keeps that from var_lib_t and var_run_t.
    _Place(STATE, "etc_t", ("etc_t",)),
    _Place(f"{RUN}/claims", "etc_t", ("etc_t",)),
    _Place(RUN, _PLAIN_RUN, (_PLAIN_RUN,)),
)


def _set_type(host: Host, path: str, types: Sequence[str]) -> None:
    current = selinux.label_of(host, path)
    fields = (current or "").split(":", 3)
    labels = (":".join([*fields[:2], name, *fields[3:]]) for name in types if current)
    wanted = next((label for label in labels if label == current or selinux.is_valid(host, label)), current)
    if wanted and wanted != current:
        # A root on NFS has one label for all its files, and a node that fails its check must still be closed.
        with contextlib.suppress(OSError):
            os.setxattr(host.path(path), selinux.ATTRIBUTE, wanted.encode() + b"\0", follow_symlinks=False)


def label(host: Host, path: str, copy: Optional[str] = None) -> None:
    """copy is the file that is about to take the path's place."""
    place = next((place for place in _PLACES if f"{path}/".startswith(f"{place.top}/")), None)
    if place:
        _set_type(host, copy or path, [place.directory_type] if os.path.isdir(host.path(path)) else place.file_types)


def label_mount_point(host: Host, path: str) -> None:
    """Debian's policy lets nothing be mounted on what a service makes in /run."""
    if path.startswith("/run/"):
        _set_type(host, path, [_PLAIN_RUN])


def restore(host: Host, top: str) -> None:
    """After restorecon, or a release that set no labels."""
    label(host, top)
    for path in (f"{top}/{name}" for name in host.names(top)):
        if not os.path.islink(host.path(path)):
            restore(host, path)
