"""hugetlb pages for the heap of an unmodified program, by whatever the node's distribution has."""

import os
import re
from typing import Dict, Iterator, List, Optional, cast

from ..common import PREFIX, Json
from ..drivers import allocator
from ..drivers.allocator import GLIBC, LIBHUGETLBFS, MIMALLOC
from ..drivers.schedulers import services
from ..drivers.systemd.placement import AS_A_JOB
from ..host import cgroups, tasks
from ..host.job_support import library_of
from ..planning.context import Context
from ..planning.pools import is_gigantic
from ..policy.variables import AUTO
from ..settings import checks
from ..state import store
from ..state.live import LiveNode
from ..values import sizes, versions
from . import hugetlb_limits
from .area import Area, awaits_idle, deferred

_MIMALLOCS_PAGE_KIB = 2 * sizes.MIB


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


def _settings(section: Json, live: LiveNode) -> Optional[allocator.HeapSettings]:
    library = None if section["method"] == GLIBC else library_of(live.host, section["method"])
    if section["method"] != GLIBC and library is None:
        return None
    settings = allocator.settings_for(section["method"], section["size_kib"], library)
    return {**settings, "is_for_all": section["is_for_all"]}


def _awaits_limits(live: LiveNode) -> bool:
    return "hugetlb_limits" in live.generation["sections"] and awaits_idle(live, hugetlb_limits.UNIT_FILE)


class HugeMalloc(Area):
    name = "huge_malloc"

    def plan(self, context: Context) -> Optional[Json]:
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
                reason = f"it has no pages to use; add {{size: 2M, overcommit: 100%}} to {PREFIX}hugepages"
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

    def gains(self, section: Json) -> List[str]:
        whom = "every job" if section["is_for_all"] else "a job that asks"
        return [f"malloc on {sizes.render(section['size_kib'])} pages for {whom}, through {section['method']}"]

    def files(self, section: Json, live: LiveNode) -> Dict[str, str]:
        settings = _settings(section, live)
        if settings is None or _awaits_limits(live):
            return {}
        return {
            allocator.SETTINGS: store.encode(dict(settings)).decode(),
            allocator.MODULEFILE: allocator.modulefile(settings),
        }

    def verify(self, section: Json, live: LiveNode) -> Iterator[checks.Check]:
        host, wanted = live.host, "a heap on hugetlb pages"
        settings = cast(Optional[allocator.Allocator], store.load(host, allocator.SETTINGS))
        if _awaits_limits(live):
            yield deferred("huge_malloc.heap", wanted)
        elif settings is None:
            yield checks.Check("huge_malloc.heap", checks.FAIL, wanted, f"no {section['method']}", checks.REAPPLY)
        else:
            yield from self._heap(settings, section["size_kib"], live)
            if settings["library"]:
                yield self._daemons(settings["library"], live)

    @staticmethod
    def _heap(settings: allocator.Allocator, size_kib: int, live: LiveNode) -> Iterator[checks.Check]:
        """dd allocates a buffer, and reads its own status into it."""
        host, wanted = live.host, "a heap on hugetlb pages"
        variables = [f"{name}={value}" for name, value in allocator.additions(settings, {}).items()]
        as_a_job = AS_A_JOB if host.exists(cgroups.JOBS) else ()
        output = host.run([*as_a_job, "env", *variables, "dd", "if=/proc/self/status", f"bs={2 * size_kib}K"])
        found = re.search(r"HugetlbPages:\s*([0-9]+)", output.text)
        if found is None:
            yield checks.Check("huge_malloc.heap", checks.UNKNOWN, wanted, output.error.strip(), checks.NEEDS_ROOT)
        # Running jobs may hold every page, and that proves nothing.
        elif int(found.group(1)) or not services.has_any_jobs(host):
            hint = "No huge page was to be had, or the allocator ignores them; see /proc/meminfo."
            yield checks.judged("huge_malloc.heap", found.group(1) != "0", wanted, f"{found.group(1)} KiB", hint)

    @staticmethod
    def _daemons(library: str, live: LiveNode) -> checks.Check:
        host, mark = live.host, re.compile(b"(^|\0)LD_PRELOAD=[^\0]*" + re.escape(os.fsencode(library)))
        loaded = [pid for pid in host.numbered("/proc") if mark.search(host.read_bytes(f"/proc/{pid}/environ") or b"")]
        threads = (tasks.read_thread(host, f"/proc/{pid}") for pid in loaded if tasks.is_roots(host, pid))
        daemons = [thread for thread in threads if thread and re.match(r"/system\.slice/.*\.service", thread.cgroup)]
        hint = "Take the preload out of that unit, and out of /etc/environment and systemd's DefaultEnvironment=."
        return checks.none_of("huge_malloc.daemons", "no daemon with the jobs' allocator", daemons, hint)
