"""Copy a capture, packed or not, to a private directory in which no link leads outside.

Whatever then reads the copy, by whichever call, cannot reach the controller's own files.
"""

import bz2
import contextlib
import gzip
import io
import lzma
import os
import posixpath
import re
import shutil
import stat
import tarfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any

from ...module_utils.common import TuningError
from . import sosreport

MOST_ENTRIES = 1_000_000
MOST_UNPACKED, MOST_KEPT, LARGEST_FILE = 16 << 30, 2 << 30, 64 << 20
_DEEPEST = 64
_KERNEL_TREES = ("sys", "proc")
_CHUNK = 1 << 20
_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open, b"BZh": bz2.open}
# What gpg writes for a passphrase or a key, in its two packet formats and as text.
_ENCRYPTED = re.compile(rb"[\x84\x85\x8c\xc1\xc3]|-----BEGIN PGP")
_TOO_LARGE = "unpack it, delete its logs and other large files, and name the directory"
_NO_NODE = "name a directory on the controller that holds a node's sys and proc, or a tar archive of one"


class _Copy:
    """Links are made last, so nothing is ever written through one."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._links: dict[Path, str | Path] = {}
        self._entries = self._bytes = 0

    def place(self, name: str) -> Path | None:
        """None for what no plan reads."""
        self._entries += 1
        if self._entries > MOST_ENTRIES:
            raise TuningError(f"it has more than {MOST_ENTRIES:,} entries; {_TOO_LARGE}")
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if ".." in parts:
            raise TuningError(f"its entry {name[:200]!r} leads outside it, so it is no capture")
        return None if len(parts) > _DEEPEST or sosreport.is_bulk(parts) else self.directory.joinpath(*parts)

    def add_file(self, place: Path, mode: int, size: int, opener: Callable[[], IO[bytes] | None]) -> None:
        is_too_large = size > LARGEST_FILE
        size = 0 if is_too_large else size
        self._bytes += size
        if self._bytes > MOST_KEPT:
            raise TuningError(f"it has more than {MOST_KEPT >> 30} GiB of files beside its logs; {_TOO_LARGE}")
        place.parent.mkdir(parents=True, exist_ok=True)
        # An archive may have a file twice.
        place.unlink(missing_ok=True)
        source = opener() if size else None
        with place.open("wb") as target:
            if is_too_large:
                # A hole, so that an initramfs does not seem to be missing.
                target.truncate(LARGEST_FILE)
            elif source:
                with contextlib.closing(source):
                    shutil.copyfileobj(source, target)
        place.chmod(mode & 0o700)

    def add_link(self, place: Path, target: str | Path) -> None:
        """A Path is a place in the copy, and a str is what the link said on the node."""
        place.parent.mkdir(parents=True, exist_ok=True)
        self._links[place] = target

    def make_links(self, top: Path) -> None:
        """Each climbs through real directories, no higher than the top, and then only descends."""
        for place, target in self._links.items():
            if top not in place.parents or os.path.lexists(place):
                continue
            here = posixpath.join("/", os.path.relpath(place.parent, top))
            named = "/" + os.path.relpath(target, top) if isinstance(target, Path) else posixpath.join(here, target)
            inside = within(named)
            # This is how systemd masks a unit, and nothing can be read there.
            place.symlink_to(inside if inside == os.devnull else posixpath.relpath(inside, here))


def within(path: str) -> str:
    """As on the node, where .. at the top is the top."""
    return posixpath.normpath("/" + path.lstrip("/"))


class _Bounded:
    """Between tarfile and the stream. tarfile believes the sizes in headers, and takes a bad header for the end."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.tell, self.last_read = stream, stream.tell, b""

    def _require_room(self, position: int) -> None:
        if position > MOST_UNPACKED:
            raise TuningError(f"it unpacks to more than {MOST_UNPACKED >> 30} GiB; {_TOO_LARGE}")

    def seekable(self) -> bool:
        return True

    def seek(self, position: int) -> int:
        self._require_room(position)
        return self._stream.seek(position)

    def read(self, size: int) -> bytes:
        if not 0 <= size <= LARGEST_FILE:
            raise tarfile.ReadError("a header is too long")
        self._require_room(self.tell())
        self.last_read = self._stream.read(size)
        return self.last_read


def _unpack(stream: Any, copy: _Copy) -> None:
    with tarfile.open(fileobj=stream, mode="r:") as archive:
        for member in archive:
            place = copy.place(member.name)
            if place and member.isdir():
                place.mkdir(parents=True, exist_ok=True)
            elif place and member.issym():
                copy.add_link(place, member.linkname)
            elif place and member.islnk():
                copy.add_link(place, copy.directory / within(member.linkname)[1:])
            elif place:
                copy.add_file(place, member.mode, member.size * member.isreg(), partial(archive.extractfile, member))
    if stream.last_read != bytes(tarfile.BLOCKSIZE):
        raise tarfile.ReadError("it has no proper end")
    # The checksum of a compressed file comes last.
    while stream.read(_CHUNK):
        pass


def _copy_archive(source: Path, copy: _Copy) -> None:
    with source.open("rb") as stream:
        start = stream.read(tarfile.BLOCKSIZE)
    opener = next((each for magic, each in _OPENERS.items() if start.startswith(magic)), None)
    if not opener and start[257:262] != b"ustar":
        if _ENCRYPTED.match(start):
            raise TuningError("it is encrypted; decrypt it with 'gpg --output FILE.tar.xz --decrypt', and name that")
        raise TuningError(
            "it is no tar archive, plain or compressed by gzip, xz or bzip2; unpack it, and name the directory"
        )
    try:
        with (opener or open)(source, "rb") as stream:
            _unpack(_Bounded(stream), copy)
    except (tarfile.TarError, EOFError, lzma.LZMAError, zlib.error, ValueError, RecursionError, OSError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise TuningError(f"the archive is damaged or cut short ({error}); fetch it again") from None


def _is_kernel_tree(path: Path) -> bool:
    """A sys or a proc, which may be a link to where the capture keeps it, but not to this machine's own."""
    return path.name in _KERNEL_TREES and path.is_dir() and not (path.is_symlink() and os.path.ismount(path.resolve()))


def _copy_directory(source: Path, name: str, copy: _Copy) -> None:
    for entry in os.scandir(source / name):
        path = posixpath.join(name, entry.name)
        place, status = copy.place(path), entry.stat(follow_symlinks=False)
        is_readable = os.access(entry.path, os.R_OK, follow_symlinks=False)
        if place and entry.is_symlink() and (name or not _is_kernel_tree(Path(entry.path))):
            copy.add_link(place, os.readlink(entry.path))
        elif place and entry.is_dir():
            place.mkdir()
            if is_readable:
                _copy_directory(source, path, copy)
        elif place:
            size = status.st_size if stat.S_ISREG(status.st_mode) and is_readable else 0
            copy.add_file(place, status.st_mode * is_readable, size, partial(io.FileIO, entry.path))


def _top(directory: Path) -> Path:
    """The directory itself, or its one folder with a node's files."""

    def has_a_node(folder: Path) -> bool:
        return any(_is_kernel_tree(folder / name) for name in _KERNEL_TREES)

    if has_a_node(directory):
        return directory
    folders = sorted(each for each in directory.iterdir() if not each.is_symlink() and has_a_node(each))
    if len(folders) > 1:
        raise TuningError(f"it holds several nodes, such as {folders[0].name} and {folders[1].name}; name one of them")
    if not folders:
        raise TuningError(f"it has no sys or proc; {_NO_NODE}")
    return folders[0]


def make(source: Path, directory: Path) -> Path:
    """Returns the top of the node's files, which is in the directory."""
    copy = _Copy(directory)
    if source.is_file():
        _copy_archive(source, copy)
    elif source.is_dir() and source != Path("/"):
        _copy_directory(_top(source), "", copy)
    else:
        raise TuningError(_NO_NODE)
    top = _top(directory)
    sosreport.fill_gaps(top)
    copy.make_links(top)
    return top
