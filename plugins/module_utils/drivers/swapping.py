"""Notice a node that swaps while job memory is free, or holds only cached files."""

import time
from typing import Dict

from ..common import PREFIX
from ..host import activity, topology
from ..host.tree import Host
from ..settings import checks
from ..state.live import LiveNode
from ..values import sizes

_WINDOW_S = 1
# Below these, it is a stray page, or a node that really is full.
_LEAST_KIB, _SPARE_SHARE = sizes.MIB, 0.1
_RULE = checks.Rule(
    "swap.with_memory_free",
    "The node is not swapping while memory is free",
    "The node swapped while memory was free",
    "A job is bound to a full NUMA node or is at its limit, or the system's own NUMA nodes are full. "
    f"See 'numastat -m', {PREFIX}job_swap, {PREFIX}swappiness and {PREFIX}system_memory.",
)


def has_swap(host: Host) -> bool:
    return bool(topology.read_meminfo(host).get("SwapTotal"))


def _swapped_out_kib(host: Host) -> int:
    counters = activity.read_vmstat(host)
    return activity.kib_of(sum(counters.get(name, 0) for name in ("pswpout", "zswpout")))


def _job_memory(live: LiveNode) -> Dict[int, Dict[str, int]]:
    """GPU memory is no place for the pages in question."""
    host = live.host
    nodes = [node.id for node in live.nodes if node.id in live.job_nodes and node.cpus] or sorted(live.job_nodes)
    return {node: topology.node_or_whole_meminfo(host, node) for node in nodes}


def check(live: LiveNode) -> checks.Check:
    """Only what goes out now counts: pages stay in swap long after a shortage that was real."""
    host, meminfo = live.host, topology.read_meminfo(live.host)
    wanted, swapped = "no swapping while job memory is free or cached", 0
    if meminfo.get("SwapFree") != meminfo.get("SwapTotal"):
        before = _swapped_out_kib(host)
        time.sleep(_WINDOW_S)
        swapped = _swapped_out_kib(host) - before
    if swapped < _LEAST_KIB:
        return _RULE.judged(True, wanted, "no swapping" if has_swap(host) else "no swap")
    nodes = _job_memory(live)
    spare = {node: topology.reclaimable_kib(each) for node, each in nodes.items()}
    is_full = sum(spare.values()) < _SPARE_SHARE * sum(each["MemTotal"] for each in nodes.values())
    where = ", ".join(f"{sizes.describe(kib)} on node {node}" for node, kib in spare.items())
    found = f"{sizes.describe(swapped)} swapped out in {_WINDOW_S} s; free or cached: {where}"
    return _RULE.judged(is_full, wanted, found)
