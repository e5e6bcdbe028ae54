"""Quiet job CPUs: no tick, RCU callback, interrupt, kernel thread, work item or watchdog that could run elsewhere."""

from typing import Dict, Iterator, List, Optional, Set, Tuple

from ..common import PREFIX, Json
from ..drivers import interrupt_affinity
from ..host import data_path, tasks
from ..host.kernel import THP
from ..host.topology import CPU
from ..planning.confinement import scheduler_names
from ..planning.context import Context
from ..settings import checks
from ..settings.claims import HEADER, Claims
from ..state.live import LiveNode
from ..values import cmdline, cpulist
from .area import Area, arguments_check

_OWNED_ARGUMENTS = ("nohz_full", "rcu_nocbs", "irqaffinity", "isolcpus", "skew_tick")
_MASKS = {
    "workqueues": "/sys/devices/virtual/workqueue/cpumask",
    "writeback": "/sys/bus/workqueue/devices/writeback/cpumask",
    "new_interrupts": "/proc/irq/default_smp_affinity",
}
# vmstat's worker wakes on each busy CPU once in this many seconds; the kernel's default is 1.
_VMSTAT_INTERVAL_S = 10
# Each of khugepaged's scans preempts every CPU that has faulted in pages since the last. The default is 10 s.
_KHUGEPAGED_SLEEP, _KHUGEPAGED_SLEEP_MS = f"{THP}/khugepaged/scan_sleep_millisecs", "3600000"
# A tickless CPU never gives back the free pages on its own lists, and each of them cuts a run of free memory in two.
# A fraction this large leaves those lists at the kernel's minimum.
_PAGE_LIST_FRACTION = "1000000"


def _sides(section: Json, live: LiveNode) -> Tuple[Set[int], Set[int]]:
    return cpulist.parse(section["housekeeping_cpus"]) & live.online_cpus, cpulist.parse(section["job_cpus"])


def _sysctls(section: Json, live: LiveNode) -> Dict[str, str]:
    """Those that the kernel has: one without lockup detectors has no watchdog to move."""
    wanted = {
        "kernel/watchdog_cpumask": section["housekeeping_cpus"],
        "kernel/timer_migration": "1",
        "vm/stat_interval": str(_VMSTAT_INTERVAL_S),
    }
    if section.get("short_page_lists"):
        wanted["vm/percpu_pagelist_high_fraction"] = _PAGE_LIST_FRACTION
    return {name: value for name, value in wanted.items() if live.host.exists(f"/proc/sys/{name}")}


def _masks(live: LiveNode) -> Dict[str, str]:
    return {name: path for name, path in _MASKS.items() if live.host.exists(path)}


def _movable_threads(live: LiveNode) -> List[tasks.Thread]:
    """Kernel threads only; a job's threads are never pinned."""
    threads = (tasks.read_thread(live.host, f"/proc/{pid}") for pid in live.host.numbered("/proc"))
    return [thread for thread in threads if thread and thread.is_kernel and thread.is_movable]


def _is_exempt(thread: tasks.Thread, section: Json) -> bool:
    handlers = [f"irq/*-{pattern}" for pattern in section["exempt_interrupts"]]
    return data_path.matches([thread.name], [*data_path.KERNEL_THREADS, *section["exempt_kernel_threads"], *handlers])


class CpuIsolation(Area):
    name = "cpu_isolation"

    def plan(self, context: Context) -> Optional[Json]:
        values, housekeeping = context.values, context.cpus.housekeeping
        self._warn_of_domain_isolation(context)
        if values["cpu_isolation"] and not housekeeping:
            raise context.policy.refusal(
                "cpu_isolation", f"it needs CPUs for the system; set {PREFIX}housekeeping_cores"
            )
        if values["cpu_isolation"] is False or not housekeeping:
            return None
        boot_core = context.physical["topology"]["cores"][0]["cpus"]
        if boot_core[0] not in housekeeping:
            raise context.policy.refusal(
                "housekeeping_cpus",
                f"the boot CPU keeps its tick and its interrupts whatever is asked; add {cpulist.render(boot_core)}",
            )
        arguments = self._arguments(context)
        context.claim_arguments(_OWNED_ARGUMENTS, arguments, "cpu_isolation")
        return {
            "housekeeping_cpus": cpulist.render(housekeeping),
            "job_cpus": cpulist.render(context.cpus.jobs),
            "nohz_full": values["nohz_full"],
            "short_page_lists": values["nohz_full"] and "virtual_numa" in context.sections,
            "isolcpus_domain": values["isolcpus_domain"],
            "exempt_kernel_threads": values["exempt_kernel_threads"],
            "exempt_interrupts": values["exempt_interrupts"],
            "kernel_args": arguments,
        }

    @staticmethod
    def _arguments(context: Context) -> List[str]:
        jobs, arguments = cpulist.render(context.cpus.jobs), []
        if context.values["nohz_full"]:
            context.require_kernel_option("NO_HZ_FULL", "nohz_full", f"set {PREFIX}nohz_full=false")
            arguments += [f"nohz_full={jobs}", f"rcu_nocbs={jobs}"]
        arguments.append(f"irqaffinity={cpulist.render(context.cpus.housekeeping)}")
        flags = []
        if context.values["isolcpus_domain"]:
            context.require_kernel_option("CPU_ISOLATION", "isolcpus_domain", "write false")
            flags.append("domain")
            context.blockers += [
                f"{PREFIX}isolcpus_domain would leave {name}'s unpinned jobs on the housekeeping CPUs; set it to false."
                for name in scheduler_names(context)
            ]
        # An older kernel drops the whole argument over a flag that it does not know.
        if not context.kernel_is_before(5, 6) and not context.kernel_lacks("CPU_ISOLATION"):
            flags.append("managed_irq")
        if flags:
            arguments.append(f"isolcpus={','.join(flags)},{jobs}")
        arguments.append("skew_tick=1")
        if context.architecture == "x86_64":
            arguments.append("tsc=nowatchdog")
        return arguments

    @staticmethod
    def _warn_of_domain_isolation(context: Context) -> None:
        value = cmdline.value_of(context.given_arguments, "isolcpus")
        if value and "domain" in cmdline.isolcpus_parts(value)[0]:
            context.warnings.append(f"isolcpus={value} ends load balancing, so a job's unpinned threads share one CPU.")

    def gains(self, section: Json) -> List[str]:
        tick = "no timer tick, and " if section["nohz_full"] else ""
        return [f"{tick}no movable interrupt or kernel thread on CPUs {section['job_cpus']}"]

    def files(self, section: Json, live: LiveNode) -> Dict[str, str]:
        """TuneD and 'sysctl --system' apply sysctl.d again, so ours has to be there, and last."""
        lines = "".join(f"{name.replace('/', '.')} = {value}\n" for name, value in _sysctls(section, live).items())
        return {
            "/run/sysctl.d/zz-node-tuning.conf": HEADER + lines,
            **interrupt_affinity.irqbalance_files(section, live),
        }

    def apply(self, section: Json, live: LiveNode, claims: Claims) -> None:
        housekeeping, jobs = _sides(section, live)
        for name, value in _sysctls(section, live).items():
            claims.set_knob(f"/proc/sys/{name}", value)
        claims.set_knob(_KHUGEPAGED_SLEEP, _KHUGEPAGED_SLEEP_MS)
        for path in _masks(live).values():
            claims.keep(path)
            if live.host.read_mask(path) & jobs:
                claims.set_knob(path, cpulist.render_mask(housekeeping))
        for thread in _movable_threads(live):
            claims.keep(str(thread.id))
            is_exempt = _is_exempt(thread, section)
            if thread.cpus & jobs and not is_exempt:
                claims.pin_kernel_thread(thread, housekeeping)
            elif is_exempt and thread.cpus & live.online_cpus == housekeeping:
                # nohz_full starts every kernel thread there.
                claims.pin_kernel_thread(thread, live.online_cpus)
        interrupt_affinity.refresh_irqbalance(claims)
        interrupt_affinity.move_interrupts(section, claims, housekeeping, jobs)

    def undo(self, live: LiveNode, claims: Claims) -> None:
        interrupt_affinity.refresh_irqbalance(claims)

    def verify(self, section: Json, live: LiveNode) -> Iterator[checks.Check]:
        host, jobs = live.host, _sides(section, live)[1] & live.online_cpus
        yield arguments_check("cpu_isolation.kernel_args", section, live)
        if section["nohz_full"]:
            hint = "The kernel ignored the argument; see 'dmesg | grep -i -e nohz -e housekeeping'."
            tickless = host.read_cpus(f"{CPU}/nohz_full") & live.online_cpus
            yield checks.same_set("cpu_isolation.nohz_full", jobs, tickless, hint)
            yield self._rcu_check(live, jobs)
        unbalanced = host.read_cpus(f"{CPU}/isolated") & live.online_cpus
        wanted = jobs if section["isolcpus_domain"] else set()
        yield checks.same_set("cpu_isolation.unbalanced_cpus", wanted, unbalanced, "See isolcpus= in /proc/cmdline.")
        for name, value in _sysctls(section, live).items():
            yield checks.knob(f"cpu_isolation.{name.partition('/')[2]}", host, f"/proc/sys/{name}", value)
        if host.exists(_KHUGEPAGED_SLEEP):
            yield checks.knob("cpu_isolation.khugepaged", host, _KHUGEPAGED_SLEEP, _KHUGEPAGED_SLEEP_MS)
        for name, path in _masks(live).items():
            found = host.read_mask(path) & live.online_cpus
            yield checks.judged(f"cpu_isolation.{name}", not found & jobs, "no job CPU", cpulist.render(found))
        strays = [thread for thread in _movable_threads(live) if thread.cpus & jobs and not _is_exempt(thread, section)]
        yield checks.none_of("cpu_isolation.kernel_threads", "none that can move on job CPUs", strays)
        yield interrupt_affinity.interrupts_check(section, host, jobs)
        yield from interrupt_affinity.irqbalance_checks(host, jobs)

    @staticmethod
    def _rcu_check(live: LiveNode, jobs: Set[int]) -> checks.Check:
        """A CPU whose callbacks are offloaded has a thread named rcuop/N, or rcuos/N without preemption."""
        names = (name.partition("/") for name in tasks.process_names(live.host))
        offloaded = {int(cpu) for kind, _slash, cpu in names if kind in ("rcuop", "rcuos") and cpu.isdigit()}
        return checks.same_set("cpu_isolation.rcu", jobs, offloaded & jobs, "See 'dmesg | grep -i rcu'.")
