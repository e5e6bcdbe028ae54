"""A site's out-of-tree modules, such as XPMEM. They first load in a trial boot, so one that panics has a way back."""

import os
from typing import Dict, Iterator, List, Optional

from ..common import Json
from ..drivers.kernels import out_of_tree
from ..host.accounts import account_id
from ..host.tree import Host
from ..planning.context import Context
from ..settings import checks
from ..settings.claims import HEADER, Claims
from ..state.live import LiveNode
from .area import Area

_MODE = "0660"


def _with_devices(section: Json) -> List[Json]:
    return [module for module in section["modules"] if module["group"]]


def _is_loaded(host: Host, name: str) -> bool:
    return host.read(f"/sys/module/{name}/initstate") == "live"


def _access(host: Host, module: Json) -> Optional[str]:
    if not host.exists(module["device"]):
        return None
    status = os.stat(host.path(module["device"]))
    return f"group {status.st_gid}, mode {status.st_mode & 0o7777:04o}"


def _wanted_access(module: Json) -> str:
    return f"group {account_id(module['group'], is_group=True)}, mode {_MODE}"


class KernelModules(Area):
    name = "kernel_modules"
    follows_hardware = False

    def plan(self, context: Context) -> Optional[Json]:
        modules = context.values["kernel_modules"]
        return {"modules": modules, "at_boot": sorted(module["name"] for module in modules)} if modules else None

    def gains(self, section: Json) -> List[str]:
        return [
            f"module {each['name']}" + (f", with {each['device']} for group {each['group']}" if each["group"] else "")
            for each in section["modules"]
        ]

    def require_ready(self, section: Json, host: Host) -> None:
        for module in _with_devices(section):
            _wanted_access(module)

    def files(self, section: Json, live: LiveNode) -> Dict[str, str]:
        """XPMEM's own rule opens its device to everyone, and udev applies that again at each event."""
        rules = "".join(
            f'ENV{{DEVNAME}}=="{module["device"]}", GROUP:="{module["group"]}", MODE:="{_MODE}"\n'
            for module in _with_devices(section)
        )
        return {"/run/udev/rules.d/99-node-tuning.rules": HEADER + rules} if rules else {}

    def apply(self, section: Json, live: LiveNode, claims: Claims) -> None:
        if claims.changed_files and not claims.changes.dry_run:
            # udev would notice the rule only seconds later. Early in a boot it may not run yet.
            live.host.run(["udevadm", "control", "--timeout=5", "--reload"])
        for module in section["modules"]:
            if not _is_loaded(live.host, module["name"]):
                claims.changes.run(["modprobe", module["name"]])
        for module in _with_devices(section):
            if _access(live.host, module) not in (None, _wanted_access(module)):
                claims.changes.run(["chown", f":{account_id(module['group'], is_group=True)}", module["device"]])
                claims.changes.run(["chmod", _MODE, module["device"]])

    def verify(self, section: Json, live: LiveNode) -> Iterator[checks.Check]:
        host, hint = live.host, "See 'dmesg', and 'journalctl -u node-tuning'."
        for name in section["at_boot"]:
            yield checks.equal(f"kernel_modules.{name}", "loaded", "loaded" if _is_loaded(host, name) else None, hint)
        for module in _with_devices(section):
            yield checks.equal(f"kernel_modules.{module['name']}.device", _wanted_access(module), _access(host, module))
        release = out_of_tree.target_release(host, live.generation)
        hint = "A later kernel came without them; run tune-worker.yml before the next boot."
        faults = out_of_tree.faults(host, release, section["at_boot"])
        yield checks.none_of("kernel_modules.next_boot", f"none unfit for kernel {release}", faults, hint)
