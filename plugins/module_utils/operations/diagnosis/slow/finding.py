"""What is the same on every node that has a slowdown, and how it becomes one node's cause."""

from typing import Iterable, NamedTuple

from ....values.diagnosis import Cause


class Finding(NamedTuple):
    kind: str
    name: str
    remedy: str
    command: str = ""

    def cause(self, count: int, detail: str, cpus: Iterable[int] = (), stolen_us: int = 0) -> Cause:
        return Cause(
            kind=self.kind,
            name=self.name,
            cpus=sorted(cpus),
            count=count,
            stolen_us=stolen_us,
            longest_us=0,
            detail=detail,
            remedy=self.remedy,
            command=self.command,
        )
