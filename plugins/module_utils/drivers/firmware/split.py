"""Fugaku's virtual NUMA: split proximity domains into a small system domain and a large job domain.

The jobs keep the firmware's domain numbers, which PCI devices and the HMAT refer to. A GPU or an
InfiniBand card therefore stays local to the job CPUs of its socket.
"""

from typing import Dict, List, NamedTuple, Optional, Set

from ...common import TuningError
from ...values import sizes
from . import slit, srat, tables

# A sparse-memory section on x86. Cutting on one keeps memory blocks and huge pages whole.
ALIGNMENT = 128 << 20
# Old tables hold a domain in one byte.
_MAX_DOMAIN = 254
Ranges = List[List[int]]


class VirtualNode(NamedTuple):
    id: int
    physical: int
    is_system: bool
    cpu_ids: Set[int]
    ranges: Ranges


class Split(NamedTuple):
    srat: bytes
    slit: bytes
    nodes: List[VirtualNode]


def overlap(ranges: Ranges, ram: Ranges) -> Ranges:
    """The parts of ranges that are RAM; a table's range may span the PCI hole. With no map, all of them."""
    if not ram:
        return sorted(ranges)
    pieces = ([max(start, low), min(end, high)] for start, end in ranges for low, high in ram)
    return sorted(piece for piece in pieces if piece[0] < piece[1])


def size_of(ranges: Ranges) -> int:
    return sum(end - start for start, end in ranges)


def firmware_nodes(srat_data: bytes) -> List[VirtualNode]:
    """The nodes that Linux makes of the table as it is."""
    entries = srat.entries(tables.unpack(srat_data, b"SRAT"))
    return _nodes(entries, srat.domains_by_node(entries), {})


def split(
    srat_data: bytes, slit_data: Optional[bytes], system_bytes: Dict[int, int], system_cpu_ids: Set[int], ram: Ranges
) -> Split:
    """Give the system the lowest system_bytes of each physical node named, with that node's system CPUs."""
    srat_table = tables.unpack(srat_data, b"SRAT")
    slit_table = tables.unpack(slit_data, b"SLIT") if slit_data else None
    entries = srat.entries(srat_table)
    domains = srat.domains_by_node(entries)
    if max(domains) + len(system_bytes) > _MAX_DOMAIN:
        raise TuningError(f"the firmware's SRAT uses domain {max(domains)}, which leaves no numbers for new ones")
    matrix = slit.distances(slit_table, max(domains) + 1)

    parents: Dict[int, int] = {}
    for node, wanted in sorted(system_bytes.items()):
        parent, twin = domains[node], len(matrix) + len(parents)
        if twin > _MAX_DOMAIN:
            raise TuningError("the firmware's SLIT leaves no numbers for new domains")
        parents[twin] = parent
        own = [entry for entry in entries if entry.is_enabled and entry.domain == parent]
        parts = _divide_memory([entry for entry in own if entry.is_ram], twin, wanted, ram, node) if wanted else {}
        parts.update((entry, [entry.in_domain(twin)]) for entry in own if entry.cpu_id in system_cpu_ids)
        entries = [part for entry in entries for part in parts.get(entry, [entry])]

    slit_table = slit_table or srat_table._replace(signature=b"SLIT", revision=1)
    return Split(
        srat=tables.pack_override(srat.with_entries(srat_table, entries)),
        slit=tables.pack_override(slit.with_distances(slit_table, slit.widened(matrix, parents))),
        nodes=_nodes(entries, domains, parents),
    )


def _divide_memory(
    memory: List[srat.Entry], twin: int, wanted: int, ram: Ranges, node: int
) -> Dict[srat.Entry, List[srat.Entry]]:
    """What replaces each entry. Fixed RAM is preferred, but some firmware, such as Azure's, calls none fixed."""
    fixed = [entry for entry in memory if not entry.is_hot_pluggable]
    present = [entry for entry in memory if entry in fixed or (ram and overlap([entry.span], ram))]
    for candidates in (fixed, present):
        usable = overlap([entry.span for entry in candidates], ram)
        cut = _cut_address(usable, wanted)
        if cut:
            return {entry: _cut(entry, twin, cut) for entry in candidates if entry.span[0] < cut}
    raise TuningError(
        f"node {node} has {sizes.describe(size_of(usable) >> 10)} of RAM in the firmware's SRAT, "
        f"too little to give the system {sizes.describe(wanted >> 10)} and the jobs the rest"
    )


def _cut_address(usable: Ranges, wanted: int) -> Optional[int]:
    left = wanted
    for start, end in usable:
        if left <= end - start:
            cut = sizes.round_up(start + left, ALIGNMENT)
            return cut if size_of(overlap([[cut, usable[-1][1]]], usable)) >= ALIGNMENT else None
        left -= end - start
    return None


def _cut(entry: srat.Entry, twin: int, cut: int) -> List[srat.Entry]:
    start, end = entry.span
    below = entry.with_span(start, min(cut, end)).in_domain(twin)
    return [below, entry.with_span(cut, end)] if cut < end else [below]


def _nodes(entries: List[srat.Entry], firmware_domains: List[int], parents: Dict[int, int]) -> List[VirtualNode]:
    nodes = []
    for node, domain in enumerate(srat.domains_by_node(entries)):
        own = [entry for entry in entries if entry.is_enabled and entry.domain == domain]
        nodes.append(
            VirtualNode(
                id=node,
                physical=firmware_domains.index(parents.get(domain, domain)),
                is_system=domain in parents,
                cpu_ids={entry.cpu_id for entry in own if entry.cpu_id is not None},
                ranges=sorted(entry.span for entry in own if entry.is_memory),
            )
        )
    return nodes
