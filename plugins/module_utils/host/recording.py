"""A host that remembers what is read through it, and packs that as a capture."""

import io
import json
import os
import posixpath
import stat
import tarfile
import time
from typing import Callable, Dict, List, NamedTuple, Optional, Sequence, cast

from ..common import Json, Record, timestamp
from . import redaction
from .tree import Answer, Host, Output

FORMAT = 1
MANIFEST = "node-tuning-capture.json"
_MOST_LINKS = 40


class Said(Record):
    status: int
    text: str
    error: str


class Manifest(Record):
    """What a tree of files cannot hold."""

    format: int
    taken_at: str
    is_booted: bool
    # The size of each file that is there without its content, and those of them that the node would not read either.
    left_out: Dict[str, int]
    unreadable: List[str]
    programs: Dict[str, Optional[str]]
    commands: Dict[str, Said]
    answers: Json
    # The patterns under /proc/sys and /sys for which every match was read.
    settings: List[str]


class _Entry(NamedTuple):
    mode: int
    size: int
    link: str


def command_key(argv: Sequence[str]) -> str:
    """Without the script of a shell, which is a site's own command."""
    return " ".join(argv[:-1] if list(argv[-3:-1]) == ["sh", "-c"] else argv)


class Recorder(Host):
    """The first answer to each question stands, and is given without its secrets, as the capture will give it."""

    def __init__(self, node: Host) -> None:
        self.root, self._node, self._is_booted = node.root, node, node.is_booted
        self._entries: Dict[str, Optional[_Entry]] = {}
        self._contents: Dict[str, Optional[bytes]] = {}
        self._listings: Dict[str, List[str]] = {}
        self._programs: Dict[str, Optional[str]] = {}
        self._commands: Dict[str, Said] = {}
        self._answers: Json = {}

    @property
    def is_capture(self) -> bool:
        return False

    @property
    def is_booted(self) -> bool:
        return self._is_booted

    def _entry(self, path: str) -> Optional[_Entry]:
        if path not in self._entries:
            try:
                status = os.lstat(self._node.path(path))
                link = os.readlink(self._node.path(path)) if stat.S_ISLNK(status.st_mode) else ""
                self._entries[path] = _Entry(status.st_mode, status.st_size, link)
            except OSError:
                self._entries[path] = None
        return self._entries[path]

    def _follow(self, path: str) -> str:
        """Note each directory and link on the way to a file, and give its real path."""
        real, waiting, links = "/", path.split("/")[::-1], 0
        while waiting and links < _MOST_LINKS:
            step = posixpath.normpath(posixpath.join(real, waiting.pop()))
            entry = self._entry(step)
            if entry and entry.link:
                real, links = "/" if entry.link.startswith("/") else real, links + 1
                waiting += entry.link.split("/")[::-1]
            else:
                real = step
        return real

    def path(self, path: str) -> str:
        # The caller may open it by itself.
        if redaction.is_harmless(self._follow(path)):
            self.read_bytes(path)
        return self._node.path(path)

    def read_bytes(self, path: str) -> Optional[bytes]:
        real = self._follow(path)
        if real not in self._contents:
            data = self._node.read_bytes(path)
            kept = None if data is None else redaction.of_file(real, data)
            if data is not None and kept is None:
                # The controller then sees that the facts depend on what the capture lacks.
                return data
            self._contents[real] = kept
        return self._contents[real]

    def names(self, directory: str) -> List[str]:
        real = self._follow(directory)
        if real not in self._listings:
            names = self._node.names(directory)
            self._listings[real] = [name for name in names if self._entry(posixpath.join(real, name))]
        return list(self._listings[real])

    def ask(self, question: str, answer: Callable[[], Answer]) -> Answer:
        if question not in self._answers:
            self._answers[question] = self._node.ask(question, answer)
        return cast(Answer, self._answers[question])

    def which(self, program: str) -> Optional[str]:
        return self._programs.setdefault(program, self._node.which(program))

    def _record(self, argv: Sequence[str], run: Callable[[], Output]) -> Output:
        key = command_key(argv)
        if key not in self._commands:
            status, text, error = run()
            self._commands[key] = Said(
                status=status, text=redaction.of_output(argv[0], text), error=redaction.of_text(error)
            )
        return Output(**self._commands[key])

    def run(self, argv: Sequence[str], stdin: bytes = b"", is_patient: bool = False) -> Output:
        return self._record(argv, lambda: self._node.run(argv, stdin, is_patient))

    def run_with_profile(self, argv: Sequence[str]) -> Output:
        return self._record(argv, lambda: self._node.run_with_profile(argv))

    def pack(self, folder: str, settings: Sequence[str]) -> bytes:
        """A .tar.gz, made in memory. A device or a socket becomes an empty file."""
        entries = {path: entry for path, entry in sorted(self._entries.items()) if entry and path != "/"}
        manifest: Manifest = {
            "format": FORMAT,
            "taken_at": timestamp(),
            "is_booted": self._is_booted,
            "left_out": {
                # The sizes that the kernel gives for its own files mean nothing.
                path: 0 if path.startswith(("/proc/", "/sys/")) else entry.size
                for path, entry in entries.items()
                if not (entry.link or stat.S_ISDIR(entry.mode)) and self._contents.get(path) is None
            },
            "unreadable": sorted(path for path, data in self._contents.items() if data is None and path in entries),
            "programs": self._programs,
            "commands": self._commands,
            "answers": self._answers,
            "settings": list(settings),
        }
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=6) as archive:
            _add(archive, f"{folder}/{MANIFEST}", _Entry(0o644, 0, ""), json.dumps(manifest, indent=1).encode())
            for path, entry in entries.items():
                _add(archive, folder + path, entry, self._contents.get(path) or b"")
        return packed.getvalue()


def _add(archive: tarfile.TarFile, name: str, entry: _Entry, data: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.mode, member.mtime = entry.mode & 0o777, int(time.time())
    if entry.link:
        member.type, member.linkname = tarfile.SYMTYPE, entry.link
    elif stat.S_ISDIR(entry.mode):
        member.type, member.mode = tarfile.DIRTYPE, 0o755
    else:
        member.size = len(data)
    archive.addfile(member, io.BytesIO(data))
