"""A stored file: JSON with a format number. One that is damaged stops only what needs it."""

import json
from typing import Generic, Mapping, Optional, Tuple, Type, TypeVar, cast

from ..common import TuningError
from ..host.tree import Host
from ..values.records import fits
from .changes import Changes

FORMAT = 1
DELETE_IT = "delete it and run tune-worker.yml again"
Content = TypeVar("Content", bound=Mapping[str, object])


class Unreadable(TuningError):
    """A stored file is damaged, or a later release wrote it."""


def encode(content: Mapping[str, object]) -> bytes:
    return json.dumps({**content, "format": FORMAT}, indent=1, sort_keys=True).encode() + b"\n"


def decode(text: Optional[str]) -> Tuple[object, object]:
    """The content and its format number. Both are None if it is damaged."""
    try:
        content = json.loads(text or "")
        return content, content["format"]
    except (ValueError, TypeError, KeyError, RecursionError):
        return None, None


class Document(Generic[Content]):
    def __init__(self, path: str, kind: Type[Content], remedy: str = DELETE_IT) -> None:
        self.path, self._kind, self._remedy = path, kind, remedy

    def load(self, host: Host) -> Optional[Content]:
        """For what cannot go on without it. None if there is no such file."""
        if not host.exists(self.path):
            return None
        content, version = decode(host.read(self.path))
        if isinstance(version, int) and version > FORMAT:
            raise Unreadable(f"{self.path} has format {version}, and this release reads {FORMAT}; use a newer release")
        if version != FORMAT or not fits(content, self._kind):
            raise Unreadable(f"{self.path} is damaged or unreadable; {self._remedy}")
        return cast(Content, content)

    def peek(self, host: Host) -> Optional[Content]:
        """For reading that goes on without it. The facts name each file that is unreadable."""
        try:
            return self.load(host)
        except Unreadable:
            return None

    def fault(self, host: Host) -> Optional[str]:
        try:
            self.load(host)
        except Unreadable as error:
            return str(error)
        return None

    def save(self, changes: Changes, content: Optional[Content]) -> None:
        """None removes the file."""
        if content is None:
            changes.remove_file(self.path)
        else:
            changes.write_file(self.path, encode(content))
