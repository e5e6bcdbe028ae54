"""The one record of a node's policies: the current one, the previous one, and the change and trial under way.

Since they share a file, each step from one to the next is a single atomic write.
"""

from typing import Dict, List, Optional

from ..common import STATE, Json, Record
from ..host.tree import Host
from ..values import cpulist, digests
from . import store
from .changes import Changes
from .documents import Document
from .generation import Generation, housekeeping_cpus

UNTUNED: Json = {"profile": "none"}


class _TrialDetails(Record, total=False):
    # The boot in which it was armed, and the one that followed.
    boot_id: Optional[str]
    next_boot_id: Optional[str]
    # The site's value of kernel.panic, which a trial overrides.
    panic: Optional[str]
    # What guards the trial against a hang, on its kernel's command line.
    arguments: List[str]
    # How many trials of this generation in a row, before this one, ended in another generation.
    no_shows: int
    # Of a rejected trial.
    reason: str
    by_gate: bool
    is_no_show: bool
    was_ignored: bool


class Trial(_TrialDetails):
    generation: str
    stage: str


class Running(Record):
    # None after 'node-tuning disable'.
    id: Optional[str]
    sections: Dict[str, Json]


class Gate(Record):
    """A measurement from before a change, and what ran while it was taken."""

    before: Json
    previous: Running


class Loan(Record):
    """A search has the node. This is what it puts back, beyond the generation."""

    trial: Optional[Trial]
    # Of the files that trial boots need, those that the node had already.
    files: List[str]
    # Today's node_tuning_bios, if the search varies it.
    bios: Optional[Json]


class _OfASearch(Record, total=False):
    loan: Loan


class Change(_OfASearch):
    """What the node had when a rollout or a search began to change it."""

    generation: Generation
    kernel: Optional[str]
    was_installed: bool
    changes_bios: bool
    rolls_back_to: Optional[Json]


class _UnderWay(Record, total=False):
    trial: Optional[Trial]
    gate: Optional[Gate]
    # A run has lifted the tuning on its way to another policy, as for a BIOS change.
    is_between_policies: bool


class _Cores(Record, total=False):
    """The housekeeping CPUs that each policy had. Unknown for one that an earlier release recorded."""

    current_cpus: Optional[str]
    previous_cpus: Optional[str]


class History(_UnderWay, _Cores):
    # Variables, without the prefix. The digest is of what the current ones did to the node.
    current: Json
    digest: str
    previous: Json
    is_rolled_back: bool
    change: Optional[Change]


class _OverviewDetails(Record, total=False):
    way_back_cpus: str
    loan: Loan


class Overview(_OverviewDetails):
    current: Json
    digest: str
    # The variables that a rollback goes to.
    way_back: Json
    is_changing: bool


_HISTORY = Document(f"{STATE}/history.json", History)
# Release 0.1.0 kept these two parts in files of their own.
_TRIAL, _GATE = Document(f"{STATE}/trial.json", Trial), Document(f"{STATE}/gate.json", Gate)
FILES = (_HISTORY, _TRIAL, _GATE)


def digest(generation: Optional[Generation]) -> str:
    """Of what it does to the node."""
    sections = generation["sections"] if generation else {}
    return digests.of({name: part for name, part in sections.items() if name != "scheduler"})[:16]


def _joined(stored: Optional[History] = None, trial: Optional[Trial] = None, gate: Optional[Gate] = None) -> History:
    history = stored or History(
        current=UNTUNED, digest=digest(None), previous=UNTUNED, is_rolled_back=False, change=None
    )
    return {**history, "trial": trial or history.get("trial"), "gate": gate or history.get("gate")}


def load(host: Host) -> History:
    return _joined(_HISTORY.load(host), _TRIAL.load(host), _GATE.load(host))


def peek(host: Host) -> History:
    """Without what an unreadable file held."""
    return _joined(_HISTORY.peek(host), _TRIAL.peek(host), _GATE.peek(host))


def save(changes: Changes, history: History) -> None:
    stored = load(changes.host)
    if history == stored:
        return
    separate = [part.path for part in (_TRIAL, _GATE) if changes.host.exists(part.path)]
    if separate:
        # They go before anything changes, so a kill cannot leave one that is out of date.
        _HISTORY.save(changes, stored)
        for path in separate:
            changes.remove_file(path)
    _HISTORY.save(changes, history)


def overview(host: Host) -> Overview:
    """A rollback never takes two steps, however often it is run.

    A node that differs from its record has had a change that did not finish, and goes back to the current policy.
    One whose tuning is merely lifted, by 'node-tuning disable' or at the boot menu, has not changed its policy.
    """
    history, running_id = peek(host), store.running_id(host)
    running = store.file_in_force(host, running_id).peek(host) if running_id else None
    is_merely_lifted = running is None and not history.get("is_between_policies")
    change, is_as_recorded = history["change"], is_merely_lifted or history["digest"] == digest(running)
    takes_a_step = is_as_recorded and not (change or history["is_rolled_back"])
    target = history["previous"] if takes_a_step else history["current"]
    found: Overview = {
        "current": history["current"],
        "digest": history["digest"],
        "way_back": (change["rolls_back_to"] if change else None) or target,
        "is_changing": change is not None,
    }
    cpus = history.get("current_cpus") if found["way_back"] == history["current"] else history.get("previous_cpus")
    if cpus is not None:
        found["way_back_cpus"] = cpus
    if change and "loan" in change:
        found["loan"] = change["loan"]
    return found


def settle(changes: Changes, variables: Json, is_rollback: bool = False) -> None:
    """Record the policy of what runs now. A new wording, or a new release's plan for the same one, is no step."""
    history, generation = load(changes.host), store.running_generation(changes.host)
    running = digest(generation)
    is_step = variables != history["current"] and running != history["digest"]
    save(
        changes,
        {
            **history,
            "current": variables,
            "digest": running,
            "previous": history["current"] if is_step else history["previous"],
            "current_cpus": cpulist.render(housekeeping_cpus(generation["sections"] if generation else {})),
            "previous_cpus": history.get("current_cpus") if is_step else history.get("previous_cpus"),
            "is_rolled_back": is_rollback or (history["is_rolled_back"] and not is_step),
            "change": None,
            "is_between_policies": False,
        },
    )
