"""The wording that the summary and the page share."""

import math
from collections.abc import Iterable, Sequence
from statistics import median

from ...module_utils.values.diagnosis import PROBED
from .. import report
from ..change.wording import count, host_ranges
from ..fleet.slow_nodes import describe
from .findings import SlowGroup
from .node import TITLES, Cause, Diagnosed, Kin
from .slow_nodes import BENCHMARK, LOSS, ONE_CPU, Excess

_LEAST_PERCENT = 0.0001
_MOST_LETTERS = 100


def percent(share: float) -> str:
    """Two digits, and never an exponent."""
    value = 100 * share
    if value < _LEAST_PERCENT:
        return f"<{_LEAST_PERCENT}%" if value else "0%"
    return f"{value:.{max(0, 1 - math.floor(math.log10(value)))}f}%"


def duration(microseconds: int) -> str:
    return f"{microseconds} µs" if microseconds < 1000 else f"{microseconds / 1000:,.1f} ms"


def hosts(names: Sequence[str]) -> str:
    text = host_ranges(names)
    if len(text) <= _MOST_LETTERS or len(names) == 1:
        return text
    return f"{', '.join(names[:3])} and {len(names) - 3:,} more" if len(names) > 3 else ", ".join(names)


def names(nodes: Sequence[Diagnosed]) -> str:
    """An earlier diagnosis is never named without its age."""
    current, earlier = [node.name for node in nodes if not node.age], [node for node in nodes if node.age]
    parts = [hosts(current)] if current else []
    parts += [f"{hosts([node.name for node in earlier])} (diagnosed {_ago(earlier)})"] if earlier else []
    return ", ".join(parts)


def _ago(nodes: Sequence[Diagnosed]) -> str:
    oldest = min(nodes, key=lambda node: node.read_at)
    return f"{oldest.age} ago" if all(node.age == oldest.age for node in nodes) else f"up to {oldest.age} ago"


def how(kin: Kin) -> str:
    mode = "probed while idle" if kin.mode == PROBED else "watched"
    return f"{mode} on CPUs {kin.asked_cpus}" if kin.asked_cpus else mode


def title(cause: Cause) -> str:
    return f"{TITLES[cause.kind]}: {cause.name}"


def _span(texts: Iterable[str]) -> str:
    return " to ".join(dict.fromkeys(texts))


def _percents(shares: list[float]) -> str:
    return _span(map(percent, (min(shares), max(shares))))


def why_slow(group: SlowGroup) -> list[str]:
    slow, sentences = group.found, []
    for reason, nodes in slow.reasons.items():
        who, has = ("It", "has") if len(nodes) == 1 else ("They", "have")
        if len(nodes) < len(slow.nodes):
            who = hosts([node.name for node in nodes])
        if reason == BENCHMARK:
            sentences += [f"{who} reached {_lag(group)}."]
        elif reason == LOSS:
            usual = _against([node.loss for node in slow.fast])
            sentences += [f"{who} lost {_percents([node.loss for node in nodes])} of the CPU time{usual}."]
        elif reason != ONE_CPU:
            sentences += [f"{who} {has} a slowdown that peers lack."]
        elif nodes != slow.reasons.get(LOSS):
            usual = _against([node.worst_cpu_loss for node in slow.fast])
            sentences += [f"{who} lost {_percents([node.worst_cpu_loss for node in nodes])} of one CPU's time{usual}."]
    return sentences


def _against(losses: list[float]) -> str:
    return f", and a typical fast peer {percent(median(losses))}" if losses else ""


def _lag(group: SlowGroup) -> str:
    metrics = ", ".join(sorted({describe(lag.peers.metric) for lag in group.lags}))
    days = sorted(day for node in group.reports for day in node.details["measured"])
    when = f", as measured on {_span(days[:1] + days[-1:])}" if days else ""
    return f"{_percents([lag.share for lag in group.lags])} of the fast peers' speed in {metrics}{when}"


def peers(group: SlowGroup) -> str:
    fast = group.found.fast
    if not fast:
        return "No fast peer was diagnosed in the same way, so the causes cannot be compared."
    earlier = [node for node in fast if node.age]
    old = f", {len(earlier):,} of them diagnosed {_ago(earlier)}" if earlier else ""
    return f"The causes are compared with those of {count(len(fast), 'fast peer')}{old}."


def on_slow_nodes(excess: Excess, group: SlowGroup) -> str:
    having, among = len(excess.slow.nodes), len(group.found.nodes)
    where = f"on {having:,} of {among:,}" if among > 1 else ""
    if excess.slow.cause.is_slowdown:
        return where or "present"
    return f"{percent(excess.slow.loss * among / having)} {where}".strip()


def on_fast_peers(excess: Excess, group: SlowGroup) -> str:
    if excess.fast is None:
        return "none" if group.found.fast else "not known"
    having, among = len(excess.fast.nodes), len(group.found.fast)
    amount = "" if excess.fast.cause.is_slowdown else percent(excess.fast.loss * among / having)
    return f"{amount} on {having:,} of {among:,}".strip()


def age_of_reports(group: SlowGroup) -> str:
    return f"the oldest was read {report.age(group.oldest_report)} ago"
