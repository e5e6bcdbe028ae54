"""Intel's and AMD's microcode files: the updates for one CPU, each as the kernel's early loader takes it."""

import struct
from typing import Dict, Iterator, List, Optional, Tuple

from ...common import BadValue

_INTEL_HEADER = struct.Struct("<9I12x")
_INTEL_EXTENSION_HEADER, _INTEL_EXTENSION = struct.Struct("<I16x"), struct.Struct("<II4x")
# What a size of 0 stands for.
_INTEL_OLD_DATA_BYTES = 2000
_AMD_MAGIC, _AMD_TABLE, _AMD_PATCH = b"DMA\0", 0, 1
_AMD_SECTION, _AMD_EQUIVALENT, _AMD_PATCH_HEADER = (
    struct.Struct("<II"),
    struct.Struct("<I8xH2x"),
    struct.Struct("<4xI16xH"),
)


def early_path(vendor: str) -> str:
    return f"kernel/x86/microcode/{vendor}.bin"


def updates(data: bytes, cpuid: int, platform: Optional[int]) -> Dict[int, bytes]:
    """By revision. platform is the CPU's bit among Intel's eight, or None where it is not known."""
    found: Dict[int, bytes] = {}
    try:
        for revision, update in _amd(data, cpuid) if data.startswith(_AMD_MAGIC) else _intel(data, cpuid, platform):
            # One revision may come once for each platform.
            found[revision] = (
                update if data.startswith(_AMD_MAGIC) else found.get(revision, b"").replace(update, b"") + update
            )
    except struct.error:
        raise BadValue("it is cut short, or is not a binary microcode file") from None
    return found


def _intel(data: bytes, cpuid: int, platform: Optional[int]) -> Iterator[Tuple[int, bytes]]:
    offset = 0
    while offset < len(data):
        kind, revision, _date, signature, _sum, _loader, mask, data_size, size = _INTEL_HEADER.unpack_from(data, offset)
        main_size = _INTEL_HEADER.size + (data_size or _INTEL_OLD_DATA_BYTES)
        size = size if data_size else main_size
        update = data[offset : offset + size]
        if kind != 1 or size < main_size or size % 4 or len(update) < size:
            raise struct.error
        targets = [(signature, mask), *_intel_extensions(update[main_size:])]
        if any(target == cpuid and (not platform or not bits or bits & platform) for target, bits in targets):
            if sum(struct.unpack(f"<{size // 4}I", update)) % (1 << 32):
                raise BadValue(f"revision {revision:#x} fails its checksum")
            yield revision, update
        offset += size


def _intel_extensions(table: bytes) -> List[Tuple[int, int]]:
    """The further CPUs that one update serves."""
    count = _INTEL_EXTENSION_HEADER.unpack_from(table)[0] if table else 0
    return list(_INTEL_EXTENSION.iter_unpack(table[_INTEL_EXTENSION_HEADER.size :][: count * _INTEL_EXTENSION.size]))


def _amd(data: bytes, cpuid: int) -> Iterator[Tuple[int, bytes]]:
    """A file may be several containers. Each update comes in one of its own, whose table names only this CPU."""
    offset, equivalent = 0, None
    while offset < len(data):
        offset += len(_AMD_MAGIC) * data.startswith(_AMD_MAGIC, offset)
        kind, size = _AMD_SECTION.unpack_from(data, offset)
        offset += _AMD_SECTION.size + size
        body = data[offset - size : offset]
        if kind not in (_AMD_TABLE, _AMD_PATCH) or offset > len(data):
            raise struct.error
        if kind == _AMD_TABLE:
            equivalent = dict(_AMD_EQUIVALENT.iter_unpack(body)).get(cpuid)
        elif _AMD_PATCH_HEADER.unpack_from(body)[1] == equivalent:
            table = _AMD_EQUIVALENT.pack(cpuid, equivalent) + bytes(_AMD_EQUIVALENT.size)
            parts = (_AMD_SECTION.pack(_AMD_TABLE, len(table)), table, _AMD_SECTION.pack(_AMD_PATCH, size), body)
            yield _AMD_PATCH_HEADER.unpack_from(body)[0], _AMD_MAGIC + b"".join(parts)
