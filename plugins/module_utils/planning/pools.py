"""Size huge page pools for each physical node, and name those that must be taken at boot."""

from typing import Dict, List, Tuple, Union

from ..common import PREFIX, Record
from ..values import cpulist, sizes
from ..values.sizes import Pool
from .context import Context
from .memory import SYSTEM_FLOOR_KIB

# Page tables, slab, drivers and the jobs' own stacks need ordinary pages on every node.
_ORDINARY_PERCENT = 5


class _Amounts(Record, total=False):
    # At most one of these three. per_node lists each node with its count.
    count: int
    share: str
    per_node: List[Tuple[int, int]]
    # A count, a size or a share.
    overcommit: Union[int, str]


class WantedPool(_Amounts):
    """One item of node_tuning_hugepages."""

    size_kib: int


def is_gigantic(size_kib: int) -> bool:
    """Larger than the page allocator's largest block. 32M exists only beside 4K base pages on Arm."""
    return size_kib >= sizes.GIB or size_kib == 32 * sizes.MIB


def fits_in_fake_nodes(size_kib: int, slice_kib: int) -> bool:
    """A gigantic page must be aligned, and a fake node need not be."""
    return not is_gigantic(size_kib) or slice_kib >= 2 * size_kib


def is_reserved(pool: WantedPool) -> bool:
    """Not only lent on demand."""
    return bool(set(pool) - {"size_kib", "overcommit"})


def require_page_size(context: Context, variable: str, size_kib: int) -> None:
    context.require_kernel_option("HUGETLBFS", variable, f"set {PREFIX}{variable}=[]")
    offered = context.facts["hugepages"]["sizes_kib"]
    if not offered and context.facts["is_capture"]:
        context.warnings.append(f"The capture lists no huge page sizes, so {sizes.render(size_kib)} was not checked.")
    elif size_kib not in offered:
        choices = ", ".join(map(sizes.render, offered)) or "none"
        raise context.policy.refusal(variable, f"the kernel has no {sizes.render(size_kib)} pages; it offers {choices}")


def job_memory(context: Context) -> Dict[int, int]:
    """What each home node has left after the system's share."""
    shares = context.memory.system_shares()
    for node in context.sections.get("virtual_numa", {}).get("nodes", []):
        if node["is_system"]:
            shares[node["physical"]] = node["memory_kib"]
    return {node: kib - shares[node] for node, kib in context.memory.home_kib.items()}


def pages_in(amount: object, context: Context, size_kib: int) -> int:
    """A count, or as many pages as fit in a size or in a share of the jobs' memory."""
    if isinstance(amount, int):
        return amount
    return sizes.parse_amount(str(amount), sum(job_memory(context).values())) // size_kib


def counts_by_node(context: Context, pool: WantedPool) -> Dict[int, int]:
    homes = list(context.memory.home_kib)
    if "per_node" not in pool:
        total = pages_in(pool.get("count", pool.get("share")), context, pool["size_kib"])
        return dict(zip(homes, sizes.spread(total, [1] * len(homes))))
    counts = dict(pool["per_node"])
    usable = {*homes, *_further_nodes(context)}
    strangers = sorted(set(counts) - usable)
    if strangers:
        reason = f"node {strangers[0]} has no memory that can hold a pool here; use nodes {cpulist.render(usable)}"
        raise context.policy.refusal("hugepages", reason)
    # The CPUs' own nodes are the pool's together, or not at all.
    owned = {*counts, *homes} if set(counts) & set(homes) else set(counts)
    return {node: counts.get(node, 0) for node in sorted(owned)}


def _further_nodes(context: Context) -> List[int]:
    """After a split, a node can only be found again by its addresses in the SRAT."""
    split = context.sections.get("virtual_numa")
    if not split or split.get("at_boot", {}).get("estimate"):
        return list(context.further_kib)
    return [node["physical"] for node in split["nodes"] if node["ranges"] and node["physical"] in context.further_kib]


def at_home(context: Context, pools: List[Pool]) -> List[Pool]:
    """Those that come out of the CPUs' own memory."""
    return [pool for pool in pools if pool["node"] in context.memory.home_kib]


def require_room(context: Context, pools: List[Pool]) -> None:
    """Judged from MemTotal, not from the DIMMs: firmware and drivers have had their part."""
    is_split = "virtual_numa" in context.sections
    totals = {**context.memory.home_kib, **context.further_kib}
    for node, job_kib in {**job_memory(context), **context.further_kib}.items():
        total = totals[node]
        floor = max(total * _ORDINARY_PERCENT // 100, SYSTEM_FLOOR_KIB // len(context.memory.home_kib))
        image_kib = context.physical.get("image_kib", {}).get(str(node), 0)
        room = max(0, min(job_kib - floor if is_split else job_kib, total - floor - image_kib))
        own = [pool for pool in pools if pool["node"] == node]
        taken = sizes.of_pools(own)
        if taken > room:
            size_kib = max(pool["size_kib"] for pool in own if pool["count"])
            image = f", {sizes.describe(image_kib)} of it taken by the root image"
            raise context.policy.refusal(
                "hugepages",
                f"pools of {sizes.describe(taken)} would starve node {node}, which has {sizes.describe(total)}"
                f"{image if image_kib else ''}; "
                f"it has room for {sizes.describe(room)}, or {room // size_kib} pages of {sizes.render(size_kib)}",
            )


def boot_arguments(context: Context, pools: List[Pool]) -> List[str]:
    """Gigantic pages are sure only at boot. Each count directly follows its size, or the kernel misreads it."""
    wanted = [pool for pool in pools if pool["count"]]
    if not any(is_gigantic(pool["size_kib"]) for pool in wanted):
        return []
    arguments = []
    for size_kib in sorted({pool["size_kib"] for pool in wanted}, reverse=True):
        # A CXL node is not there yet when the kernel reads its arguments, and one unknown node voids them all.
        counts = {pool["node"]: pool["count"] for pool in at_home(context, pools) if pool["size_kib"] == size_kib}
        arguments.append(f"hugepagesz={sizes.render(size_kib)}")
        arguments += _count_argument(context, counts, size_kib) if any(counts.values()) else []
    return arguments


def _count_argument(context: Context, counts: Dict[int, int], size_kib: int) -> List[str]:
    """Empty where the kernel cannot be told the nodes; the early service then takes the pages."""
    split = context.sections.get("virtual_numa")
    with_memory = [node["id"] for node in context.physical["topology"]["nodes"] if node["memory_kib"]]
    total = sum(counts.values())
    if not split and list(counts) == with_memory and list(counts.values()) == sizes.spread(total, [1] * len(counts)):
        return [f"hugepages={total}"]
    if split and split["method"] == "fake":
        if not fits_in_fake_nodes(size_kib, split["slice_kib"]):
            raise context.policy.refusal(
                "hugepages",
                f"fake nodes of {sizes.describe(split['slice_kib'])} are too small for {sizes.render(size_kib)} "
                f"pages; use smaller pages, or {PREFIX}virtual_numa=acpi",
            )
        return []
    if context.kernel_is_before(5, 16) or (split and not split.get("early_files")):
        return []
    ids = {node["physical"]: node["id"] for node in split["nodes"] if not node["is_system"]} if split else {}
    return ["hugepages=" + ",".join(f"{ids.get(node, node)}:{count}" for node, count in counts.items() if count)]
