"""systemd's units, and its own settings."""

import os
import re
from typing import Optional

from .tree import Host

_UNIT_DIRECTORIES = ("/etc/systemd/system", "/run/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system")


def is_installed(host: Host, unit: str) -> bool:
    return any(host.exists(f"{directory}/{unit}") for directory in _UNIT_DIRECTORIES)


def is_masked(host: Host, unit: str) -> bool:
    return os.path.realpath(host.path(f"/etc/systemd/system/{unit}")) == os.devnull


def is_enabled(host: Host, unit: str) -> bool:
    return any(
        host.exists(f"{directory}/{name}/{unit}")
        for directory in _UNIT_DIRECTORIES[:2]
        for name in host.names(directory)
        if name.endswith((".wants", ".requires"))
    )


def is_active(host: Host, unit: str) -> bool:
    return host.run(["systemctl", "is-active", "--quiet", unit]).status == 0


def manager_affinity(host: Host) -> Optional[str]:
    drop_ins = [f"/etc/systemd/system.conf.d/{name}" for name in host.names("/etc/systemd/system.conf.d")]
    for path in ["/etc/systemd/system.conf", *(path for path in drop_ins if path.endswith(".conf"))]:
        match = re.search(r"(?m)^\s*(CPUAffinity *= *\S.*)$", host.read(path) or "")
        if match:
            return f"{match.group(1)} in {path}"
    return None
