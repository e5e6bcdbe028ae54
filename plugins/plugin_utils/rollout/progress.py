"""A rollout in words: its waves, each node's news, and how it ended."""

from collections import Counter

from ...module_utils.settings.checks import listing
from .. import report
from . import ledger
from .ledger import Nodes
from .limits import Limits

_ORDER = (*ledger.FAULTS, ledger.DEFERRED, ledger.QUEUED, ledger.DONE, ledger.COMPLIES, ledger.DOWN)
_MOST_DETAILS, _MOST_WAVES = 10, 12


def line(nodes: Nodes, host: str) -> str:
    counts, node = Counter(node["state"] for node in nodes.values()), nodes[host]
    failed, out = sum(counts[state] for state in ledger.SPENDS_BUDGET), sum(node["is_out"] for node in nodes.values())
    tally = f"{counts[ledger.DONE]} done, {failed} failed, {out} out of service, {counts[ledger.QUEUED]} to go"
    return f"[{tally}] {host}{' (canary)' if node.get('is_canary') else ''}: {node['state']}" + (
        f": {node['detail']}" if node["detail"] else ""
    )


def _by_state(nodes: Nodes, names: dict[str, str]) -> list[str]:
    lines = []
    for state in _ORDER:
        by_detail: dict[str, list[str]] = {}
        for host, node in nodes.items():
            if node["state"] == state:
                by_detail.setdefault(node["detail"], []).append(host)
        if by_detail:
            lines.append(f"{names.get(state, state)}: {sum(map(len, by_detail.values()))}")
        for detail, hosts in list(by_detail.items())[:_MOST_DETAILS]:
            lines.append(f"  {listing(hosts)}" + (f": {detail}" if detail else ""))
        if len(by_detail) > _MOST_DETAILS:
            lines.append(f"  and {len(by_detail) - _MOST_DETAILS} more reasons")
    old = [f"{host} ({report.age(node['read_at'])} old)" for host, node in nodes.items() if node.get("read_at")]
    return [*lines, f"not read, so their reports are out of date: {listing(old)}"] if old else lines


def before_the_waves(nodes: Nodes, waves: list[list[str]], forks: int) -> str:
    limits, lines = Limits(nodes), _by_state(nodes, {ledger.QUEUED: "needs work"})
    lines.append(f"The rollout drains at most {limits.most_out} at once, and stops if more than {limits.budget} fail.")
    lines += [f"wave {number}: {listing(wave)}" for number, wave in enumerate(waves[:_MOST_WAVES], 1)]
    if len(waves) > _MOST_WAVES:
        lines.append(f"and {len(waves) - _MOST_WAVES} more waves")
    if max(map(len, waves), default=0) == forks < limits.most_out:
        lines.append(f"A wave has at most one node for each fork. The cap would allow --forks {limits.most_out}.")
    stop = limits.reason_to_stop()
    return "\n".join([*lines, f"No node will be drained. {stop}"] if stop else lines)


def is_complete(nodes: Nodes) -> bool:
    return all(node["state"] in (ledger.DONE, ledger.COMPLIES) for node in nodes.values())


def none_was_read(nodes: Nodes) -> bool:
    """That is more likely a wrong key or a dead gateway than a fleet that is down."""
    return all(node["state"] == ledger.DOWN and not node["hardware"] for node in nodes.values())


def at_the_end(nodes: Nodes) -> str:
    stop, out = Limits(nodes).reason_to_stop(), [host for host, node in nodes.items() if node["is_out"]]
    if stop:
        verdict = f"Stopped: {stop}"
    elif none_was_read(nodes):
        verdict = "No node could be reached."
    else:
        verdict = "Complete." if is_complete(nodes) else "Not complete. A later run picks up the nodes that are left."
    return "\n".join([*_by_state(nodes, {}), f"still out of service: {listing(out)}", verdict])


def one_line(error: object) -> str:
    return " ".join(str(error).split())
