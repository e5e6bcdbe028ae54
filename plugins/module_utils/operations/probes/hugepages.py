"""Random writes on base pages, THP and hugetlb. A kind counts only if the kernel says that it backed the memory."""

from typing import Dict, List, Mapping

from ...host import topology
from ...values import sizes
from ...values.probe_catalog import UNSUPPORTED
from .results import Measurement, Stopped
from .session import Session

_LEAST_KIB = 256 * sizes.MIB
_ENOUGH_BACKED = 0.9


def _hugetlb_sizes(session: Session) -> List[int]:
    """Those with free pages or pages on demand, the smallest first."""
    return [
        size_kib
        for size_kib in topology.read_hugepages(session.host)["sizes_kib"]
        for directory in [f"{topology.HUGEPAGES}/hugepages-{size_kib}kB"]
        if any(session.host.read_int(f"{directory}/{name}") for name in ("free_hugepages", "nr_overcommit_hugepages"))
    ]


def backed_share(kind: str, found: Mapping[str, float], kib: int) -> float:
    backed = {"base": found["rss_kib"] - found["thp_kib"], "thp": found["thp_kib"], "hugetlb": found["hugetlb_kib"]}
    return backed[kind] / kib


def _run(session: Session, kind: str, kib: int, page_kib: int = 0) -> Dict[str, float]:
    found = session.run("hugepages", kind=kind, mib=kib // sizes.MIB, cpu=session.cpus[-1], ms=100, page_kib=page_kib)
    return {**found, "kib": kib, "backed_share": backed_share(kind, found, kib)}


def measure(session: Session) -> Measurement:
    # Past the caches, or the loop would time those; and in whole THPs.
    thp_kib = (session.host.read_int("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size") or 2 << 20) >> 10
    kib = sizes.round_up(max(_LEAST_KIB, 4 * session.cache_kib({session.cpus[-1]})), thp_kib)
    session.require_memory(kib)
    runs = {kind: _run(session, kind, kib) for kind in ("base", "thp")}
    reason = "the node has no free hugetlb page, and none on demand"
    for page_kib in _hugetlb_sizes(session):
        try:
            runs["hugetlb"] = _run(session, "hugetlb", sizes.round_up(kib, page_kib), page_kib=page_kib)
            break
        except Stopped as stop:
            if stop.status != UNSUPPORTED:
                raise
            reason = str(stop)
    metrics = {f"{kind}_per_us": run["per_us"] for kind, run in runs.items() if run["backed_share"] >= _ENOUGH_BACKED}
    return Measurement(metrics, {"hugetlb": {"backed_share": 0, "reason": reason}, **runs})
