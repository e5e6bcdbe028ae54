"""One node's turn in a rollout, as the node sees it. Each step can be repeated, and checks who has the node."""

from typing import Callable, Dict

from ..common import Json
from ..drivers.schedulers import drain
from ..host import kernel
from ..settings import checks
from ..state import history, lease
from ..state.changes import Changes
from . import removal, restore, verify


def _look(changes: Changes, given: Json) -> Json:
    return {"scheduler": drain.read_state(changes.host, given["settings"])}


def _drain(changes: Changes, given: Json) -> Json:
    return {"scheduler": drain.drain(changes, given["settings"], given["reason"])}


def _begin(changes: Changes, given: Json) -> Json:
    restore.begin(changes, given["physical"], given["rolls_back_to"], given["changes_bios"])
    return {}


def _restore(changes: Changes, given: Json) -> Json:
    return {"needs_reboot": restore.restore(changes), "boot_id": kernel.boot_id(changes.host)}


def _conclude(changes: Changes, given: Json) -> Json:
    restore.conclude(changes)
    return {}


def _settle(changes: Changes, given: Json) -> Json:
    if given["is_rollback"] and given["variables"] == history.UNTUNED:
        removal.uninstall(changes)
    history.settle(changes, given["variables"], given["is_rollback"])
    return {}


def _resume(changes: Changes, given: Json) -> Json:
    return {"scheduler": drain.resume(changes, given["settings"])}


def _inspect(changes: Changes, given: Json) -> Json:
    """For a daemon that has only now been let start."""
    found = verify.verify_running(changes.host)
    placed = [check for check in found if check.id.startswith("slices.") and check.status == checks.FAIL]
    return {"faults": [verify.fault(check) for check in placed]}


STEPS: Dict[str, Callable[[Changes, Json], Json]] = {
    "look": _look,
    "drain": _drain,
    "begin": _begin,
    "restore": _restore,
    "conclude": _conclude,
    "settle": _settle,
    "resume": _resume,
    "inspect": _inspect,
}


def take_steps(changes: Changes, request: Json) -> Json:
    """Several in one call, since the calls are the cost."""
    if request["claims"]:
        lease.take(changes, request["owner"], request["seconds"], request["replaces"])
    else:
        lease.renew(changes, request["owner"], request["seconds"])
    results: Json = {}
    for name in request["steps"]:
        results.update(STEPS[name](changes, request["given"]))
    if request["releases"]:
        lease.release(changes)
    return results
