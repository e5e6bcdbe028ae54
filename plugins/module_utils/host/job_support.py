"""What a node's C library, allocators, kernel and site settings offer to jobs."""

import os
from typing import Dict, List, Optional

from ..common import Record
from . import cgroups
from .tree import Host

# mimalloc 3 takes no hugetlb pages on demand.
ALLOCATORS = {"libhugetlbfs": ("libhugetlbfs.so", "libhugetlbfs.so.0"), "mimalloc": ("libmimalloc.so.2",)}
ACCOUNTING = "memory_hugetlb_accounting"
PTRACE_SCOPE = "/proc/sys/kernel/yama/ptrace_scope"


class SiteSysctl(Record):
    value: str
    place: str


class JobSupport(Record):
    glibc: Optional[str]
    allocators: List[str]
    can_limit_hugetlb: bool
    ptrace_scope: Optional[int]
    site_sysctls: Dict[str, SiteSysctl]


def library_of(host: Host, allocator: str) -> Optional[str]:
    machine = host.ask("the architecture", lambda: os.uname().machine)
    directories = ("/usr/local/lib64", "/usr/local/lib", "/usr/lib64", f"/usr/lib/{machine}-linux-gnu")
    paths = (f"{directory}/{name}" for directory in directories for name in ALLOCATORS[allocator])
    return next(filter(host.exists, paths), None)


def _glibc() -> str:
    return (os.confstr("CS_GNU_LIBC_VERSION") or "").partition(" ")[2]


def read_job_support(host: Host, site_sysctls: Dict[str, SiteSysctl]) -> JobSupport:
    return {
        "glibc": None if host.is_capture else host.ask("the version of glibc", _glibc),
        "allocators": [name for name in ALLOCATORS if library_of(host, name)],
        "can_limit_hugetlb": "hugetlb" in (host.read(f"{cgroups.ROOT}/cgroup.controllers") or "").split(),
        "ptrace_scope": host.read_int(PTRACE_SCOPE),
        "site_sysctls": site_sysctls,
    }
