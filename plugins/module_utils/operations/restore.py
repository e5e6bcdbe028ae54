"""Undo the change of a rollout or a search to one node, by returning to the very generation that it had.

A plan is no use here: the same policy can give another plan today, as with the newest kernel.
"""

from typing import List, Optional

from ..areas.registry import NAMES
from ..common import Json, TuningError
from ..host import kernel
from ..host.hardware import Physical
from ..host.tree import Host
from ..settings import checks
from ..state import history, store, trial
from ..state.changes import Changes
from ..state.generation import BASE
from . import gate, lifecycle, removal, verify
from .apply import update_areas


def _as_found(host: Host, physical: Physical) -> history.Change:
    """A run that was killed has recorded the node already, and what runs now is half of its change."""
    default = lifecycle.default_id(host)
    return history.load(host)["change"] or history.Change(
        generation=store.load_generation(host, default) or {"id": BASE, "physical": physical, "sections": {}},
        kernel=kernel.running_release(host) if default == store.booted_id(host) else None,
        was_installed=host.exists(store.PROGRAM),
        changes_bios=False,
        rolls_back_to=None,
    )


def begin(changes: Changes, physical: Physical, rolls_back_to: Optional[Json], changes_bios: bool) -> None:
    change = _as_found(changes.host, physical)
    change = {**change, "rolls_back_to": rolls_back_to, "changes_bios": change["changes_bios"] or changes_bios}
    history.save(changes, {**history.load(changes.host), "change": change})


def lend(changes: Changes, physical: Physical, bios: Optional[Json]) -> None:
    """For a search, before each candidate. Only the first call finds the node as it is to be given back."""
    host, recorded = changes.host, history.load(changes.host)
    if not recorded["change"]:
        loan = history.Loan(trial=recorded.get("trial"), files=removal.boot_aids(host), bios=bios)
        history.save(changes, {**recorded, "change": {**_as_found(host, physical), "loan": loan}})


def _change(host: Host) -> history.Change:
    change = history.load(host)["change"]
    if not change:
        raise TuningError("the node has no record of what it ran before")
    return change


def restore(changes: Changes) -> bool:
    """Returns whether the node must reboot to finish."""
    host, earlier = changes.host, _change(changes.host)["generation"]
    lifecycle.fall_back(changes, earlier)
    gate.close_record(changes)
    if store.running_id(host) != earlier["id"]:
        lifecycle.require_idle(host)
        return True
    update_areas(changes, earlier, NAMES)
    return False


def _faults(host: Host, change: history.Change) -> List[str]:
    found = verify.verify(host, change["generation"])
    unmet = [check for check in found if verify.is_blocking(check) and check.status in (checks.FAIL, checks.UNKNOWN)]
    faults = [verify.fault(check) for check in unmet]
    if change["kernel"] not in (None, kernel.running_release(host)):
        faults.append(f"it runs kernel {kernel.running_release(host)}, and ran {change['kernel']}")
    return [*faults, "a BIOS change has no automatic fallback"] if change["changes_bios"] else faults


def conclude(changes: Changes) -> None:
    """Verify what has been restored, and drop what the failed change left. Its trial stays on record."""
    host, change = changes.host, _change(changes.host)
    faults = _faults(host, change)
    if faults:
        raise TuningError("; ".join(faults))
    if "loan" in change:
        # A candidate that did not boot is nothing against the node, and an earlier failure still is. The menu follows.
        trial.save(changes, change["loan"]["trial"])
    if lifecycle.needs_loader(host, change["generation"]["id"]):
        lifecycle.drop_other_generations(changes)
    if not change["was_installed"]:
        removal.uninstall(changes)
    recorded = history.load(host)
    if "loan" in change:
        removal.remove_boot_aids(changes, kept=change["loan"]["files"])
        if recorded.get("is_between_policies"):
            recorded["is_between_policies"] = False
    history.save(changes, {**recorded, "change": None})
