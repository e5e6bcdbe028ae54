"""diagnosis/index.html: one file that needs no network and no script, and whose size is bounded."""

from pathlib import Path
from statistics import median
from typing import NamedTuple

from ...module_utils.common import TuningError, timestamp
from ...module_utils.host.tree import Host
from ...module_utils.state.changes import replace_file
from ...module_utils.values.diagnosis import SLOWDOWNS
from ..change.wording import count
from ..fleet.grouping import grouped
from ..fleet.page import REPORT_ROLE, render_plain_page
from . import phrases, timeline
from .findings import MOST_CONTRASTS, Findings
from .node import TITLES, Diagnosed, Kin
from .totals import Total, loss_by_kind, totals_of

MOST_ROWS, MOST_TIMELINES, MOST_DRAWN_CPUS = 2000, 64, 4096


class Kind(NamedTuple):
    kind: str
    loss: float
    nodes: int
    totals: list[Total]


class Class(NamedTuple):
    kin: Kin
    nodes: list[Diagnosed]
    mean_loss: float
    median_loss: float
    worst: Diagnosed
    losses: dict[str, float]
    totals: list[Total]


class Drawn(NamedTuple):
    node: Diagnosed
    # Or why there is none.
    timeline: timeline.Timeline | str


def write(page: Path, found: Findings) -> None:
    replace_file(Host(), str(page), render(found))


def render(found: Findings) -> bytes:
    ranked = _ranked(found)
    drawn = _drawn(ranked)
    context = {
        "found": found,
        "made_at": timestamp(),
        "kinds": _kinds(found.totals),
        "classes": [_class(kin, nodes) for kin, nodes in grouped(found.current, lambda node: node.kin).items()],
        "ranked": ranked,
        "drawn": drawn,
        "anchors": {each.node: f"node-{place}" for place, each in enumerate(drawn)},
        "most": {"rows": MOST_ROWS, "cpus": timeline.MOST_CPUS, "contrasts": MOST_CONTRASTS},
        "titles": {**TITLES, timeline.UNLISTED: "Causes too small to list"},
        "slowdowns": SLOWDOWNS,
        "strengths": timeline.STRENGTHS,
    }
    helpers = {"phrases": phrases, "count": count, "losses_of": _losses_of}
    return render_plain_page(REPORT_ROLE, "diagnosis", {**context, **helpers})


def _ranked(found: Findings) -> list[Diagnosed]:
    """This run's come first, so that --limit brings any node onto the page. One of each slow group is not left out."""
    examples = {max(group.found.nodes, key=lambda node: (not node.age, node.loss)) for group in found.slow_groups}
    return sorted(
        found.current + found.earlier,
        key=lambda node: (bool(node.age), node not in examples, node not in found.slow, -node.loss),
    )


def _drawn(ranked: list[Diagnosed]) -> list[Drawn]:
    drawn, cpus = [], 0
    for node in ranked[:MOST_TIMELINES]:
        cpus += min(node.cpu_count, timeline.MOST_CPUS)
        if cpus > MOST_DRAWN_CPUS:
            break
        try:
            drawn.append(Drawn(node, timeline.draw(node)))
        except TuningError as error:
            drawn.append(Drawn(node, str(error)))
    return drawn


def _kinds(totals: list[Total]) -> list[Kind]:
    kinds = [
        Kind(kind, sum(each.loss for each in same), len({node for each in same for node in each.nodes}), same)
        for kind, same in grouped(totals, lambda total: total.cause.kind).items()
    ]
    return sorted(kinds, key=lambda each: (-each.loss, -each.nodes))


def _class(kin: Kin, nodes: list[Diagnosed]) -> Class:
    totals = list(totals_of(nodes).values())
    losses = loss_by_kind((each.cause.kind, each.loss) for each in totals)
    worst = max(nodes, key=lambda node: node.loss)
    return Class(kin, nodes, sum(losses.values()), median(node.loss for node in nodes), worst, losses, totals)


def _losses_of(node: Diagnosed) -> dict[str, float]:
    return loss_by_kind((cause.kind, cause.loss) for cause in node.causes)
