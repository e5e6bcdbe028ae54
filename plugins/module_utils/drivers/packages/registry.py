"""The package managers, and which of them a node uses."""

from typing import Optional, Tuple, Type

from ...host.tree import Host
from .apt import Apt
from .dnf import Dnf
from .manager import Manager
from .zypper import Zypper

MANAGERS: Tuple[Type[Manager], ...] = (Apt, Dnf, Zypper)


def find_manager(host: Host) -> Optional[Manager]:
    return next((manager for manager in (kind(host) for kind in MANAGERS) if manager.is_present()), None)
