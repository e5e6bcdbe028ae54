"""What the table of settings gives an area."""

from typing import Dict, Iterator, List, Mapping, Optional

from ..planning.context import Context
from ..settings import checks, plain
from ..settings.claims import Claims
from ..state.live import LiveNode
from .area import Area, Section


class AreaWithSettings(Area[Section]):
    """The planner adds the area's entries of the table to what its plan returns."""

    def files(self, section: Section, live: LiveNode) -> Dict[str, str]:
        return plain.sysctl_file(self.name, plain.wanted_by(self.name, section), live.host)

    def apply(self, section: Section, live: LiveNode, claims: Claims) -> None:
        plain.apply(plain.wanted_by(self.name, section), claims)

    def verify(self, section: Section, live: LiveNode) -> Iterator[checks.Check]:
        return plain.verify(plain.wanted_by(self.name, section), live.host)


class PlainSettings(AreaWithSettings[Mapping[str, object]]):
    """An area that has nothing else. The printed plan lists its settings one by one."""

    follows_hardware = False

    def __init__(self, name: str, heading: str) -> None:
        self.name, self.heading = name, heading

    def plan(self, context: Context) -> Optional[Mapping[str, object]]:
        return None

    def gains(self, section: Mapping[str, object]) -> List[str]:
        return []
