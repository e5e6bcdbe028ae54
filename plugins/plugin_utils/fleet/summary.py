"""The report in a screenful of text, for a fleet of any size."""

from collections import Counter
from collections.abc import Sequence

from ...module_utils.host.unread import NEEDS_ROOT
from ...module_utils.settings.checks import listing
from ..documents import file_name
from .causes import SlowGroup
from .differences import Difference
from .findings import Fleet, nodes_with, shared_blockers, worst_faults
from .grouping import grouped
from .node import OUT_OF_DATE, STATUSES, Node
from .slow_nodes import describe

_CLASSES, _PROBLEMS, _SLOW_GROUPS, _SHARED, _DIFFERENCES, _SKIPPED = 6, 6, 3, 6, 20, 5
_BLOCKERS, _REBOOT_REASONS, _UNREAD, _UNREAD_NAMED = 4, 3, 4, 6
_VALUE_WIDTH, _LINE_WIDTH = 100, 400


def summarise(fleet: Fleet, hosts: Sequence[str] | None = None) -> str:
    """With hosts, only those are named and counted. Their peers are still the whole directory's."""
    nodes, skipped, absent = fleet.nodes, fleet.skipped, []
    if hosts is not None:
        names, files = set(hosts), {file_name(host): host for host in hosts}
        nodes = [node for node in nodes if node.name in names]
        skipped = [each for each in skipped if each.file in files]
        present = {node.name for node in nodes} | {files[each.file] for each in skipped}
        absent = [host for host in files.values() if host not in present]
    chosen = set(nodes)
    lines = [*_classes(nodes), *_blockers(nodes), *_out_of_date(nodes), *_problems(nodes), *_faults(nodes)]
    lines += [*_reboots(nodes), *_slow(fleet, chosen)]
    if unmatched := [node for node in fleet.unmatched if node in chosen]:
        lines += [f"Not compared, since no peer was measured in the same way: {_names(unmatched)}"]
    lines += [*_unread(nodes), *_differences(fleet, chosen)]
    if skipped:
        lines += [f"Skipped: {_count(len(skipped), 'file')}"]
        lines += first_of(_SKIPPED, [f"  {each.file}: {each.reason}" for each in skipped])
    if absent:
        lines += [f"No file for {_count(len(absent), 'host')}: {listing(absent)}"]
    return for_a_terminal(lines)


def for_a_terminal(lines: list[str]) -> str:
    return "\n".join(printable(_cut(line, _LINE_WIDTH)) for line in lines)


def printable(line: str) -> str:
    """A DMI string could otherwise move the cursor, or forge a line."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)


def _cut(text: str, width: int = _VALUE_WIDTH) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def _count(number: int, thing: str, plural: str = "s") -> str:
    return f"{number} {thing}{'' if number == 1 else plural}"


def first_of(most: int, lines: list[str]) -> list[str]:
    return [*lines[:most], f"  and {len(lines) - most} more, on the page"] if len(lines) > most else lines


def _names(nodes: list[Node]) -> str:
    return listing([node.name + f" ({OUT_OF_DATE})" * (node.status == OUT_OF_DATE) for node in nodes])


def _statuses(nodes: list[Node]) -> str:
    counts = Counter(node.status for node in nodes)
    return ", ".join(f"{counts[status]} {status}" for status in STATUSES if counts[status]) or "nothing to report"


def _classes(nodes: list[Node]) -> list[str]:
    classes = grouped(nodes, lambda node: node.hardware)
    return [
        f"{_count(len(nodes), 'node')} in {_count(len(classes), 'hardware class', 'es')}: {_statuses(nodes)}",
        *first_of(_CLASSES, [f"  {_cut(str(hardware))}: {_statuses(peers)}" for hardware, peers in classes.items()]),
    ]


def _blockers(nodes: list[Node]) -> list[str]:
    blocked = [node for node in nodes if node.pending.blockers]
    lines = [f"  {_names(found)}: {text}" for text, found in shared_blockers(blocked)]
    return [f"Blocked: {_count(len(blocked), 'node')}", *first_of(_BLOCKERS, lines)] if blocked else []


def _reboots(nodes: list[Node]) -> list[str]:
    waiting = [node for node in nodes if node.pending.reboot_reasons]
    reasons = nodes_with(waiting, lambda node: node.pending.reboot_reasons)
    lines = [f"  {_names(found)}: {text}" for text, found in reasons.items()]
    heading = f"The plan needs a reboot: {_count(len(waiting), 'node')}"
    return [heading, *first_of(_REBOOT_REASONS, lines)] if waiting else []


def _faults(nodes: list[Node]) -> list[str]:
    subjects: dict[str, list[str]] = {}
    for node, fault in worst_faults(nodes):
        subjects.setdefault(fault.subject, []).append(f"{node.name} ({fault.total:,})")
    lines = [f"  {subject}: {listing(counts)}" for subject, counts in subjects.items()]
    count = sum(bool(node.faults) for node in nodes)
    return [f"Hardware faults since boot: {_count(count, 'node')}", *lines] if lines else []


def _unread(nodes: list[Node]) -> list[str]:
    lines = []
    for (reason, aspects), found in nodes_with(nodes, lambda node: node.unread).items():
        rest = len(aspects) - _UNREAD_NAMED
        what = ", ".join(aspects[:_UNREAD_NAMED]) + f" and {rest} more" * (rest > 0)
        where = "every node" if len(found) == len(nodes) > 1 else _names(found)
        lines += [f"  {where}: {what} ({reason}{'; add --become' * (reason == NEEDS_ROOT)})"]
    return ["Not read, so not compared:", *first_of(_UNREAD, lines)] if lines else []


def _out_of_date(nodes: list[Node]) -> list[str]:
    old = [node for node in nodes if node.status == OUT_OF_DATE]
    by_age = grouped(old, lambda node: node.problems[0].subject)
    lines = [f"  {listing([node.name for node in alike])}: {age}" for age, alike in by_age.items()]
    heading = f"Out of date, since the last run could not read or plan them: {_count(len(old), 'node')}"
    return [heading, *first_of(_PROBLEMS, lines)] if old else []


def _problems(nodes: list[Node]) -> list[str]:
    """The widest problem of each kind comes before the second of any, so that many checks hide no rejection."""
    pairs = [(node, problem) for node in nodes for problem in node.problems if problem.kind != OUT_OF_DATE]
    ranks: Counter[str] = Counter()
    ranked = []
    for (kind, subject), found in grouped(pairs, lambda pair: (pair[1].kind, pair[1].subject)).items():
        ranks[kind] += 1
        ranked.append((ranks[kind], f"  {kind}: {_cut(subject)}: {_names([pair[0] for pair in found])}"))
    lines = [line for rank, line in sorted(ranked, key=lambda each: each[0])]
    return [f"Problems: {_count(len(dict(pairs)), 'node')}", *first_of(_PROBLEMS, lines)] if lines else []


def _slow(fleet: Fleet, chosen: set[Node]) -> list[str]:
    groups = [group._replace(nodes=[node for node in group.nodes if node in chosen]) for group in fleet.slow_groups]
    groups = [group for group in groups if group.nodes]
    if not groups:
        compared = len(chosen & fleet.compared)
        return [
            f"Slow: none of {compared} compared" if compared else "Slow: not known; no two peers were measured alike"
        ]
    lines = [f"Slow: {_count(sum(len(group.nodes) for group in groups), 'node')}"]
    lines += [line for group in groups[:_SLOW_GROUPS] for line in _slow_group(fleet, group)]
    rest = [node for group in groups[_SLOW_GROUPS:] for node in group.nodes]
    return [*lines, f"  also {_names(rest)}"] if rest else lines


def _slow_group(fleet: Fleet, group: SlowGroup) -> list[str]:
    worst = [fleet.lags[node][0] for node in group.nodes]
    low, high = (f"{pick(lag.share for lag in worst):.0%}" for pick in (min, max))
    metrics = listing(sorted({describe(lag.peers.metric) for lag in worst}))
    return [
        f"  {_names(group.nodes)}: {low if low == high else f'{low} to {high}'} of the fast peers' speed in {metrics}",
        *(
            f"    {each.aspect}: {_cut(each.value)} (as {each.healthy} of {_count(each.known, 'healthy peer')})"
            for each in group.shared[:_SHARED]
        ),
    ]


def _differences(fleet: Fleet, chosen: set[Node]) -> list[str]:
    found = [each._replace(nodes=[node for node in each.nodes if node in chosen]) for each in fleet.differences]
    found = [each for each in found if each.nodes]
    alone = [node for node in fleet.nodes if node in chosen and len(fleet.classes[node.hardware]) == 1]
    differing = len({node for each in found for node in each.nodes})
    # Alternating, so that one aspect with many values leaves room for the others.
    aspects = grouped(found, lambda each: each.aspect).values()
    ranked = ((rank, each) for same in aspects for rank, each in enumerate(same))
    shown = sorted(ranked, key=lambda pair: (pair[0], len(pair[1].nodes)))
    lines = [f"Different from their peers: {_count(differing, 'node') if differing else 'none'}"]
    lines += first_of(_DIFFERENCES, [_difference(each) for _rank, each in shown])
    return [*lines, f"Alone in their class, so without peers: {_names(alone)}"] if alone else lines


def _difference(found: Difference) -> str:
    peers = f"no majority in {_cut(found.hardware.platform)}"
    if found.usual is not None:
        peers = f"{found.usual_count} peers: {_cut(found.usual)}"
    return f"  {found.aspect}: {_names(found.nodes)}: {_cut(found.value)} ({peers})"
