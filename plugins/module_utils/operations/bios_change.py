"""What a node does just before the reboot for a BIOS change."""

from ..drivers.bios import in_band
from ..host import kernel
from ..planning.plan import BiosStep
from ..state import history
from ..state.changes import Changes
from ..state.files import BIOS_ATTEMPT, BiosAttempt
from . import lifecycle


def begin(changes: Changes, step: BiosStep) -> None:
    lifecycle.require_idle(changes.host)
    if step["has_own_reboot"] and step["kernel_to_hold"]:
        # This boot has no way back, so it is no time to try another kernel.
        lifecycle.hold_running_kernel(changes, step["kernel_to_hold"])
    if step["boots_untuned"]:
        # Tables and CPU lists that were made for the old topology must not meet the new one.
        history.save(changes, {**history.load(changes.host), "is_between_policies": True})
        lifecycle.boot_untuned(changes)
    attempt = BiosAttempt(
        boot_id=kernel.boot_id(changes.host),
        attributes=step["attributes"],
        version=step["version"],
        boots_untuned=step["boots_untuned"],
    )
    BIOS_ATTEMPT.save(changes, attempt)
    if step["to_send"] and not step["is_redfish"]:
        in_band.write(changes, step["to_send"])
