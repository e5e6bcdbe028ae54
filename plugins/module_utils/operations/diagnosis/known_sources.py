"""What the kernel's own threads and functions are for, and what stops each of them on a job CPU."""

import re
from typing import NamedTuple, Optional

from ...common import PREFIX
from ...settings.paths import MACHINE_CHECK_INTERVAL

APPLY = "node-tuning apply"
ISOLATE = f"Set {PREFIX}profile to low_noise or partitioned"


class Known(NamedTuple):
    # For a thread's name or a function's.
    pattern: str
    purpose: str
    remedy: str = ""
    command: str = ""
    # Whether CPU isolation stops it, so that the remedy is to get that or to restore it.
    is_isolated: bool = False


_FOLLOWS = "It comes with a process or worker that runs on this CPU, and goes when that does."
_WITH_INTERRUPTS = "Follow the remedy of this CPU's interrupts."
_RCU = "It frees the kernel's data once no CPU uses it."
_KNOWN = (
    Known(
        "vmstat_update",
        "It gathers memory statistics.",
        f"Make it rarer with {PREFIX}sysctl: {{vm.stat_interval: 300}}.",
        "sysctl vm.stat_interval=300",
    ),
    Known("refresh_vm_stats", "It gathers memory statistics, for whoever reads or writes vm.stat_refresh."),
    Known("lru_add_drain_per_cpu", "It empties this CPU's lists of new pages, before pages are moved or dropped."),
    Known("drain_local_(memcg_|obj_)?stock", "It returns a cgroup's spare memory, when one ends or is at its limit."),
    Known(
        "mce_timer_fn|mce_timer_kick",
        "It polls for corrected hardware errors.",
        f"Make it rarer with {PREFIX}machine_check_interval, or end it with the value 0.",
        f"echo 3600 > {MACHINE_CHECK_INTERVAL}",
    ),
    Known("watchdog_timer_fn|softlockup_fn|watchdog", "It is the kernel's lockup detector.", is_isolated=True),
    Known(
        "perf_event_nmi_handler",
        "It serves a profiler, or the detector of hard lockups.",
        f"End the profiler. If none runs, set {PREFIX}nmi_watchdog to false.",
        "sysctl kernel.nmi_watchdog=0",
    ),
    Known(
        "perf_swevent_hrtimer|perf_mux_hrtimer_handler|__perf_event_read",
        "It serves a profiler or a collector of performance counters.",
        "End that program, or keep it off this CPU. The command lists the processes that have counters open.",
        "find /proc/[0-9]*/fd -lname '*perf_event*' | cut -d/ -f3 | sort -u | xargs -r ps -o pid,unit,args",
    ),
    Known(
        "remote_function",
        "It serves a profiler, or a process that was moved to another cgroup and has landed on this CPU.",
        "Give each job its CPUs as it starts, with Slurm's ConstrainCores or 'systemd-run -p AllowedCPUs='.",
    ),
    Known("clocksource_watchdog|tsc_sync_check_timer_fn", "It checks the CPU's clock.", is_isolated=True),
    Known("rcu[a-z_]*", _RCU, is_isolated=True),
    Known("RCU", _RCU, f"{ISOLATE}. If it remains on a tickless CPU, raise {PREFIX}rcu_patience_ms."),
    Known(
        "khugepaged",
        "It merges pages into transparent huge pages.",
        f"{ISOLATE}, under which it scans once an hour, or set {PREFIX}thp to madvise.",
        "echo 3600000 > /sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs",
    ),
    Known(
        "kcompactd",
        "It compacts memory in the background.",
        f"Set {PREFIX}compaction_proactiveness to 0, and {PREFIX}thp_defrag to madvise.",
        "sysctl vm.compaction_proactiveness=0",
    ),
    Known(
        "kswapd",
        "It reclaims memory, because a NUMA node is nearly full.",
        "Give jobs less memory, or drop the file cache between them with 'node-tuning epilog'.",
    ),
    Known("ksmd", "It merges identical pages.", f"Set {PREFIX}ksm to false.", "echo 0 > /sys/kernel/mm/ksm/run"),
    Known(
        "aperfmperf_snapshot_khz|__rdmsr_(safe_)?on_cpu",
        "It reads this CPU's clock or temperature, as for /proc/cpuinfo.",
    ),
    Known(
        "dbs_(work_handler|irq_work)|sugov.*",
        "It is the frequency governor.",
        f"Set {PREFIX}governor to performance.",
    ),
    Known("do_sync_core", "The kernel rewrote its own code, as when a tracer or a feature is switched on or off."),
    Known("do_kernel_range_flush|do_flush_tlb_all", "The kernel freed some of its own mapped memory."),
    Known(
        "migration",
        "It moves threads between CPUs, and it runs for the lockup detector.",
        "Bind each process to a core, with 'srun --cpu-bind=cores' or 'node-tuning run'. If the lockup detector's "
        "timer is listed too, follow its remedy.",
    ),
    Known("mix_interrupt_randomness", "It takes randomness from interrupts.", _WITH_INTERRUPTS),
    Known("ksoftirqd", "It does the work that interrupts left over.", _WITH_INTERRUPTS),
    Known(
        "dev_watchdog",
        "It watches a network card's queues, on the CPU that brought the link up.",
        f"With CPU isolation, '{APPLY}' moves it, but only while the node has no jobs.",
        APPLY,
    ),
    Known(
        "local timer",
        "The CPU's timer fired with nothing due, as when the next timer is further off than it can wait.",
        f"That one is usually the poll for hardware errors, which {PREFIX}machine_check_interval: 0 ends.",
    ),
    Known(
        "function call|irq_work|an unknown function",
        "The trace does not tell what the kernel ran.",
        "It often comes with another cause on this CPU, so follow those remedies first.",
    ),
    Known(
        "thermal_apic",
        "The CPU reports that it is too hot, or at a power limit.",
        "Check the cooling, and the power limit in the BIOS.",
        "journalctl --dmesg --grep 'temperature|power limit'",
    ),
    Known(
        "(threshold|deferred_error|error|spurious)_apic",
        "The hardware reports an error.",
        "Have the part replaced that the kernel's log or the BMC's names.",
        "journalctl --dmesg --grep 'mce|EDAC|APIC'",
    ),
    Known(
        "NET_[RT]X|BLOCK|IRQ_POLL|TASKLET|HI",
        "It finishes the work of a device, or of the job's own input and output.",
        f"{_WITH_INTERRUPTS} Also clear any rps_cpus that has this CPU, with {PREFIX}sysfs.",
    ),
    Known(
        "(HR)?TIMER|SCHED", "It runs timers, or balances the load.", "It comes with the timer tick, and goes with it."
    ),
    Known("swapper|idle", "The CPU was idle, so the probe was killed or held back.", "Run the diagnosis again."),
    Known("delayed_work_timer_fn", "It starts a kernel worker.", _FOLLOWS),
    Known("sched_ttwu_pending|reschedule", "It tells this CPU that a thread has woken.", _FOLLOWS),
    Known("wq_barrier_func", "It tells a process that the work which it asked for is done.", _FOLLOWS),
    Known("nohz_full_kick_func", "It starts the tick again.", _FOLLOWS),
    Known("dl_task_timer|hrtick", "It ends a thread's turn.", _FOLLOWS),
)
# By what the kernel says keeps the tick of a tickless CPU running: words for the name, and the remedy.
TICK_KEEPERS = {
    "SCHED": (
        "a second thread",
        "The tick runs while two threads want this CPU, or a job has a CPU quota. Run one thread on each CPU, and "
        "follow the remedy of any process or worker that is listed for it.",
    ),
    "POSIX_TIMER": ("a limit on CPU time", "Remove the job's 'ulimit -t', or its timer on CPU time."),
    "PERF_EVENTS": ("a profiler", "End the program that samples performance counters on this CPU."),
    "CLOCK_UNSTABLE": ("an unstable clock", "See 'dmesg | grep -i -e tsc -e clocksource', and update the firmware."),
    "RCU": ("RCU", "The job stays long in the kernel, so have it make fewer or shorter system calls."),
    "RCU_EXP": ("RCU", f"Add rcupdate.rcu_normal=1 to {PREFIX}kernel_args."),
}


def known(name: str) -> Optional[Known]:
    return next((each for each in _KNOWN if re.fullmatch(each.pattern, name)), None)
