"""hugetlb pages for the heap of an unmodified program, by whatever the node's distribution has."""

import os
import re
from typing import Dict, Iterator, List, Optional

from ..common import PREFIX
from ..drivers import allocator
from ..drivers.allocator import GLIBC, LIBHUGETLBFS, MIMALLOC
from ..drivers.schedulers import services
from ..drivers.schedulers.new_limits import awaits_idle, deferred
from ..drivers.systemd.as_a_job import run_as_a_job
from ..host import cgroups, tasks
from ..host.job_support import library_of
from ..planning.context import Context
from ..planning.pools import is_gigantic
from ..policy.variables import AUTO
from ..settings import checks
from ..settings.checks import Check, Rule
from ..state import documents
from ..state.live import LiveNode
from ..state.sections import HugeMallocSection
from ..values import sizes, versions
from . import hugetlb_limits
from .area import Area

_MIMALLOCS_PAGE_KIB = 2 * sizes.MIB
_HEAP = Rule(
    "huge_malloc.heap",
    "A job's malloc can get huge pages",
    "A job's malloc does not get huge pages",
    "No huge page was free, or the allocator ignores them. See /proc/meminfo.",
)
_WANTED_HEAP = "a heap on hugetlb pages"
_DAEMONS = Rule(
    "huge_malloc.daemons",
    "No daemon has loaded the allocator that is meant for jobs",
    "A daemon has loaded the allocator that is meant for jobs",
    "Take the preload out of that unit, and out of /etc/environment and systemd's DefaultEnvironment=.",
)


def _methods(glibc: Optional[str]) -> List[str]:
    """Those that work, the best first. 2.34 took away libhugetlbfs's hook, and 2.35 brought the tunable."""
    if not glibc or versions.order(glibc) >= versions.order("2.35"):
        return [GLIBC, MIMALLOC]
    return [MIMALLOC] if versions.order(glibc) >= versions.order("2.34") else [LIBHUGETLBFS, MIMALLOC]


def _page_sizes(context: Context, with_pools: bool) -> List[int]:
    """Every process takes at least one, so never gigantic pages. A pool may be meant for something else."""
    pages = context.sections.get("hugepages", {})
    supplies = pages.get("overcommit", []) + (pages.get("pools", []) if with_pools else [])
    return sorted(each["size_kib"] for each in supplies if each["count"] and not is_gigantic(each["size_kib"]))


def _settings(section: HugeMallocSection, live: LiveNode) -> Optional[allocator.HeapSettings]:
    library = None if section["method"] == GLIBC else library_of(live.host, section["method"])
    if section["method"] != GLIBC and library is None:
        return None
    settings = allocator.settings_for(section["method"], section["size_kib"], library)
    return {**settings, "is_for_all": section["is_for_all"]}


def _awaits_limits(live: LiveNode) -> bool:
    return "hugetlb_limits" in live.generation["sections"] and awaits_idle(live.host, hugetlb_limits.UNIT_FILE)


class HugeMalloc(Area[HugeMallocSection]):
    name = "huge_malloc"
    heading = "Huge pages for malloc"

    def plan(self, context: Context) -> Optional[HugeMallocSection]:
        values, support = context.values, context.facts["job_support"]
        if values["huge_malloc"] == "none":
            return None
        is_asked_for = context.policy.is_explicit("huge_malloc")
        page_sizes = _page_sizes(context, with_pools=is_asked_for)
        method = self._method(context)
        if method == MIMALLOC:
            page_sizes = [size_kib for size_kib in page_sizes if size_kib == _MIMALLOCS_PAGE_KIB]
        if not page_sizes:
            if is_asked_for:
                reason = f"no suitable pages are planned; add {{size: 2M, overcommit: 100%}} to {PREFIX}hugepages"
                raise context.policy.refusal("huge_malloc", reason)
            return None
        if method != GLIBC and method not in support["allocators"] and not is_asked_for:
            context.warnings.append(f"Huge-page malloc needs {method} here; set {PREFIX}huge_malloc to install it.")
            return None
        is_on_demand = any(limit["count"] for limit in context.sections["hugepages"]["overcommit"])
        limits = context.sections.get("hugetlb_limits")
        is_limited = limits and not any(pool["bytes"] for pool in limits["pools"])
        is_unlimited = is_on_demand and not is_limited and values["hugetlb_limits"] is not False
        if is_unlimited and is_asked_for and "virtual_numa" not in context.sections:
            context.blockers.append(
                "Huge-page malloc would take jobs past their memory limits. Use a pool alone, or on cgroup v2 an "
                f"overcommit alone; on a node that runs one job at a time, set {PREFIX}hugetlb_limits=false."
            )
        return {
            "method": method,
            "size_kib": page_sizes[0],
            "is_for_all": values["huge_malloc"] == "all",
            "package": values["huge_malloc_package"],
        }

    @staticmethod
    def _method(context: Context) -> str:
        glibc, chosen = context.facts["job_support"]["glibc"], context.values["huge_malloc_method"]
        if glibc and chosen not in (AUTO, *_methods(glibc)):
            reason = f"that does not work with glibc {glibc}; write {' or '.join(_methods(glibc))}"
            raise context.policy.refusal("huge_malloc_method", reason)
        return _methods(glibc)[0] if chosen == AUTO else str(chosen)

    def gains(self, section: HugeMallocSection) -> List[str]:
        whom = "every job" if section["is_for_all"] else "a job that asks"
        return [f"malloc on {sizes.render(section['size_kib'])} pages for {whom}, through {section['method']}"]

    def files(self, section: HugeMallocSection, live: LiveNode) -> Dict[str, str]:
        settings = _settings(section, live)
        if settings is None or _awaits_limits(live):
            return {}
        return {
            allocator.SETTINGS: documents.encode(dict(settings)).decode(),
            allocator.MODULEFILE: allocator.modulefile(settings),
        }

    def verify(self, section: HugeMallocSection, live: LiveNode) -> Iterator[Check]:
        host = live.host
        settings = documents.Document(allocator.SETTINGS, allocator.Allocator).load(host)
        if _awaits_limits(live):
            yield deferred(_HEAP, _WANTED_HEAP)
        elif settings is None:
            yield _HEAP.result(checks.FAIL, _WANTED_HEAP, f"no {section['method']}", checks.REAPPLY)
        else:
            yield from self._heap(settings, section["size_kib"], live)
            if settings["library"]:
                yield self._daemons(settings["library"], live)

    @staticmethod
    def _heap(settings: allocator.Allocator, size_kib: int, live: LiveNode) -> Iterator[Check]:
        """dd allocates a buffer, and reads its own status into it."""
        host = live.host
        variables = [f"{name}={value}" for name, value in allocator.additions(settings, {}).items()]
        argv = ["env", *variables, "dd", "if=/proc/self/status", f"bs={2 * size_kib}K"]
        output = run_as_a_job(host, argv) if host.exists(cgroups.JOBS) else host.run(argv)
        found = re.search(r"HugetlbPages:\s*([0-9]+)", output.text)
        if found is None:
            yield _HEAP.unknown("No test job could be started to try malloc", _WANTED_HEAP, output.error.strip())
        # Running jobs may hold every page, and that proves nothing.
        elif int(found.group(1)) or not services.has_any_jobs(host):
            yield _HEAP.judged(found.group(1) != "0", _WANTED_HEAP, f"{found.group(1)} KiB")

    @staticmethod
    def _daemons(library: str, live: LiveNode) -> Check:
        host, mark = live.host, re.compile(b"(^|\0)LD_PRELOAD=[^\0]*" + re.escape(os.fsencode(library)))
        loaded = [pid for pid in host.numbered("/proc") if mark.search(host.read_bytes(f"/proc/{pid}/environ") or b"")]
        threads = (tasks.read_thread(host, f"/proc/{pid}") for pid in loaded if tasks.is_roots(host, pid))
        daemons = [thread for thread in threads if thread and re.match(r"/system\.slice/.*\.service", thread.cgroup)]
        return _DAEMONS.none_of("no daemon with the jobs' allocator", daemons)
