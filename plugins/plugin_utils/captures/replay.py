"""The hosts that read a private copy of a capture."""

import fnmatch
import os
from collections.abc import Callable, Sequence
from typing import cast

from ...module_utils.common import TuningError
from ...module_utils.host.recording import FORMAT, MANIFEST, Manifest, command_key
from ...module_utils.host.tree import Answer, Host, Output
from ...module_utils.state.documents import decode
from ...module_utils.values.records import fits
from .private_copy import within

_LARGEST_SIZE = 4 << 30


class CapturedTree(Host):
    """Files alone, as a sosreport has them. What is missing there may well be on the node."""

    def path(self, path: str) -> str:
        """A captured file can name another, as a TuneD profile does."""
        return super().path(within(path))


class RecordedNode(CapturedTree):
    """What capture.yml brought back. It answers as the node did, and so is planned for as the node would be."""

    def __init__(self, root: str) -> None:
        super().__init__(root)
        self._manifest = _manifest(CapturedTree(root))
        self._withheld = set(self._manifest["left_out"]) - set(self._manifest["unreadable"])
        # What was asked for, and not recorded.
        self.gaps: set[str] = set()
        for path, size in self._manifest["left_out"].items():
            if size > 0 and os.path.isfile(self.path(path)):
                _give_size(self.path(path), min(size, _LARGEST_SIZE))

    @property
    def is_capture(self) -> bool:
        return False

    @property
    def is_booted(self) -> bool:
        return self._manifest["is_booted"]

    def has_setting(self, pattern: str) -> bool:
        """Whether every file that it names on the node is in the capture."""
        return any(
            pattern == each or (pattern.count("/") == each.count("/") and fnmatch.fnmatchcase(pattern, each))
            for each in self._manifest["settings"]
        )

    def read_bytes(self, path: str) -> bytes | None:
        real = os.path.realpath(self.path(path)).removeprefix(self.root)
        if real in self._withheld:
            self.gaps.add(path)
        return None if real in self._manifest["left_out"] else super().read_bytes(path)

    def ask(self, question: str, answer: Callable[[], Answer]) -> Answer:
        if question not in self._manifest["answers"]:
            raise TuningError(f"it does not tell {question}; capture the node again")
        return cast(Answer, self._manifest["answers"][question])

    def which(self, program: str) -> str | None:
        return self._manifest["programs"].get(program)

    def run(self, argv: Sequence[str], stdin: bytes = b"", is_patient: bool = False) -> Output:
        said = self._manifest["commands"].get(command_key(argv))
        if said is None:
            self.gaps.add(f"the answer of '{command_key(argv)}'")
            return Output(127, "", "the capture does not have its answer")
        return Output(said["status"], said["text"], said["error"])

    def run_with_profile(self, argv: Sequence[str]) -> Output:
        return self.run(argv)


def _give_size(path: str, size: int) -> None:
    """A hole, which takes no room."""
    mode = os.stat(path).st_mode
    os.chmod(path, 0o600)
    os.truncate(path, size)
    os.chmod(path, mode)


def _manifest(tree: Host) -> Manifest:
    content, version = decode(tree.read(MANIFEST))
    if isinstance(version, int) and version > FORMAT:
        raise TuningError(f"it has format {version}, and this release reads {FORMAT}; use a newer release")
    if version != FORMAT or not fits(content, Manifest):
        raise TuningError(f"its {MANIFEST} is damaged; capture the node again")
    return cast(Manifest, content)
