"""What a node's C library, allocators, kernel and site settings offer to jobs."""

import os
import re
from typing import Dict, Optional

from ..common import Json
from . import cgroups
from .tree import Host

MEMORY_SYSCTLS = {
    "zone_reclaim": "vm.zone_reclaim_mode",
    "swappiness": "vm.swappiness",
    "numa_balancing": "kernel.numa_balancing",
    "watermark_scale_factor": "vm.watermark_scale_factor",
    "watermark_boost_factor": "vm.watermark_boost_factor",
    "compaction_proactiveness": "vm.compaction_proactiveness",
}
# mimalloc 3 takes no hugetlb pages on demand.
ALLOCATORS = {"libhugetlbfs": ("libhugetlbfs.so", "libhugetlbfs.so.0"), "mimalloc": ("libmimalloc.so.2",)}
ACCOUNTING = "memory_hugetlb_accounting"
PTRACE_SCOPE = "/proc/sys/kernel/yama/ptrace_scope"


def library_of(host: Host, allocator: str) -> Optional[str]:
    directories = ("/usr/local/lib64", "/usr/local/lib", "/usr/lib64", f"/usr/lib/{os.uname().machine}-linux-gnu")
    paths = (f"{directory}/{name}" for directory in directories for name in ALLOCATORS[allocator])
    return next(filter(host.exists, paths), None)


def _site_sysctls(host: Host) -> Dict[str, Json]:
    """The distribution's own, under /usr, are only defaults."""
    paths = [f"/etc/sysctl.d/{name}" for name in host.names("/etc/sysctl.d") if name.endswith(".conf")]
    return {
        name.replace("/", "."): {"value": value, "place": path}
        for path in [*paths, "/etc/sysctl.conf"]
        for name, value in re.findall(r"(?m)^\s*-?([\w./]+)\s*=\s*(\S+)", host.read(path) or "")
        if name.replace("/", ".") in MEMORY_SYSCTLS.values()
    }


def read_job_support(host: Host) -> Json:
    return {
        "glibc": None if host.is_capture else (os.confstr("CS_GNU_LIBC_VERSION") or "").partition(" ")[2],
        "allocators": [name for name in ALLOCATORS if library_of(host, name)],
        "can_limit_hugetlb": "hugetlb" in (host.read(f"{cgroups.ROOT}/cgroup.controllers") or "").split(),
        "ptrace_scope": host.read_int(PTRACE_SCOPE),
        "site_sysctls": _site_sysctls(host),
    }
