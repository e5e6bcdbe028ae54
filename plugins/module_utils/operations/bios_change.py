"""What a node does just before the reboot for a BIOS change."""

from ..common import Json
from ..drivers.bios import in_band
from ..state import bios_attempt
from ..state.changes import Changes
from . import lifecycle


def begin(changes: Changes, step: Json) -> None:
    lifecycle.require_idle(changes.host)
    if step["has_own_reboot"] and step["kernel_to_hold"]:
        # This boot has no way back, so it is no time to try another kernel.
        lifecycle.hold_running_kernel(changes, step["kernel_to_hold"])
    if step["boots_untuned"]:
        # Tables and CPU lists that were made for the old topology must not meet the new one.
        lifecycle.boot_untuned(changes)
    bios_attempt.record(changes, {key: step[key] for key in ("attributes", "version", "boots_untuned")})
    if step["to_send"] and not step["is_redfish"]:
        in_band.write(changes, step["to_send"])
