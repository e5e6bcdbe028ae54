"""Every plain setting: a file under /proc/sys or /sys, or an option of a network card, and its value.

An entry gives a setting its variable, argument spec, reference entry, profile values, line in the plan, apply, undo,
check, conflicts with TuneD and range in a search. See docs/development/adding-a-setting.md.
"""

import posixpath
from typing import Dict, Mapping, NamedTuple, Optional, Tuple, Union

from ..host.kernel import THP
from ..host.topology import CPU, NODE
from .paths import DEBUG, MACHINE_CHECK_INTERVAL, NMI_WATCHDOG, NO_TURBO, dotted, sysctl

# The area, and the role, of the site's own mappings and of each entry that names no other.
GENERAL = "settings"
# The area of the settings that go by device, and the two kinds of device.
DEVICES, DISK, CARD = "devices", "disk", "network card"


class Integer(NamedTuple):
    least: int
    most: int
    # The words that it also takes, each with what is written for it.
    words: Mapping[str, Union[int, str]] = {}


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


class Options(NamedTuple):
    """A mapping of ethtool's own options for a network card."""

    numbers: Tuple[str, ...] = ()
    # None stands for any name, since each driver has its own.
    switches: Optional[Tuple[str, ...]] = ()
    # Whether the card tells the highest number that it takes.
    has_maximums: bool = False


class Setting(NamedTuple):
    name: str
    # For a network card, the ethtool command that shows it.
    path: str
    kind: Union[Integer, Switch, Choice, Word, Fixed, Options]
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
    # Where other kernels or drivers keep it. The first place that a node has is used.
    elsewhere: Tuple[str, ...] = ()
    # The file beside it that lists the words that this node takes.
    offered_in: str = ""
    # The entries whose files read otherwise once this one has changed, so that their originals are recorded first.
    affects: Tuple[str, ...] = ()
    # What a search tries where the site names no settings. "80%" is that share of today's clock.
    search: Tuple[Union[int, str], ...] = ()

    @property
    def places(self) -> Tuple[str, ...]:
        return (self.path, *self.elsewhere)

    @property
    def device(self) -> str:
        """For an entry of DEVICE_SETTINGS."""
        return CARD if isinstance(self.kind, Options) else DISK

    @property
    def fails_if_missing(self) -> bool:
        """The plan gives a node such a value of a profile only if it has the setting, so it has been lost since."""
        return bool(self.profiles) and self.area != GENERAL

    @property
    def keys(self) -> Tuple[str, ...]:
        """Its place in its area's part of a generation. Moving it would make every tuned node differ from its plan."""
        released = {"thp": (posixpath.basename(self.path),), "memory": ("sysctls", dotted(self.path))}
        return released.get(self.area, (self.name,))

    @property
    def check_id(self) -> str:
        return f"{self.area}.{self.keys[-1].rpartition('.')[2]}"


_CLOCKS = ("min_frequency_khz", "max_frequency_khz", "min_perf_pct", "max_perf_pct")
_KHZ, _NS, _MS = Integer(100_000, 20_000_000), Integer(0, 10**9), Integer(0, 10**7)
_BIASES = {"performance": 0, "balance_performance": 4, "normal": 6, "balance_power": 8, "power": 15, "powersave": 15}


def _of_cpus(name: str, path: str, kind: Union[Integer, Switch, Choice], label: str, description: str) -> Setting:
    unit = {"khz": "kHz", "pct": "percent"}.get(name.rpartition("_")[2], "")
    return Setting(name, f"{CPU}/{path}", kind, description, area="power", label=label, unit=unit)


def _of_the_scheduler(name: str, kind: Integer, label: str, description: str) -> Setting:
    """Linux 5.13 moved these from /proc/sys/kernel to debugfs."""
    file = name.replace("sched_", "").replace("numa_balancing_", "numa_balancing/")
    return Setting(
        name,
        f"{DEBUG}/sched/{file}",
        kind,
        description,
        is_safe_under_jobs=True,
        tuned=f"scheduler/{name}",
        label=label,
        unit={"ns": "ns", "ms": "ms", "mb": "MB"}.get(name.rpartition("_")[2], ""),
        elsewhere=(sysctl(f"kernel.{name}"),),
    )


def _dirty_limit(name: str, kind: Integer, description: str) -> Setting:
    return Setting(name, sysctl(f"vm.{name}"), kind, description, is_safe_under_jobs=True, tuned=f"vm/{name}")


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
        search=("always", "madvise", "never"),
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
        search=("always", "defer+madvise"),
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
        affects=("energy_perf_preference",),
        search=("performance", "schedutil", "powersave"),
    ),
    _of_cpus(
        "energy_perf_bias",
        "cpu*/power/energy_perf_bias",
        Integer(0, 15, _BIASES),
        "energy and performance bias",
        "How an Intel CPU weighs speed (0) against energy (15).",
    )._replace(tuned="cpu/energy_perf_bias"),
    _of_cpus(
        "energy_perf_preference",
        "cpu*/cpufreq/energy_performance_preference",
        Choice(("performance", "balance_performance", "balance_power", "power")),
        "energy and performance preference",
        "What a CPU that picks its own frequency aims at. The governor performance allows only performance.",
    )._replace(tuned="cpu/energy_performance_preference"),
    _of_cpus(
        "boost",
        "cpufreq/boost",
        Switch(),
        "CPU boost switch",
        "Whether the CPUs may run above their base frequency, which Intel calls turbo.",
    )._replace(
        tuned="cpu/boost", elsewhere=(NO_TURBO, f"{CPU}/cpu*/cpufreq/boost"), affects=_CLOCKS, search=(True, False)
    ),
    _of_cpus(
        "min_perf_pct",
        "intel_pstate/min_perf_pct",
        Integer(0, 100),
        "lowest CPU performance",
        "The lowest performance that intel_pstate may pick, as a percentage of the highest.",
    )._replace(tuned="cpu/min_perf_pct"),
    _of_cpus(
        "max_perf_pct",
        "intel_pstate/max_perf_pct",
        Integer(1, 100),
        "highest CPU performance",
        "The highest performance that intel_pstate may pick, as a percentage.",
    )._replace(tuned="cpu/max_perf_pct", affects=("min_perf_pct",), search=(100, 85, 70)),
    _of_cpus(
        "min_frequency_khz",
        "cpu*/cpufreq/scaling_min_freq",
        _KHZ,
        "lowest CPU frequency",
        "The lowest frequency of every CPU, in kHz.",
    ),
    _of_cpus(
        "max_frequency_khz",
        "cpu*/cpufreq/scaling_max_freq",
        _KHZ,
        "highest CPU frequency",
        "The highest frequency of every CPU, in kHz.",
    )._replace(affects=("min_frequency_khz",), search=("85%", "70%")),
    _of_cpus(
        "uncore_min_khz",
        "intel_uncore_frequency/*/min_freq_khz",
        _KHZ,
        "lowest uncore frequency",
        "The lowest frequency of an Intel CPU's shared caches and memory controllers, in kHz.",
    )._replace(tuned="uncore/min_freq_khz"),
    _of_cpus(
        "uncore_max_khz",
        "intel_uncore_frequency/*/max_freq_khz",
        _KHZ,
        "highest uncore frequency",
        "The highest frequency of an Intel CPU's shared caches and memory controllers, in kHz.",
    )._replace(tuned="uncore/max_freq_khz", search=("85%", "70%")),
    _of_cpus(
        "resume_latency_us",
        "cpu*/power/pm_qos_resume_latency_us",
        Integer(0, 10**9, {"n/a": "n/a"}),
        "limit on a CPU's time to wake",
        "The most microseconds that a CPU may take to wake. 0 is no limit, and with n/a a CPU never sleeps.",
    )._replace(tuned="cpu/pm_qos_resume_latency_us"),
    Setting(
        "platform_profile",
        "/sys/firmware/acpi/platform_profile",
        Choice(("low-power", "cool", "quiet", "balanced", "balanced-performance", "performance")),
        "How the firmware weighs speed against power, heat and noise.",
        tuned="acpi/platform_profile",
        area="power",
        label="ACPI platform profile",
        offered_in="platform_profile_choices",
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
        search=(True, False),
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
        search=(True, False),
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
    _dirty_limit(
        "dirty_ratio", Integer(0, 100), "The percentage of available memory that may be unwritten before writers wait."
    ),
    _dirty_limit("dirty_bytes", Integer(8192, 10**12 - 1), "The bytes that may be unwritten before writers wait."),
    _dirty_limit(
        "dirty_background_ratio",
        Integer(0, 100),
        "The percentage of available memory that may be unwritten before the kernel starts to write it.",
    ),
    _dirty_limit(
        "dirty_background_bytes",
        Integer(1, 10**12 - 1),
        "The bytes that may be unwritten before the kernel starts to write them.",
    ),
    Setting(
        "ksm",
        "/sys/kernel/mm/ksm/run",
        Switch(),
        "Whether the kernel looks for identical pages and merges them.",
        label="switch for merging identical pages",
    ),
    Setting(
        "machine_check_interval",
        MACHINE_CHECK_INTERVAL,
        Integer(0, 86400),
        "The seconds between each x86 CPU's polls for corrected hardware errors. With 0, it never polls.",
        is_safe_under_jobs=True,
        label="pause between polls for hardware errors",
        unit="s",
    ),
    Setting(
        "nmi_watchdog",
        NMI_WATCHDOG,
        Switch(),
        "Whether the kernel interrupts each CPU to see that it has not locked up. Without it, a trial boot that does "
        "lock up needs a hardware watchdog or a BMC.",
        is_safe_under_jobs=True,
    ),
    _of_the_scheduler(
        "sched_base_slice_ns",
        Integer(100_000, 10**9),
        "scheduler's shortest time slice",
        "How many nanoseconds a task runs before another may take its CPU.",
    )._replace(
        tuned="scheduler/sched_(base_slice|min_granularity)_ns",
        elsewhere=(f"{DEBUG}/sched/min_granularity_ns", sysctl("kernel.sched_min_granularity_ns")),
    ),
    _of_the_scheduler(
        "sched_latency_ns",
        Integer(100_000, 10**9),
        "scheduler's period",
        "The nanoseconds within which each task on a CPU gets a turn. Linux 6.6 and later lack it.",
    ),
    _of_the_scheduler(
        "sched_wakeup_granularity_ns",
        _NS,
        "scheduler's wake-up granularity",
        "The lead, in nanoseconds, that a waking task needs to take a CPU. Linux 6.6 and later lack it.",
    ),
    _of_the_scheduler(
        "sched_migration_cost_ns",
        _NS,
        "scheduler's migration cost",
        "For how many nanoseconds after it ran a task is kept on the CPU that has its cache.",
    ),
    _of_the_scheduler(
        "sched_nr_migrate",
        Integer(0, 65535),
        "number of tasks that the scheduler moves at once",
        "How many tasks the load balancer moves in one go.",
    ),
    _of_the_scheduler(
        "sched_tunable_scaling",
        Integer(0, 2),
        "scaling of the scheduler's times",
        "How the scheduler's times grow with the number of CPUs: 0 not at all, 1 by its logarithm, 2 in proportion.",
    ),
    _of_the_scheduler(
        "numa_balancing_scan_delay_ms",
        _MS,
        "delay before NUMA balancing",
        "How many milliseconds a new task runs before NUMA balancing first scans it.",
    ),
    _of_the_scheduler(
        "numa_balancing_scan_period_min_ms",
        _MS,
        "shortest period of NUMA balancing",
        "The fewest milliseconds between NUMA balancing's scans of a task.",
    ),
    _of_the_scheduler(
        "numa_balancing_scan_period_max_ms",
        _MS,
        "longest period of NUMA balancing",
        "The most milliseconds between NUMA balancing's scans of a task.",
    ),
    _of_the_scheduler(
        "numa_balancing_scan_size_mb",
        Integer(1, 10**6),
        "size of a NUMA balancing scan",
        "How many megabytes of a task's memory NUMA balancing scans at a time.",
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
# By variable, the values of a search's default space. Two variables that are no plain settings have a range too.
SEARCH_RANGES: Dict[str, Tuple[Union[int, str], ...]] = {
    **{setting.name: setting.search for setting in SETTINGS if setting.search},
    "idle_latency_us": (10, "keep"),
    "smt": (True, False),
}
# Each pair is a lowest and a highest value.
RANGES = (
    ("min_perf_pct", "max_perf_pct"),
    ("min_frequency_khz", "max_frequency_khz"),
    ("uncore_min_khz", "uncore_max_khz"),
)

_COALESCING = (
    *(
        f"{way}-{what}{when}"
        for way in ("rx", "tx")
        for what in ("usecs", "frames")
        for when in ("", "-irq", "-low", "-high")
    ),
    *("stats-block-usecs", "pkt-rate-low", "pkt-rate-high", "sample-interval"),
)
# Each variable takes one value for all devices of its kind, or a mapping of patterns for their names to values.
DEVICE_SETTINGS = (
    Setting(
        "disk_scheduler",
        "/sys/block/*/queue/scheduler",
        Choice(("none", "mq-deadline", "kyber", "bfq")),
        "The I/O scheduler of each disk.",
        tuned="disk/elevator",
        area=DEVICES,
        label="I/O scheduler",
    ),
    Setting(
        "disk_read_ahead_kb",
        "/sys/block/*/queue/read_ahead_kb",
        Integer(0, 2**22),
        "How many KiB the kernel reads ahead on each disk.",
        tuned="disk/readahead",
        area=DEVICES,
        label="read-ahead",
        unit="KiB",
    ),
    Setting(
        "nic_channels",
        "ethtool --show-channels *",
        Options(("rx", "tx", "other", "combined"), has_maximums=True),
        "How many queues each network card has.",
        tuned="net/channels",
        area=DEVICES,
        label="channel count",
    ),
    Setting(
        "nic_rings",
        "ethtool --show-ring *",
        Options(("rx", "rx-mini", "rx-jumbo", "tx"), has_maximums=True),
        "How many packets each queue of a network card holds.",
        tuned="net/ring",
        area=DEVICES,
        label="ring size",
    ),
    Setting(
        "nic_coalescing",
        "ethtool --show-coalesce *",
        Options(_COALESCING, ("adaptive-rx", "adaptive-tx", "cqe-mode-rx", "cqe-mode-tx")),
        "How long each network card gathers packets before it interrupts a CPU.",
        tuned="net/coalesce",
        area=DEVICES,
        label="coalescing option",
    ),
    Setting(
        "nic_offloads",
        "ethtool --show-features *",
        Options(switches=None),
        "Which work on packets each network card takes over from the CPUs.",
        tuned="net/features",
        area=DEVICES,
        label="offload",
    ),
    Setting(
        "nic_pause",
        "ethtool --show-pause *",
        Options(switches=("autoneg", "rx", "tx")),
        "Whether each network card sends and obeys pause frames.",
        tuned="net/pause",
        area=DEVICES,
        label="pause option",
    ),
)
BY_DEVICE = {setting.name: setting for setting in DEVICE_SETTINGS}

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
    **{setting.name: (setting.path,) for setting in DEVICE_SETTINGS if setting.device == DISK},
}
