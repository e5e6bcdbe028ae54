"""Every plain setting: a file under /proc/sys or /sys, and the value that it is to hold.

An entry gives a setting its variable, argument spec, reference entry, profile values, line in the plan, apply, undo,
check and conflicts with TuneD. See docs/development/adding-a-setting.md.
"""

import posixpath
from typing import Dict, Mapping, NamedTuple, Tuple, Union

from ..host.kernel import THP
from ..host.topology import CPU, NODE
from .paths import dotted, sysctl

# The area, and the role, of the site's own mappings and of each entry that names no other.
GENERAL = "settings"


class Integer(NamedTuple):
    least: int
    most: int


class Switch(NamedTuple):
    """True or false, written as 1 or 0."""


class Choice(NamedTuple):
    words: Tuple[str, ...]


class Word(NamedTuple):
    """One of the words that the node's driver offers."""

    example: str


class Fixed(NamedTuple):
    """No variable: the setting comes with its area."""

    # It may name the area's own values, in braces.
    value: str
    only_with: str = ""


class Setting(NamedTuple):
    name: str
    path: str
    kind: Union[Integer, Switch, Choice, Word, Fixed]
    description: str
    # Each profile builds on the one before it, so name only those in which the value changes.
    profiles: Mapping[str, Union[int, str]] = {}
    # Whether a wrong value at boot closes the node to jobs.
    blocks: bool = False
    # Whether a running job comes to no harm when it changes, unless it is to one of these values.
    is_safe_under_jobs: bool = False
    unsafe_values: Tuple[str, ...] = ()
    # A pattern for TuneD's own "plugin/option" for it. Its [sysctl] and [sysfs] are matched by the path.
    tuned: str = ""
    # The kernel argument that also sets it, beside sysctl.NAME=, and the CONFIG_ option without which it is absent.
    argument: str = ""
    kernel_option: str = ""
    area: str = GENERAL
    # What the plan and the check call a file under /sys, in place of its path, and the unit of its value.
    label: str = ""
    unit: str = ""

    @property
    def keys(self) -> Tuple[str, ...]:
        """Its place in its area's part of a generation. Moving it would make every tuned node differ from its plan."""
        released = {"thp": (posixpath.basename(self.path),), "memory": ("sysctls", dotted(self.path))}
        return released.get(self.area, (self.name,))

    @property
    def check_id(self) -> str:
        return f"{self.area}.{self.keys[-1].rpartition('.')[2]}"


SETTINGS = (
    Setting(
        "thp",
        f"{THP}/enabled",
        Choice(("always", "madvise", "never")),
        "Which memory gets transparent huge pages.",
        profiles={"throughput": "always"},
        tuned="vm/transparent_hugepages?",
        argument="transparent_hugepage",
        kernel_option="TRANSPARENT_HUGEPAGE",
        area="thp",
        label="mode of transparent huge pages",
    ),
    Setting(
        "thp_defrag",
        f"{THP}/defrag",
        Choice(("always", "defer", "defer+madvise", "madvise", "never")),
        "How the kernel compacts memory for transparent huge pages.",
        profiles={"throughput": "defer+madvise"},
        is_safe_under_jobs=True,
        tuned=r"vm/transparent_hugepage\.defrag",
        kernel_option="TRANSPARENT_HUGEPAGE",
        area="thp",
        label="compaction for transparent huge pages",
    ),
    Setting(
        "governor",
        f"{CPU}/cpu*/cpufreq/scaling_governor",
        Word("performance"),
        "The frequency governor of every CPU.",
        profiles={"throughput": "performance"},
        tuned="cpu/governor",
        area="power",
        label="CPU frequency governor",
    ),
    Setting(
        "zone_reclaim",
        sysctl("vm.zone_reclaim_mode"),
        Switch(),
        "Whether a NUMA node's own file cache is dropped before another's free memory is used.",
        profiles={"throughput": 0, "low_noise": 1, "partitioned": 0},
        blocks=True,
        is_safe_under_jobs=True,
        area="memory",
    ),
    Setting(
        "swappiness",
        sysctl("vm.swappiness"),
        Integer(0, 100),
        "How readily memory goes to swap.",
        profiles={"throughput": 1, "partitioned": 0},
        blocks=True,
        # At 0, a job that reaches its memory limit is killed where it would have swapped.
        is_safe_under_jobs=True,
        unsafe_values=("0",),
        area="memory",
    ),
    Setting(
        "numa_balancing",
        sysctl("kernel.numa_balancing"),
        Switch(),
        "Whether the kernel moves pages to where they are used.",
        profiles={"low_noise": 0},
        blocks=True,
        is_safe_under_jobs=True,
        argument="numa_balancing",
        area="memory",
    ),
    Setting(
        "watermark_scale_factor",
        sysctl("vm.watermark_scale_factor"),
        Integer(1, 1000),
        "How much memory background reclaim keeps free, in parts of 10,000.",
        profiles={"throughput": 50},
        blocks=True,
        is_safe_under_jobs=True,
        area="memory",
    ),
    Setting(
        "watermark_boost_factor",
        sysctl("vm.watermark_boost_factor"),
        Integer(0, 100000),
        "How much more the kernel reclaims when memory fragments, in parts of 10,000 of the high watermark.",
        profiles={"throughput": 0},
        blocks=True,
        is_safe_under_jobs=True,
        area="memory",
    ),
    Setting(
        "compaction_proactiveness",
        sysctl("vm.compaction_proactiveness"),
        Integer(0, 100),
        "How hard the kernel compacts memory in the background.",
        profiles={"low_noise": 0},
        blocks=True,
        is_safe_under_jobs=True,
        area="memory",
    ),
    Setting(
        "watchdog_cpumask",
        sysctl("kernel.watchdog_cpumask"),
        Fixed("{housekeeping_cpus}"),
        "The lockup detectors run on the housekeeping CPUs only.",
        area="cpu_isolation",
    ),
    Setting(
        "timer_migration",
        sysctl("kernel.timer_migration"),
        Fixed("1"),
        "Timers may leave the job CPUs.",
        area="cpu_isolation",
    ),
    Setting(
        "stat_interval",
        sysctl("vm.stat_interval"),
        Fixed("10"),
        "The worker that gathers memory statistics wakes on each busy CPU once in this many seconds, not every second.",
        area="cpu_isolation",
    ),
    Setting(
        "percpu_pagelist_high_fraction",
        sysctl("vm.percpu_pagelist_high_fraction"),
        Fixed("1000000", only_with="short_page_lists"),
        "With virtual NUMA, each CPU's list of free pages stays at the kernel's minimum. A tickless CPU never gives "
        "those pages back, and each of them cuts a run of free memory in two.",
        area="cpu_isolation",
    ),
    Setting(
        "khugepaged",
        f"{THP}/khugepaged/scan_sleep_millisecs",
        Fixed("3600000"),
        "khugepaged scans once an hour, since each scan preempts every CPU that has faulted in pages since the last.",
        area="cpu_isolation",
        label="pause between khugepaged's scans",
        unit="ms",
    ),
)
WITH_VARIABLES = {setting.name: setting for setting in SETTINGS if not isinstance(setting.kind, Fixed)}

CPU_MASKS = {
    "workqueues": "/sys/devices/virtual/workqueue/cpumask",
    "writeback": "/sys/bus/workqueue/devices/writeback/cpumask",
    "new_interrupts": "/proc/irq/default_smp_affinity",
}
# By variable: the files whose values an area works out for itself.
WORKED_OUT: Dict[str, Tuple[str, ...]] = {
    "hugepages": (
        *(sysctl(f"vm.nr_{name}") for name in ("hugepages", "hugepages_mempolicy", "overcommit_hugepages")),
        "/sys/kernel/mm/hugepages/*/nr_*",
        f"{NODE}/node*/hugepages/*/nr_hugepages",
    ),
    "idle_latency_us": (f"{CPU}/cpu*/cpuidle/state*/disable",),
    "cpu_isolation": (CPU_MASKS["workqueues"], CPU_MASKS["writeback"]),
}
