"""What a rollout or a search asks of a node. Each step can be repeated, and checks that the run still has it."""

from typing import Callable, Dict, List, Optional

from ..common import Json, Record, TuningError
from ..drivers.schedulers import drain
from ..drivers.schedulers.scheduler import JobsLeft, NoAnswer
from ..host import kernel
from ..host.hardware import Physical
from ..settings import checks
from ..state import history, lease, store
from ..state.changes import Changes
from ..state.files import Owner, SchedulerSettings
from . import lifecycle, removal, restore, verify
from .probes.launcher import UNIT_PREFIX


class Given(Record, total=False):
    """The steps' arguments."""

    settings: SchedulerSettings
    reason: str
    physical: Physical
    rolls_back_to: Optional[Json]
    changes_bios: bool
    bios: Optional[Json]
    variables: Json
    is_rollback: bool
    in_seconds: int
    feature: str


class Request(Record):
    # None for steps that leave the node itself as it is, and so need no lease.
    owner: Optional[Owner]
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
    jobs: Dict[str, JobsLeft]
    warning: str


def _settle(changes: Changes, variables: Json, is_rollback: bool) -> None:
    if is_rollback and variables == history.UNTUNED:
        removal.uninstall(changes)
    history.settle(changes, variables, is_rollback)


def _reopen(changes: Changes, given: Given) -> drain.SchedulerState:
    """For a node that was not changed. If it has booted meanwhile, our drain may stand in for that of its check."""
    is_tuned = store.running_generation(changes.host) is not None
    if is_tuned and verify.blocking_failures(verify.verify_running(changes.host, reads_menu=False)):
        return drain.drain(changes, given["settings"], "it fails a blocking check")
    return drain.resume(changes, given["settings"])


def _end_probes(changes: Changes, given: Given) -> Results:
    """The benchmark of a search that was killed would spoil the next run, or slow the next job."""
    if "loan" in history.overview(changes.host):
        changes.host.run(["systemctl", "kill", "--signal=KILL", f"{UNIT_PREFIX}*.scope"])
    return {}


def _inspect(changes: Changes, given: Given) -> Results:
    """For a daemon that has only now been let start."""
    failed = [check for check in verify.verify_running(changes.host) if check.status == checks.FAIL]
    return {"faults": [verify.fault(check) for check in failed if check.id.startswith("slices.")]}


def _set_feature(changes: Changes, given: Given) -> Results:
    """A node is no worse for lacking it."""
    try:
        drain.scheduler_for(changes.host, given["settings"]).set_feature(given["feature"], not given["is_rollback"])
    except NoAnswer as error:
        return {"warning": f"Its feature {given['feature']} could not be changed: {error}."}
    return {}


def _list_jobs(changes: Changes, given: Given) -> Results:
    """Without them, nodes are only taken in another order."""
    try:
        return {"jobs": drain.scheduler_for(changes.host, given["settings"]).read_jobs()}
    except NoAnswer:
        return {}


_WITH_THE_SCHEDULER: Dict[str, Callable[[Changes, Given], drain.SchedulerState]] = {
    "look": lambda changes, given: drain.read_state(changes.host, given["settings"]),
    "drain": lambda changes, given: drain.drain(changes, given["settings"], given["reason"]),
    "reserve": lambda changes, given: drain.reserve(changes, given["settings"], given["in_seconds"], given["reason"]),
    "resume": lambda changes, given: drain.resume(changes, given["settings"]),
    "reopen": _reopen,
}
_ON_THEIR_OWN = {"jobs": _list_jobs, "feature": _set_feature, "inspect": _inspect, "end_probes": _end_probes}


def _take_step(changes: Changes, step: str, given: Given) -> Results:
    host = changes.host
    if step in _WITH_THE_SCHEDULER:
        return {"scheduler": _WITH_THE_SCHEDULER[step](changes, given)}
    if step in _ON_THEIR_OWN:
        return _ON_THEIR_OWN[step](changes, given)
    if step == "restore":
        return {"needs_reboot": restore.restore(changes), "boot_id": kernel.boot_id(host)}
    if step == "begin":
        restore.begin(changes, given["physical"], given["rolls_back_to"], given["changes_bios"])
    elif step == "lend":
        restore.lend(changes, given["physical"], given["bios"])
    elif step == "leave_trial":
        lifecycle.leave_trial(changes)
    elif step == "forget":
        drain.forget_ended(changes, given["settings"])
    elif step == "conclude":
        restore.conclude(changes)
        return {"boot_id": kernel.boot_id(host)}
    elif step == "settle":
        _settle(changes, given["variables"], given["is_rollback"])
    else:
        raise TuningError(f"'{step}' is not a step of a rollout")
    return {}


def take_steps(changes: Changes, request: Request) -> Results:
    """Several in one call, since the calls are the cost."""
    owner = request["owner"]
    if owner and request["claims"]:
        lease.take(changes, owner, request["seconds"], request["replaces"])
    elif owner:
        lease.renew(changes, owner, request["seconds"])
    results: Results = {}
    for step in request["steps"]:
        results.update(_take_step(changes, step, request["given"]))
    if request["releases"]:
        lease.release(changes)
    return results
