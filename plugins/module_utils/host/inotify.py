"""Changes in directories, for which the standard library has nothing."""

import ctypes
import os
import struct
from typing import Dict, Iterator, NamedTuple

# IN_MODIFY, IN_CREATE, IN_DELETE and IN_Q_OVERFLOW.
CHANGED, MADE, _REMOVED, LOST = 0x2, 0x100, 0x200, 0x4000
_HEADER = struct.Struct("iIII")


class Event(NamedTuple):
    kind: int
    directory: str
    name: str


class Watch:
    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._descriptor = self._libc.inotify_init()
        if self._descriptor < 0:
            raise OSError(ctypes.get_errno(), "inotify_init: " + os.strerror(ctypes.get_errno()))
        self._directories: Dict[int, str] = {}

    def add(self, directory: str) -> None:
        """One that has gone meanwhile is left out."""
        number = self._libc.inotify_add_watch(self._descriptor, os.fsencode(directory), CHANGED | MADE | _REMOVED)
        if number >= 0:
            self._directories[number] = directory

    def _forget(self, directory: str) -> None:
        """The kernel does not end a removed cgroup's watch."""
        for number in [number for number, watched in self._directories.items() if watched == directory]:
            if not os.path.isdir(directory):
                self._libc.inotify_rm_watch(self._descriptor, number)
                del self._directories[number]

    def events(self) -> Iterator[Event]:
        while True:
            data = os.read(self._descriptor, 1 << 16)
            while data:
                number, mask, _cookie, length = _HEADER.unpack_from(data)
                name, data = os.fsdecode(data[_HEADER.size :][:length].rstrip(b"\0")), data[_HEADER.size + length :]
                directory = self._directories.get(number, "")
                if mask & _REMOVED:
                    self._forget(f"{directory}/{name}")
                elif directory or mask & LOST:
                    yield Event(mask & (CHANGED | MADE | LOST), directory, name)
