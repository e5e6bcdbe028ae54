"""Which search a run makes, and on which nodes: a new one, or the one that was killed."""

from collections.abc import Iterable
from typing import NamedTuple

from ...module_utils.common import PREFIX, TuningError
from ...module_utils.settings.checks import listing
from ...module_utils.values import digests
from ..sentences import said_once
from . import journal, space
from .budget import Budget
from .first_read import Reading
from .journal import Contents, Subject
from .strategy import most_nodes

_MOST_REASONS = 10


class Arrangement(NamedTuple):
    # None if this run only gives back the nodes of another search.
    contents: Contents | None
    is_new: bool
    # Those that may take part.
    hosts: list[str]
    # For each of the others, why not.
    left_alone: dict[str, str]


def _likeness(subject: Subject) -> dict[str, str]:
    choices = [[each["name"], each["values"]] for each in subject["space"].get("choices", [])]
    return {
        "hardware": subject["hardware"],
        "variables": subject["variables"],
        "energy meter": subject["meter"] or "none",
        "present settings": digests.of(choices),
    }


def _differences(subject: Subject, other: Subject) -> list[str]:
    one, two = _likeness(subject), _likeness(other)
    # A node that has a candidate has no space of its own, and its BIOS may make it look like other hardware.
    return [name for name in (one if subject["space"] else ["variables"]) if one[name] != two[name]]


def _require_alike(subjects: dict[str, Subject]) -> None:
    kinds: dict[str, list[str]] = {}
    for host, subject in subjects.items():
        kinds.setdefault(digests.of(_likeness(subject)), []).append(host)
    if len(kinds) > 1:
        first, *others = (subjects[hosts[0]] for hosts in kinds.values())
        names = " and ".join(dict.fromkeys(name for other in others for name in _differences(other, first)))
        lines = [f"  {listing(hosts)}: {subjects[hosts[0]]['hardware']}" for hosts in kinds.values()]
        advice = f"A search needs like nodes, and these differ in their {names}. Choose one kind with --limit:"
        raise TuningError("\n".join([advice, *lines[:_MOST_REASONS]]))


def by_reason(reasons: Iterable[tuple[str, str]]) -> list[str]:
    said = said_once(reasons, lambda host: [host])
    more = [f"  and {len(said) - _MOST_REASONS} more reasons"] * (len(said) > _MOST_REASONS)
    return [f"  {listing(hosts)}: {reason}" for reason, hosts in said[:_MOST_REASONS]] + more


def hosts_of(subject: Subject, readings: dict[str, Reading]) -> list[str]:
    return [host for host, each in readings.items() if each.subject and not _differences(each.subject, subject)]


def _goes_on(earlier: Contents, readings: dict[str, Reading]) -> bool:
    held = {host: each for host, each in readings.items() if each.is_held}
    is_unfinished = bool(held) or (not earlier["is_finished"] and journal.has_measured(earlier))
    return is_unfinished and bool(hosts_of(earlier["subject"], held or readings))


def arrange(readings: dict[str, Reading], earlier: Contents | None) -> Arrangement:
    left_alone = {host: each.obstacle for host, each in readings.items() if each.obstacle}
    subjects = {host: each.subject for host, each in readings.items() if each.subject and not each.obstacle}
    if earlier and _goes_on(earlier, readings):
        for host, subject in subjects.items():
            if names := _differences(subject, earlier["subject"]):
                left_alone[host] = f"It differs from the unfinished search's nodes in its {' and '.join(names)}."
        return Arrangement(earlier, False, [host for host in subjects if host not in left_alone], left_alone)
    if any(each.is_held for each in readings.values()):
        return Arrangement(None, False, [], left_alone)
    if not subjects:
        raise TuningError("\n".join(["No node can take part in a search:", *by_reason(left_alone.items())]))
    _require_alike(subjects)
    return Arrangement(journal.afresh(next(iter(subjects.values()))), True, list(subjects), left_alone)


def in_words(arranged: Arrangement, budget: Budget, most_out: int) -> str:
    contents = arranged.contents
    if not contents:
        return "An unfinished search has some of these nodes, and had other variables. This run only gives them back."
    searched, meter = space.from_json(contents["subject"]["space"]), contents["subject"]["meter"]
    hours = f", and at most {budget.hours:g} hours" if budget.hours else ""
    lines = [] if arranged.is_new else [f"An unfinished search goes on after {len(journal.runs_of(contents))} runs."]
    lines.append(f"The search has at most {budget.most_runs} runs of the benchmark{hours}. It tries:")
    for each in searched.choices:
        today, *others = each.words
        lines.append(f"  {each.name}: {today} (today), {', '.join(others)}" + "; needs a reboot" * each.needs_boot)
    wanted = min(most_nodes(budget.most_runs), len(arranged.hosts))
    lines += [
        *searched.left_out,
        f"Energy is read from {meter}." if meter else "The nodes have no energy meter, so energy is not measured.",
        f"It drains {min(wanted, most_out)} of these nodes: {listing(arranged.hosts)}.",
        *[f"{PREFIX}max_out allows no more at once."] * (most_out < wanted),
        *["It leaves alone:"] * bool(arranged.left_alone),
    ]
    return "\n".join([*lines, *by_reason(arranged.left_alone.items())])
