"""What the node's systemd can do. EL8's stays at 239, and has gained features by its package's release."""

import re
from typing import Optional

from ..common import Record
from .tree import Host

# From 252 the library may be elsewhere, and those have everything.
_LIBRARY_DIRECTORIES = ("/usr/lib/systemd", "/lib/systemd")
_EL8 = 239


class SystemdFeatures(Record):
    # Null for one that is recent, or that a capture does not show.
    version: Optional[str]
    # AllowedCPUs= and AllowedMemoryNodes=.
    has_cpusets: bool
    # Such as service.d.
    has_type_drop_ins: bool
    # At first, a type's drop-in hid a unit's of the same name, and not the other way round.
    prefers_unit_drop_ins: bool


def _version(host: Host) -> Optional[int]:
    names = " ".join(name for directory in _LIBRARY_DIRECTORIES for name in host.names(directory))
    return max(map(int, re.findall(r"libsystemd-shared-([0-9]+)", names)), default=None)


def _el8_release(host: Host) -> Optional[int]:
    """The earliest do not print theirs."""
    printed = re.match(rf"systemd {_EL8}(?: \({_EL8}-([0-9]+))?", host.run(["systemctl", "--version"]).text)
    return int(printed.group(1) or 0) if printed else None


def notices_new_units(host: Host) -> bool:
    """Without a reload. These few versions miss one while the clock is behind the time of any unit directory."""
    return _version(host) not in range(243, 247)


def read_features(host: Host) -> SystemdFeatures:
    version = _version(host)
    release = _el8_release(host) if version == _EL8 else None

    def has(upstream_since: int, el8_since: int) -> bool:
        if version == _EL8:
            return release is None or release >= el8_since
        return version is None or version >= upstream_since

    return {
        "version": f"{version}-{release}" if release else str(version) if version else None,
        "has_cpusets": has(244, 32),
        "has_type_drop_ins": has(244, 59),
        "prefers_unit_drop_ins": has(245, 78),
    }
