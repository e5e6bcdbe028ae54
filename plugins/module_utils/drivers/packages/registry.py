"""The package managers, and which of them a node uses."""

from typing import Optional, Tuple, Type

from ...host.tree import Host
from .apt import Apt
from .dnf4 import Dnf4
from .dnf5 import Dnf5
from .manager import Manager
from .zypper import Zypper

MANAGERS: Tuple[Type[Manager], ...] = (Apt, Dnf5, Dnf4, Zypper)


def find_manager(host: Host) -> Optional[Manager]:
    return next((manager for manager in (kind(host) for kind in MANAGERS) if manager.is_present()), None)
