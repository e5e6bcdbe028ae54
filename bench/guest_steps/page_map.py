"""What cuts the free memory of the job nodes into pieces."""

import collections
import re
from collections.abc import Iterator

_PAGE_MIB = 4096 / 2**20
# Pages in use that lie within 8 MiB of each other are one piece.
_PIECE = re.compile(rb"u+(?:f{1,2048}u+)*")
_BUDDY = 10
_KINDS = {20: "hole", 32: "reserved", 7: "slab", 26: "page table", 12: "anonymous", 5: "file cache"}
# Neither has a flag.
_PLAIN = "a CPU's list of free pages, or the kernel's"


def pieces(first: int, count: int) -> Iterator[str]:
    """Of one zone, by its page frames."""
    with open("/proc/kpageflags", "rb") as stream:
        stream.seek(8 * first)
        data = stream.read(8 * count)
    is_free = bytes(ord("f" if byte >> _BUDDY % 8 & 1 else "u") for byte in range(256))
    states, flags = data[_BUDDY // 8 :: 8].translate(is_free), memoryview(data).cast("Q")
    for piece in _PIECE.finditer(states):
        kinds: collections.Counter[str] = collections.Counter()
        for bits, pages in collections.Counter(flags[piece.start() : piece.end()]).items():
            if not bits >> _BUDDY & 1:
                kinds[next((kind for bit, kind in _KINDS.items() if bits >> bit & 1), _PLAIN)] += pages
        where = f"{piece.start() * _PAGE_MIB:.0f} to {piece.end() * _PAGE_MIB:.0f} of {count * _PAGE_MIB:.0f} MiB"
        yield f"{where}: {', '.join(f'{pages} of {kind}' for kind, pages in kinds.most_common())}"
