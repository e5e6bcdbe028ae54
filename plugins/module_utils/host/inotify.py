"""Waiting for files to be made or written, for which the standard library has nothing."""

import ctypes
import os
import select
import struct
from typing import Dict, Set

# IN_MODIFY and IN_CREATE.
WRITTEN, MADE = 0x2, 0x100
_HEADER = struct.Struct("iIII")


class Watch:
    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._descriptor = self._libc.inotify_init()
        if self._descriptor < 0:
            raise OSError(ctypes.get_errno(), "inotify_init: " + os.strerror(ctypes.get_errno()))
        self._paths: Dict[int, str] = {}

    def add(self, path: str, kind: int) -> int:
        """One that is not there is left out."""
        number = int(self._libc.inotify_add_watch(self._descriptor, os.fsencode(path), kind))
        if number >= 0:
            self._paths[number] = path
        return number

    def keep_only(self, numbers: Set[int]) -> None:
        """The kernel does not end the watches of a cgroup that is removed."""
        for number in set(self._paths) - numbers:
            self._libc.inotify_rm_watch(self._descriptor, number)
            del self._paths[number]

    def wait(self, seconds: float) -> Set[str]:
        """The paths that were made or written, if any are in that time."""
        is_ready = select.select([self._descriptor], [], [], max(seconds, 0))[0]
        data, paths = os.read(self._descriptor, 1 << 16) if is_ready else b"", set()
        while data:
            number, _mask, _cookie, length = _HEADER.unpack_from(data)
            name, data = data[_HEADER.size :][:length].rstrip(b"\0"), data[_HEADER.size + length :]
            if number in self._paths:
                paths.add(os.path.join(self._paths[number], os.fsdecode(name)).rstrip("/"))
        return paths
