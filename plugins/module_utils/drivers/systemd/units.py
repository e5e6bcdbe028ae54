"""Units and drop-ins under /run, which go with the boot that wrote them."""

import posixpath
from typing import Mapping

from ...host import systemd_features
from ...host.tree import Host
from ...settings.claims import HEADER, Claims


def drop_in(unit: str, name: str = "90-node-tuning") -> str:
    """A unit's drop-in hides the one of the same name that is for all units of its type."""
    return f"/run/systemd/system/{unit}.d/{name}.conf"


def own_unit(unit: str) -> str:
    return f"/run/systemd/system/{unit}"


def installed(path: str) -> str:
    """The lasting file that hides this one."""
    return "/etc" + path[len("/run") :]


def needs_reload(host: Host, changed: str) -> bool:
    """systemd reads a template when an instance starts, and never reads a drop-in that another hides."""
    if not changed.startswith("/run/systemd/"):
        return False
    if changed.endswith("@.service"):
        return not systemd_features.notices_new_units(host)
    directory, hiding = posixpath.dirname(changed), installed(changed)
    if not (directory.endswith(".d") and host.exists(hiding)):
        return True
    unit = posixpath.basename(directory)[: -len(".d")]
    return hiding not in host.run(["systemctl", "show", "--property=DropInPaths", unit]).text


def _section(heading: str, *settings: Mapping[str, object]) -> str:
    return f"[{heading}]\n" + "".join(f"{key}={value}\n" for given in settings for key, value in given.items())


def unit_text(heading: str, settings: Mapping[str, object], **more: Mapping[str, object]) -> str:
    return HEADER + "".join(_section(name, given) for name, given in [(heading, settings), *more.items()])


def drop_in_text(unit: str, *settings: Mapping[str, object]) -> str:
    return HEADER + _section(unit.rpartition(".")[2].capitalize(), *settings)


def refresh_cgroups(claims: Claims) -> None:
    """After a reload, systemd passes a slice's new settings to the kernel only when a unit beside it starts."""
    for verb in ("start", "stop"):
        claims.changes.run(["systemctl", verb, "system-nodetuning.slice"])
