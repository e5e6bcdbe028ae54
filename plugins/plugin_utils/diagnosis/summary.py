"""The diagnoses in a screenful of text, for a fleet of any size."""

from collections import Counter

from ..change.wording import count
from ..fleet.summary import first_of, for_a_terminal
from . import phrases
from .findings import Findings, SlowGroup
from .totals import Total

_FAILURES, _CAUSES, _SLOW_GROUPS, _EXCESSES, _CONTRASTS, _SKIPPED = 5, 5, 3, 3, 3, 5


def summarise(found: Findings) -> str:
    modes = Counter(node.kin.mode for node in found.current)
    how = ", ".join(f"{number:,} {mode}" for mode, number in sorted(modes.items()))
    lines = [f"Diagnosed: {count(len(found.current), 'node')} ({how})" if modes else "Diagnosed: no node"]
    if found.failures:
        lines += [f"Not diagnosed: {count(sum(len(names) for _reason, names in found.failures), 'node')}"]
        lines += first_of(_FAILURES, [f"  {phrases.hosts(names)}: {reason}" for reason, names in found.failures])
    if found.earlier:
        lines += [f"From earlier runs, so compared but not in the totals: {phrases.names(found.earlier)}"]
    lines += [*_causes(found), *_slow(found)]
    if found.skipped:
        lines += [f"Skipped: {count(len(found.skipped), 'file')}"]
        lines += first_of(_SKIPPED, [f"  {each.file}: {each.reason}" for each in found.skipped])
    return for_a_terminal(lines)


def _causes(found: Findings) -> list[str]:
    taking = [each for each in found.totals if each.loss and not each.cause.is_slowdown][:_CAUSES]
    slowing = [f"  {_cause(each)}" for each in found.totals if each.cause.is_slowdown]
    lines = ["What took most of the traced CPUs' time:"] if taking else []
    lines += [f"  {phrases.percent(each.loss):>8}  {_cause(each)}" for each in taking]
    lines += ["Slowdowns:", *first_of(_CAUSES, slowing)] if slowing else []
    return lines or ["Causes: none"] * bool(found.current)


def _cause(total: Total) -> str:
    return f"{phrases.title(total.cause)}, on {phrases.hosts(sorted(node.name for node in total.nodes))}"


def _slow(found: Findings) -> list[str]:
    if not found.slow:
        compared = len(found.current) + len(found.earlier) - len(found.without_peers)
        return [f"Slow: none of {compared:,} compared" if compared else "Slow: not known; no two peers were diagnosed"]
    shown = found.slow_groups[:_SLOW_GROUPS]
    rest = len(found.slow) - sum(len(group.found.nodes) for group in shown)
    lines = [f"Slow: {count(len(found.slow), 'node')}", *(line for group in shown for line in _slow_group(group))]
    return [*lines, f"  and {rest:,} more, on the page"] if rest else lines


def _slow_group(group: SlowGroup) -> list[str]:
    lines = [f"  {phrases.names(group.found.nodes)}: {' '.join(phrases.why_slow(group))}"]
    if not group.found.fast:
        lines += [f"    {phrases.peers(group)}"]
    for each in group.found.excesses[:_EXCESSES]:
        here, there = phrases.on_slow_nodes(each, group), phrases.on_fast_peers(each, group)
        lines += [f"    {phrases.title(each.slow.cause)}: {here} (fast peers: {there})"]
    contrasts = (group.contrasts or [])[:_CONTRASTS]
    return lines + [f"    {each.aspect}: {each.value} (fast peers: {each.usual})" for each in contrasts]
