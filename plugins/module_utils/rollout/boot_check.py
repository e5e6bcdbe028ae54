"""The check at each boot, before the scheduler starts. Only what is known to be wrong closes the node."""

from typing import List

from ..runtime import checks, store, verify
from ..runtime.changes import Changes
from ..schedulers import drain

_REASON = "boot check failed: "


def check(changes: Changes) -> List[str]:
    """Returns the ids that close the node. A later boot that passes opens it again."""
    host = changes.host
    generation = store.running_generation(host)
    found = verify.verify(host, generation) if generation and "scheduler" in generation["sections"] else []
    failed = [each.id for each in found if each.status == checks.FAIL and verify.is_blocking(each)]
    closed = drain.record(host)
    if failed:
        drain.close_at_boot(changes, _REASON + ", ".join(failed))
    elif closed and closed["reason"].startswith(drain.MARK + _REASON):
        drain.require_answer(drain.resume(changes, closed["settings"]))
    return failed
