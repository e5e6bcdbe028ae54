"""Which plain settings can change while jobs run. Any that is not known to be harmless is taken to be harmful."""

import fnmatch
from typing import Optional, Sequence

from . import meaning, paths
from .table import SETTINGS

# These change only how fast or how often the kernel does something, or what it logs.
_ANY_VALUE = (
    *("vm.dirty_*", "vm.stat_interval", "vm.page-cluster", "vm.extfrag_threshold"),
    *("kernel.numa_balancing_*", "kernel.sched_*_ns", "kernel.timer_migration", "kernel.printk*"),
    *("kernel.hung_task_warnings", "net.core.busy_poll", "net.core.busy_read"),
    *("net.core.netdev_budget*", "net.ipv4.tcp_slow_start_after_idle", "net.ipv4.tcp_mtu_probing"),
    *("net.ipv4.tcp_no_metrics_save", "/sys/block/*/queue/read_ahead_kb", "/sys/class/bdi/*/read_ahead_kb"),
)
# At 0 the kernel would run out of memory before it gave up cached directory entries.
_UNLESS_ZERO = ("vm.vfs_cache_pressure",)
# Limits, which a job may already be past if they are lowered.
_IF_RAISED = (
    *("fs.file-max", "fs.nr_open", "fs.aio-max-nr", "fs.inotify.max_*", "fs.pipe-max-size", "vm.max_map_count"),
    *("kernel.pid_max", "kernel.threads-max", "kernel.shmmax", "kernel.shmall", "kernel.shmmni", "kernel.sem"),
    *("kernel.msgm*", "kernel.keys.*max*", "user.max_*", "net.core.?mem_*", "net.core.optmem_max"),
    *("net.core.somaxconn", "net.core.netdev_max_backlog", "net.ipv4.tcp_?mem", "net.ipv4.tcp_mem"),
    *("net.ipv4.tcp_max_syn_backlog", "net.ipv?.neigh.*.gc_thresh?", "net.netfilter.nf_conntrack_max"),
)


def _is_among(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def _is_raised(now: str, wanted: str) -> bool:
    pairs = [(meaning.number(old), meaning.number(new)) for old, new in zip(now.split(), wanted.split())]
    return bool(pairs) and all(old is not None and new is not None and new >= old for old, new in pairs)


def is_safe(path: str, now: Optional[str], wanted: Optional[str], vouched_for: Sequence[str]) -> bool:
    """wanted is None where the original value returns, which only the node knows."""
    name, entry = paths.dotted(path), next((each for each in SETTINGS if each.path == path), None)
    if _is_among(name, [*_ANY_VALUE, *vouched_for]):
        return True
    value = wanted and meaning.target(wanted, now, path)
    if _is_among(name, _UNLESS_ZERO):
        return bool(value and meaning.number(value))
    if entry:
        return entry.is_safe_under_jobs and not (entry.unsafe_values and value in (None, *entry.unsafe_values))
    return now is not None and value is not None and _is_among(name, _IF_RAISED) and _is_raised(now, value)
