"""What a rollout asks of a node. Each step can be repeated, and checks that the rollout still has the node."""

from typing import List, Optional

from ..common import Json, Record, TuningError
from ..drivers.schedulers import drain
from ..host import kernel
from ..host.hardware import Physical
from ..settings import checks
from ..state import history, lease
from ..state.changes import Changes
from ..state.files import Owner, SchedulerSettings
from . import removal, restore, verify


class Given(Record, total=False):
    """The steps' arguments."""

    settings: SchedulerSettings
    reason: str
    physical: Physical
    rolls_back_to: Optional[Json]
    changes_bios: bool
    variables: Json
    is_rollback: bool


class Request(Record):
    owner: Owner
    seconds: int
    # Whether it takes the lease, from the ended rollout that it replaces, and whether it then gives it up.
    claims: bool
    replaces: Optional[str]
    releases: bool
    steps: List[str]
    given: Given


class Results(Record, total=False):
    scheduler: drain.SchedulerState
    needs_reboot: bool
    boot_id: Optional[str]
    faults: List[str]


def _settle(changes: Changes, variables: Json, is_rollback: bool) -> None:
    if is_rollback and variables == history.UNTUNED:
        removal.uninstall(changes)
    history.settle(changes, variables, is_rollback)


def _take_step(changes: Changes, step: str, given: Given) -> Results:
    host = changes.host
    if step == "look":
        return {"scheduler": drain.read_state(host, given["settings"])}
    if step == "drain":
        return {"scheduler": drain.drain(changes, given["settings"], given["reason"])}
    if step == "resume":
        return {"scheduler": drain.resume(changes, given["settings"])}
    if step == "restore":
        return {"needs_reboot": restore.restore(changes), "boot_id": kernel.boot_id(host)}
    if step == "inspect":
        # For a daemon that has only now been let start.
        failed = [check for check in verify.verify_running(host) if check.status == checks.FAIL]
        return {"faults": [verify.fault(check) for check in failed if check.id.startswith("slices.")]}
    if step == "begin":
        restore.begin(changes, given["physical"], given["rolls_back_to"], given["changes_bios"])
    elif step == "forget":
        drain.forget_ended(changes, given["settings"])
    elif step == "conclude":
        restore.conclude(changes)
    elif step == "settle":
        _settle(changes, given["variables"], given["is_rollback"])
    else:
        raise TuningError(f"'{step}' is not a step of a rollout")
    return {}


def take_steps(changes: Changes, request: Request) -> Results:
    """Several in one call, since the calls are the cost."""
    if request["claims"]:
        lease.take(changes, request["owner"], request["seconds"], request["replaces"])
    else:
        lease.renew(changes, request["owner"], request["seconds"])
    results: Results = {}
    for step in request["steps"]:
        results.update(_take_step(changes, step, request["given"]))
    if request["releases"]:
        lease.release(changes)
    return results
