"""A rollout in words: what it is going to do, each node's news, and how it ended."""

import math
import re
import time

from ...module_utils.settings.checks import listing
from ...module_utils.values import hostlist
from .. import report, scheduler_lines
from . import history, ledger
from .classes import Stop
from .decisions import Decision, Scene
from .forecast import Forecast, forecast
from .ledger import Nodes
from .times import duration, moment

IN_ORDER = (*ledger.FAULTS, *ledger.WAITING, ledger.DEFERRED, ledger.QUEUED, ledger.DONE, ledger.COMPLIES, ledger.DOWN)
# How a line of news begins.
STAMPED = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:[0-9]{2} ")
_MOST_DETAILS = 10


def stamped(text: str) -> str:
    return f"{time.strftime('%Y-%m-%d %H:%M:%S')} {one_line(text)}"


def line(nodes: Nodes, host: str) -> str:
    counts, node = dict(zip(history.BANDS, history.counts(nodes), strict=True)), nodes[host]
    out = sum(each["is_out"] for each in nodes.values())
    tally = f"{counts['done']} done, {counts['failed']} failed, {out} out of service, {counts['to go']} to go"
    news = f"{node['state']}: {node['detail']}" if node["detail"] else node["state"]
    if "before_search" in node:
        return stamped(f"{host}: {news}")
    return stamped(f"[{tally}] {host}{' (canary)' if node.get('is_canary') else ''}: {news}")


def _by_state(nodes: Nodes, names: dict[str, str]) -> list[str]:
    lines = []
    for state in IN_ORDER:
        by_detail: dict[str, list[str]] = {}
        for host, node in nodes.items():
            if node["state"] == state:
                detail = scheduler_lines.without_name(node["detail"], node.get("scheduler_node") or host)
                by_detail.setdefault(detail, []).append(host)
        if by_detail:
            lines.append(f"{names.get(state, state)}: {sum(map(len, by_detail.values()))}")
        for detail, hosts in list(by_detail.items())[:_MOST_DETAILS]:
            in_scheduler = hostlist.render(nodes[host].get("scheduler_node") or host for host in hosts)
            lines.append(f"  {listing(hosts)}" + scheduler_lines.with_names(f": {detail}" * bool(detail), in_scheduler))
        if len(by_detail) > _MOST_DETAILS:
            lines.append(f"  and {len(by_detail) - _MOST_DETAILS} more reasons")
    old = [f"{host} ({report.age(at)} old)" for host, node in nodes.items() if (at := node.get("read_at"))]
    return [*lines, f"not read, so their reports are out of date: {listing(old)}"] if old else lines


def _forecast(scene: Scene, ahead: Forecast) -> list[str]:
    if ahead.seconds == math.inf:
        lines = ["Forecast: the windows that are left do not suffice for all the nodes."]
    else:
        lines = [f"Forecast: about {duration(ahead.seconds)}, until {moment(scene.now + ahead.seconds)}."]
    bound = "At most" if any(node.get("may_reserve") for node in scene.own.values()) else "About"
    lines.append(f"  {bound} {ahead.core_hours:,.0f} core-hours will go unused.")
    lines.append(f"  That is if jobs run to their time limits, and changing a node takes {duration(ahead.work_s)}.")
    if ahead.untold:
        lines.append(f"  It may take much longer, since the jobs on {ahead.untold} of the nodes have no known end.")
    return lines


def before_the_passes(scene: Scene, first: Decision, budget: int, scheduler_text: str) -> str:
    lines = _by_state(scene.own, {ledger.QUEUED: "needs work"})
    lines.append(f"The rollout closes at most {scene.caps.most_out} at once, and stops if more than {budget} fail.")
    safe = sum(bool(node.get("is_safe_under_jobs")) for node in scene.own.values())
    lines += [f"For {safe} of them the change is harmless to jobs, so only canaries are drained."] * bool(safe)
    lines += [f"first canaries: {listing(sorted(first.canaries))}"] * bool(first.canaries)
    ahead = forecast(scene)
    if first.stop:
        lines.append(f"No node will be drained. {first.stop.reason}")
    elif ahead:
        lines += _forecast(scene, ahead)
    if scheduler_text:
        lines += ["Merge these into the scheduler's configuration:", scheduler_text]
    return "\n".join(lines)


def is_complete(nodes: Nodes) -> bool:
    return all(node["state"] in (ledger.DONE, ledger.COMPLIES) for node in nodes.values())


def none_was_read(nodes: Nodes) -> bool:
    """That is more likely a wrong key or a dead gateway than a fleet that is down."""
    return all(node["state"] == ledger.DOWN and "cores" not in node for node in nodes.values())


def at_the_end(scene: Scene, stop: Stop | None) -> str:
    nodes, out = dict(sorted(scene.own.items())), [host for host, node in scene.nodes.items() if node["is_out"]]
    if stop:
        verdict = f"Stopped: {stop.reason}"
    elif none_was_read(nodes):
        verdict = "No node could be reached."
    elif is_complete(nodes):
        verdict = "Complete."
    elif scene.is_paused:
        verdict = "Not complete. It is paused until someone runs rollout_resume.yml."
    else:
        verdict = "Not complete. A later run picks up the nodes that are left."
    return "\n".join([*_by_state(nodes, {}), f"still out of service: {listing(sorted(out))}", verdict])


def one_line(error: object) -> str:
    return " ".join(str(error).split())
