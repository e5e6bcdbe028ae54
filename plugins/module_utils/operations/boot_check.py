"""The check at each boot, before the scheduler starts. Only what is known to be wrong closes the node."""

from typing import List

from ..drivers.diskless import is_diskless
from ..drivers.schedulers import drain
from ..state import store
from ..state.changes import Changes
from . import verify

_REASON = "boot check failed: "


def check(changes: Changes) -> List[str]:
    """Returns the ids that close the node. A later boot that passes opens it again."""
    host = changes.host
    generation = store.running_generation(host)
    is_checked = "scheduler" in generation["sections"] if generation else store.image_boot(host).get("refusal")
    found = verify.verify_running(host) if is_checked else []
    failed = verify.blocking_failures(found)
    if failed:
        drain.close_at_boot(changes, _REASON + ", ".join(failed))
        return failed
    closed = drain.record(host)
    if not closed and is_checked and is_diskless(host):
        # The record went with the last boot's root, and only the scheduler remembers.
        closed = drain.read_state(host, drain.stored_settings(host))
    if closed and closed["reason"].startswith(drain.MARK + _REASON):
        drain.require_answer(drain.resume(changes, drain.stored_settings(host)))
    return failed
