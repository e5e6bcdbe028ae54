"""Programs that had to wait for memory: for swap, for compaction or for reclaim. The kernel counts for the node."""

from typing import Dict, Iterator

from ....common import PREFIX
from ....host import activity
from ....values import sizes
from ....values.diagnosis import Cause
from .finding import Finding

# Below these it is a stray page or allocation, as when a daemon wakes.
_LEAST_SWAPPED_KIB_PER_S, _LEAST_STALLS_PER_S, _LEAST_STALLS = sizes.MIB, 1, 5
_WHOLE_NODE = "The count is for the whole node, and not only for its jobs."
_SWAPPING_IN = Finding(
    "swap",
    "Reading back from swap",
    f"Keep jobs out of swap with {PREFIX}job_swap: false, or lower {PREFIX}swappiness. "
    f"If it is the system that swaps, on NUMA nodes of its own, raise {PREFIX}system_memory.",
)
_COMPACTION = Finding(
    "compaction",
    "Waiting for memory to be compacted",
    f"With {PREFIX}thp_defrag: defer, a job takes small pages and does not wait for a huge one. "
    f"{PREFIX}hugepages reserves huge pages before memory is fragmented.",
)
_RECLAIM = Finding(
    "compaction",
    "Waiting for memory to be reclaimed",
    f"Raise {PREFIX}watermark_scale_factor, so that the kernel frees memory before a job needs it.",
)


def causes(before: Dict[str, int], after: Dict[str, int], seconds: float) -> Iterator[Cause]:
    def rise(*prefixes: str) -> int:
        return sum(count - before.get(name, count) for name, count in after.items() if name.startswith(prefixes))

    pages = rise("pswpin", "zswpin")
    kib = activity.kib_of(pages)
    if kib >= _LEAST_SWAPPED_KIB_PER_S * max(1, seconds):
        yield _SWAPPING_IN.cause(pages, f"{sizes.describe(kib)} came back from swap. {_WHOLE_NODE}")
    # There is an allocstall for each kind of zone.
    for finding, stalls in ((_COMPACTION, rise("compact_stall")), (_RECLAIM, rise("allocstall"))):
        if stalls >= max(_LEAST_STALLS, _LEAST_STALLS_PER_S * seconds):
            yield finding.cause(stalls, _WHOLE_NODE)
