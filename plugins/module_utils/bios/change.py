"""What a node does just before the reboot for a BIOS change."""

from ..boot import lifecycle
from ..common import Json
from ..planning.generation import pinned_kernel
from ..runtime import store
from ..runtime.changes import Changes
from . import attempt, in_band


def begin(changes: Changes, step: Json) -> None:
    lifecycle.require_idle(changes.host)
    if step["boots_untuned"]:
        # Tables and CPU lists that were made for the old topology must not meet the new one. The kernel stays.
        pinned = pinned_kernel((store.running_generation(changes.host) or {}).get("sections", {}))
        if pinned:
            lifecycle.hold_running_kernel(changes, pinned)
        lifecycle.boot_untuned(changes)
    attempt.record(changes, step["attributes"], step["version"])
    if step["to_send"] and not step["is_redfish"]:
        in_band.write(changes, step["to_send"])
