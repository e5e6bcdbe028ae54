"""What a node does just before the reboot for a BIOS change."""

from ..boot import lifecycle
from ..common import Json
from ..runtime.changes import Changes
from . import attempt, in_band


def begin(changes: Changes, step: Json) -> None:
    lifecycle.require_idle(changes.host)
    if step["has_own_reboot"] and step["kernel_to_hold"]:
        # This boot has no way back, so it is no time to try another kernel.
        lifecycle.hold_running_kernel(changes, step["kernel_to_hold"])
    if step["boots_untuned"]:
        # Tables and CPU lists that were made for the old topology must not meet the new one.
        lifecycle.boot_untuned(changes)
    attempt.record(changes, {key: step[key] for key in ("attributes", "version", "boots_untuned")})
    if step["to_send"] and not step["is_redfish"]:
        in_band.write(changes, step["to_send"])
