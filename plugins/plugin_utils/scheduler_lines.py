"""The lines for the scheduler's configuration, once for all the nodes that need the same."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ..module_utils.drivers.schedulers.registry import SCHEDULERS
from ..module_utils.planning.plan import SchedulerTerms
from ..module_utils.values import hostlist
from .alike import alike

# No line holds this.
_NODES = "\0"
# What a plan says for a node whose scheduler could not be asked.
_UNNAMED = "NAME"
# What stands before a figure in MiB. In LSF's table of limits, that is only the node's name.
_OFFERED, _KEPT_BACK = ("RealMemory=", "resources_available.mem="), ("MemSpecLimit=", "RESERVED_MEMORY = ")
_MIB = re.compile(f"(?:{'|'.join(f'(?<={re.escape(words)})' for words in _OFFERED + _KEPT_BACK)})([0-9]+)")
_LSF_MIB = re.compile("([0-9]+)$")


class _Line(NamedTuple):
    scheduler: str
    place: str
    text: str
    node: str

    @property
    def pieces(self) -> list[str]:
        """Every second one is an amount of memory."""
        return (_LSF_MIB if self.place.endswith("MEM in MB") else _MIB).split(self.text)

    def mib(self) -> list[int]:
        return list(map(int, self.pieces[1::2]))


def without_name(text: str, node: str) -> str:
    """Wherever a line names the node."""
    return re.sub(rf"(?:(?<=NodeName=)|(?<=set node )|(?<=[:;] )|^){re.escape(node)}(?= )", _NODES, text)


def with_names(text: str, names: str) -> str:
    return text.replace(_NODES, names)


def grouped(terms_by_host: Mapping[str, SchedulerTerms]) -> str:
    lines = [
        _Line(
            terms["name"],
            each["place"],
            without_name(each["line"], terms["node"]),
            _likely_name(host) if terms["node"] == _UNNAMED else terms["node"],
        )
        for host, terms in terms_by_host.items()
        for each in terms["lines"] + terms.get("job_lines", [])
    ]
    blocks: dict[tuple[str, str], list[str]] = {}
    for same in alike(lines, lambda line: (line.scheduler, line.place, *line.pieces[::2]), _Line.mib):
        text, nodes = _safe_for_all(same), [line.node for line in same]
        names = SCHEDULERS[same[0].scheduler].naming(nodes) if _NODES in text else [""]
        blocks.setdefault((same[0].place, hostlist.render(nodes)), []).extend(with_names(text, each) for each in names)
    in_order = sorted(blocks.items(), key=lambda block: block[0][0])
    return "\n".join(line for (place, nodes), lines in in_order for line in (f"# {place}, for {nodes}", *lines))


def _likely_name(host: str) -> str:
    """Without its domain, and without what would be syntax in a configuration or a command."""
    short = host.partition(".")[0]
    return re.sub(r"[^\w.-]", "_", host if short.isdigit() else short)


def _safe_for_all(lines: list[_Line]) -> str:
    """With the least memory that any of the nodes offers, and the most that any keeps back."""
    pieces = lines[0].pieces
    for place in range(1, len(pieces), 2):
        choose = max if pieces[place - 1].endswith(_KEPT_BACK) else min
        pieces[place] = choose((line.pieces[place] for line in lines), key=int)
    return "".join(pieces)
