"""Huge page pools by size and node, and pages on demand."""

import contextlib
from typing import Dict, Iterator, List, Optional

from ..common import PREFIX
from ..host import topology
from ..planning import pools as sizing
from ..planning.context import Context
from ..settings import checks
from ..settings.checks import Check, Rule
from ..settings.claims import Claims
from ..state.live import LiveNode
from ..state.sections import HugePagesSection, Overcommit
from ..values import cmdline, sizes
from .area import Area

_ATTEMPTS = 4
_BREATHING_ROOM_KIB = 256 * sizes.MIB
_ARGUMENTS = Rule(
    "hugepages.kernel_args",
    "The node booted with the kernel arguments that reserve huge pages",
    "The node booted without the kernel arguments that reserve huge pages",
    checks.OTHER_ENTRY,
    blocks=True,
)
_MEMORY_LEFT = Rule(
    "hugepages.memory_left",
    "The huge page pools leave enough ordinary memory",
    "The huge page pools leave too little ordinary memory",
    f"Reserve fewer pages in {PREFIX}hugepages.",
    blocks=True,
)


def _overcommit_knob(size_kib: int) -> str:
    return f"{topology.HUGEPAGES}/hugepages-{size_kib}kB/nr_overcommit_hugepages"


def _wanted_counts(pools: List[sizes.Pool], live: LiveNode) -> Dict[int, Dict[int, int]]:
    """By size and running node. A physical node's pages go to its job nodes. Nodes that no pool names stay alone."""
    wanted: Dict[int, Dict[int, int]] = {}
    for pool in pools:
        counts = wanted.setdefault(pool["size_kib"], dict.fromkeys(sorted(live.system_nodes), 0))
        own = [node for node in live.nodes if node.physical == pool["node"] and node.id in live.job_nodes]
        counts.update(zip([node.id for node in own], sizes.spread(pool["count"], [node.memory_kib for node in own])))
    return dict(sorted(wanted.items(), reverse=True))


def _spare_kib(live: LiveNode, node: int) -> int:
    """What a pool can take without pushing a running job into swap or the OOM killer."""
    meminfo = topology.node_meminfo(live.host, node)
    return max(0, topology.reclaimable_kib(meminfo) - min(_BREATHING_ROOM_KIB, meminfo.get("MemTotal", 0) // 50))


class HugePages(Area[HugePagesSection]):
    name = "hugepages"
    heading = "Huge pages"
    blocks = True

    def plan(self, context: Context) -> Optional[HugePagesSection]:
        pools: List[sizes.Pool] = []
        wanted = sorted(context.values["hugepages"], key=lambda pool: -pool["size_kib"])
        for pool in wanted:
            size_kib = pool["size_kib"]
            sizing.require_page_size(context, "hugepages", size_kib)
            if sizing.is_reserved(pool):
                counts = sizing.counts_by_node(context, pool)
                pools += [{"size_kib": size_kib, "node": node, "count": count} for node, count in counts.items()]
        sizing.require_room(context, pools)
        left_kib = sum(sizing.job_memory(context).values()) - sizes.of_pools(sizing.at_home(context, pools))
        overcommit = [
            self._plan_overcommit(context, pool["size_kib"], pool["overcommit"], left_kib)
            for pool in wanted
            if "overcommit" in pool
        ]
        arguments = sizing.boot_arguments(context, pools)
        site_arguments = context.given_arguments
        if arguments:
            context.own_arguments(["hugepagesz", "hugepages", "hugetlb_cma"], arguments, "hugepages")
        elif cmdline.pools_among(site_arguments, [pool["size_kib"] for pool in pools]):
            context.own_arguments(["hugepages"], [], "hugepages")
        return {"pools": pools, "overcommit": overcommit, "kernel_args": arguments} if pools or overcommit else None

    @staticmethod
    def _plan_overcommit(context: Context, size_kib: int, amount: object, left_kib: int) -> Overcommit:
        """left_kib is the jobs' memory that no pool holds."""
        if sizing.is_gigantic(size_kib):
            reason = f"the kernel cannot overcommit {sizes.render(size_kib)} pages; give that pool a count"
            raise context.policy.refusal("hugepages", reason)
        count = amount if isinstance(amount, int) else sizes.parse_amount(str(amount), left_kib) // size_kib
        most = left_kib // size_kib
        if count > sizing.pages_in("100%", context, size_kib):
            reason = f"that overcommit could starve the system; the jobs' memory holds {most} such pages"
            raise context.policy.refusal("hugepages", reason)
        if count > most:
            context.warnings.append(
                f"Beside the pools, the jobs' memory holds {most} pages of {sizes.render(size_kib)}, so the overcommit "
                f"in {PREFIX}hugepages is cut to that."
            )
        return {"size_kib": size_kib, "count": min(count, most)}

    def gains(self, section: HugePagesSection) -> List[str]:
        by_size: Dict[int, List[str]] = {}
        for pool in section["pools"]:
            by_size.setdefault(pool["size_kib"], []).append(f"{pool['count']} on node {pool['node']}")
        return [f"{sizes.render(size_kib)} pages: {', '.join(counts)}" for size_kib, counts in by_size.items()] + [
            f"up to {limit['count']} pages of {sizes.render(limit['size_kib'])} on demand"
            for limit in section["overcommit"]
        ]

    def apply(self, section: HugePagesSection, live: LiveNode, claims: Claims) -> None:
        wanted = [
            (size_kib, node, count)
            for size_kib, counts in _wanted_counts(section["pools"], live).items()
            for node, count in counts.items()
        ]
        knobs = [_overcommit_knob(limit["size_kib"]) for limit in section["overcommit"]]
        # What leaves goes first, and pools shrink before others grow, to make room.
        for path in knobs + [f"{topology.pool_directory(size, node)}/nr_hugepages" for size, node, _count in wanted]:
            claims.keep(path)
        claims.release_unclaimed()
        for size_kib, node, count in sorted(wanted, key=lambda w: w[2] > topology.reserved_pages(live.host, *w[:2])):
            self._fill(live, claims, size_kib, node, count)
        for path, limit in zip(knobs, section["overcommit"]):
            claims.set_knob(path, str(limit["count"]))

    def undo(self, live: LiveNode, claims: Claims) -> None:
        """On other hardware the boot arguments still fill the pools, which may now be all of the memory."""
        section = live.generation["sections"].get(self.name, {})
        for size_kib, counts in _wanted_counts(section["pools"], live).items() if section.get("kernel_args") else ():
            for node in counts:
                have = topology.reserved_pages(live.host, size_kib, node)
                if have:
                    claims.changes.write_knob(f"{topology.pool_directory(size_kib, node)}/nr_hugepages", str(have), "0")

    @staticmethod
    def _fill(live: LiveNode, claims: Claims, size_kib: int, node: int, count: int) -> None:
        """A short pool is left for verify to report, with its node."""
        for attempt in range(1 if claims.changes.dry_run else _ATTEMPTS):
            have = topology.reserved_pages(live.host, size_kib, node)
            if have == count:
                return
            if attempt:
                with contextlib.suppress(OSError):
                    live.host.write_knob(f"{topology.NODE}/node{node}/compact", "1")
            target = min(count, have + _spare_kib(live, node) // size_kib)
            claims.set_knob(f"{topology.pool_directory(size_kib, node)}/nr_hugepages", str(target), current=str(have))

    def verify(self, section: HugePagesSection, live: LiveNode) -> Iterator[Check]:
        host = live.host
        if section["kernel_args"]:
            yield _ARGUMENTS.kernel_arguments(host, section["kernel_args"])
        for size_kib, counts in _wanted_counts(section["pools"], live).items():
            have = {node: topology.reserved_pages(host, size_kib, node) for node in counts}
            total = sum(pool["count"] for pool in section["pools"] if pool["size_kib"] == size_kib)
            shown = [node for node in sorted(counts) if counts[node] or have[node]]
            size = sizes.render(size_kib)
            found = ", ".join(f"node{node}: {have[node]} of {counts[node]}" for node in shown) or "none"
            yield Rule(
                f"hugepages.pool.{size}",
                f"{total} pages of {size} are reserved, on the planned NUMA nodes",
                f"The pool of {size} pages is not the planned size on every NUMA node",
                "Memory may be in use or fragmented. Reboot, which fills the pool first, or ask for fewer pages.",
                blocks=True,
            ).judged(have == counts and sum(have.values()) == total, f"{total} pages", found)
        for limit in section["overcommit"]:
            size = sizes.render(limit["size_kib"])
            yield Rule(
                f"hugepages.overcommit.{size}",
                f"Up to {limit['count']} pages of {size} can be made on demand",
                f"The limit on {size} pages made on demand is not the planned one",
                blocks=True,
            ).knob(host, _overcommit_knob(limit["size_kib"]), limit["count"])
        if section["pools"]:
            # What processes hold counts too, or a busy node would look starved.
            meminfo = topology.read_meminfo(host)
            ordinary = meminfo.get("MemAvailable", 0) + meminfo.get("AnonPages", 0) + meminfo.get("Shmem", 0)
            wanted = f"at least {sizes.describe(_BREATHING_ROOM_KIB)} for processes"
            yield _MEMORY_LEFT.judged(ordinary >= _BREATHING_ROOM_KIB, wanted, sizes.describe(ordinary))
