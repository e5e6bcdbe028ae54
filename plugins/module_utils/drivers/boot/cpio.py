"""Early initrds: reproducible, uncompressed archives in the kernel's newc format."""

from pathlib import PurePosixPath
from typing import Dict

_DIRECTORY, _FILE = 0o040755, 0o100644
_HEADER_BYTES, _ALIGNMENT = 110, 16


def _padded(data: bytes, boundary: int = 4) -> bytes:
    return data + bytes(-len(data) % boundary)


def _member(offset: int, inode: int, name: str, mode: int, data: bytes) -> bytes:
    # Intel's CPUs load microcode in place, from an aligned address. The kernel skips further zeros after a name.
    name += "\0" * (1 + (-(offset + _HEADER_BYTES + len(name) + 1) % _ALIGNMENT if name.endswith(".bin") else 0))
    fields = (inode, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name), 0)
    header = "070701" + "".join(f"{field:08X}" for field in fields)
    return _padded((header + name).encode()) + _padded(data)


def archive(files: Dict[str, bytes]) -> bytes:
    directories = {str(parent) for name in files for parent in PurePosixPath(name).parents} - {"."}
    members = [(name, _DIRECTORY, b"") for name in sorted(directories)]
    members += [(name, _FILE, files[name]) for name in sorted(files)]
    members.append(("TRAILER!!!", 0, b""))
    data = b""
    for inode, member in enumerate(members, 1):
        data += _member(len(data), inode, *member)
    return _padded(data, 512)
