"""The lines for the scheduler's configuration, once for all the nodes that need the same."""

import re
from collections.abc import Mapping

from ..module_utils.drivers.schedulers.registry import SCHEDULERS
from ..module_utils.planning.plan import SchedulerTerms
from ..module_utils.values import hostlist

# No line holds this.
_NODES = "\0"
# What a plan says for a node whose scheduler could not be asked.
_UNNAMED = "NAME"


def without_name(text: str, node: str) -> str:
    """Wherever a line names the node."""
    return re.sub(rf"(?:(?<=NodeName=)|(?<=set node )|(?<=[:;] )|^){re.escape(node)}(?= )", _NODES, text)


def with_names(text: str, names: str) -> str:
    return text.replace(_NODES, names)


def grouped(terms_by_host: Mapping[str, SchedulerTerms]) -> str:
    nodes_by_line: dict[tuple[str, str, str], list[str]] = {}
    for host, terms in terms_by_host.items():
        node = host.partition(".")[0] if terms["node"] == _UNNAMED else terms["node"]
        for each in terms["lines"]:
            line = without_name(each["line"], terms["node"])
            nodes_by_line.setdefault((terms["name"], each["place"], line), []).append(node)
    blocks: dict[tuple[str, str], list[str]] = {}
    for (scheduler, place, line), nodes in nodes_by_line.items():
        names = SCHEDULERS[scheduler].naming(nodes) if _NODES in line else [""]
        blocks.setdefault((place, hostlist.render(nodes)), []).extend(with_names(line, each) for each in names)
    in_order = sorted(blocks.items(), key=lambda block: block[0][0])
    return "\n".join(line for (place, nodes), lines in in_order for line in (f"# {place}, for {nodes}", *lines))
