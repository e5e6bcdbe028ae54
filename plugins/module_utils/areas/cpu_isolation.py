"""Quiet job CPUs: no tick, RCU callback, interrupt, kernel thread, work item or watchdog that could run elsewhere."""

from typing import Dict, Iterator, List, Optional, Set, Tuple

from ..common import PREFIX
from ..drivers import interrupt_affinity
from ..host import data_path, devices, kernel, tasks
from ..host.topology import CPU
from ..planning.context import Context
from ..planning.facts import running_sections
from ..planning.isolation_arguments import RCU_PATIENCE, isolation_arguments
from ..planning.site_arguments import TICK_KEEPERS, matching
from ..policy.scalars import KEEP
from ..settings import checks
from ..settings.claims import Claims
from ..settings.table import CPU_MASKS
from ..state.live import LiveNode
from ..state.sections import CpuIsolationSection
from ..values import cmdline, cpulist
from .plain import AreaWithSettings

_OWNED_ARGUMENTS = ("nohz_full", "rcu_nocbs", "irqaffinity", "isolcpus", "skew_tick")
_MASKED = {
    "workqueues": "Unbound kernel work",
    "writeback": "The writing back of file data",
    "new_interrupts": "Each new interrupt",
}
_ARGUMENTS = checks.Rule(
    "cpu_isolation.kernel_args",
    "The kernel booted with the arguments for CPU isolation",
    "The kernel did not boot with the arguments for CPU isolation",
    checks.OTHER_ENTRY,
)
_TICKLESS = checks.Rule(
    "cpu_isolation.nohz_full",
    "The job CPUs run without a timer tick",
    "The CPUs without a timer tick are not the job CPUs",
    "The kernel ignored the argument; see 'dmesg | grep -i -e nohz -e housekeeping'.",
)
_RCU = checks.Rule(
    "cpu_isolation.rcu",
    "The job CPUs hand their RCU callbacks to other CPUs",
    "Some job CPUs run their own RCU callbacks",
    "See 'dmesg | grep -i rcu'.",
)
_PATIENCE = checks.Rule(
    "cpu_isolation.rcu_patience",
    "RCU waits for the job CPUs as long as planned",
    "RCU does not wait for the job CPUs as long as planned",
    f"This needs Linux 6.11 or a backport. On another kernel, unset {PREFIX}rcu_patience_ms.",
)
_THREADS = checks.Rule(
    "cpu_isolation.kernel_threads",
    "No kernel thread that could run elsewhere can run on a job CPU",
    "Kernel threads that could run elsewhere can run on job CPUs",
)


def _sides(section: CpuIsolationSection, live: LiveNode) -> Tuple[Set[int], Set[int]]:
    return cpulist.parse(section["housekeeping_cpus"]) & live.online_cpus, cpulist.parse(section["job_cpus"])


def _masks(section: CpuIsolationSection, live: LiveNode) -> Dict[str, str]:
    left = section.get("left_to_site", [])
    return {name: path for name, path in CPU_MASKS.items() if live.host.exists(path) and path not in left}


def _movable_threads(live: LiveNode) -> List[tasks.Thread]:
    """Kernel threads only; a job's threads are never pinned."""
    threads = (tasks.read_thread(live.host, f"/proc/{pid}") for pid in live.host.numbered("/proc"))
    return [thread for thread in threads if thread and thread.is_kernel and thread.is_movable]


def _is_exempt(thread: tasks.Thread, section: CpuIsolationSection) -> bool:
    handlers = [f"irq/*-{pattern}" for pattern in section["exempt_interrupts"]]
    return data_path.matches([thread.name], [*data_path.KERNEL_THREADS, *section["exempt_kernel_threads"], *handlers])


class CpuIsolation(AreaWithSettings[CpuIsolationSection]):
    name = "cpu_isolation"
    heading = "Quiet job CPUs"

    def plan(self, context: Context) -> Optional[CpuIsolationSection]:
        values, housekeeping = context.values, context.cpus.housekeeping
        self._warn_of_domain_isolation(context)
        if values["cpu_isolation"] and not housekeeping:
            raise context.policy.refusal(
                "cpu_isolation", f"it needs CPUs for the system; set {PREFIX}housekeeping_cores"
            )
        is_isolated = housekeeping and values["cpu_isolation"] is not False
        if values["rcu_patience_ms"] != KEEP and not (is_isolated and values["nohz_full"]):
            context.warnings.append(f"No CPU is tickless in this plan, so {PREFIX}rcu_patience_ms has no effect.")
        if not is_isolated:
            return None
        boot_core = context.physical["topology"]["cores"][0]["cpus"]
        if boot_core[0] not in housekeeping:
            raise context.policy.refusal(
                "housekeeping_cpus",
                f"the boot CPU keeps its tick and its interrupts whatever is asked; add {cpulist.render(boot_core)}",
            )
        arguments = isolation_arguments(context)
        context.own_arguments(_OWNED_ARGUMENTS, arguments, "cpu_isolation")
        section: CpuIsolationSection = {
            "housekeeping_cpus": cpulist.render(housekeeping),
            "job_cpus": cpulist.render(context.cpus.jobs),
            "nohz_full": values["nohz_full"],
            "short_page_lists": values["nohz_full"] and "virtual_numa" in context.sections,
            "isolcpus_domain": values["isolcpus_domain"],
            "exempt_kernel_threads": values["exempt_kernel_threads"],
            "exempt_interrupts": values["exempt_interrupts"],
            "kernel_args": arguments,
        }
        if context.left_to_site:
            section["left_to_site"] = sorted(context.left_to_site)
        # A node that an earlier release tuned would otherwise differ from its plan.
        is_as_tuned = {**context.plain_settings, **section} == running_sections(context.facts).get(self.name)
        if context.located_devices and (values["gpu_and_fabric"] or not is_as_tuned):
            section["local_interrupts"] = True
            self._warn_of_far_cards(context)
        return section

    @staticmethod
    def _warn_of_far_cards(context: Context) -> None:
        exempt = context.values["exempt_interrupts"]
        far = [
            devices.describe(card)
            for card, home in context.located_devices
            if card["kind"] == devices.NETWORK
            and not home.socket_cpus & context.cpus.housekeeping
            and not data_path.matches([f"{name}-" for name in card["names"]], exempt)
        ]
        if far:
            context.warnings.append(
                f"No housekeeping CPU is on the socket of {checks.listing(far)}, so its interrupts go to another. "
                f"Give the system a core there, or leave them on the job CPUs with {PREFIX}exempt_interrupts."
            )

    @staticmethod
    def _warn_of_domain_isolation(context: Context) -> None:
        value = cmdline.value_of(context.given_arguments, "isolcpus")
        if value and "domain" in cmdline.isolcpus_parts(value)[0]:
            context.warnings.append(f"isolcpus={value} ends load balancing, so a job's unpinned threads share one CPU.")

    def gains(self, section: CpuIsolationSection) -> List[str]:
        tick = "no timer tick, and " if section["nohz_full"] else ""
        return [f"{tick}no movable interrupt or kernel thread on CPUs {section['job_cpus']}"]

    def files(self, section: CpuIsolationSection, live: LiveNode) -> Dict[str, str]:
        return {**super().files(section, live), **interrupt_affinity.irqbalance_files(section, live)}

    def apply(self, section: CpuIsolationSection, live: LiveNode, claims: Claims) -> None:
        housekeeping, jobs = _sides(section, live)
        super().apply(section, live, claims)
        for path in _masks(section, live).values():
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
        interrupt_affinity.move_interrupts(section, live, claims, housekeeping, jobs)

    def undo(self, live: LiveNode, claims: Claims) -> None:
        interrupt_affinity.refresh_irqbalance(claims)

    def verify(self, section: CpuIsolationSection, live: LiveNode) -> Iterator[checks.Check]:
        host, jobs = live.host, _sides(section, live)[1] & live.online_cpus
        yield _ARGUMENTS.kernel_arguments(host, section["kernel_args"])
        if section["nohz_full"]:
            yield self._tick_check(live, jobs)
            yield self._rcu_check(live, jobs)
        patience = cmdline.value_of(section["kernel_args"], RCU_PATIENCE)
        if patience is not None:
            yield self._patience_check(live, patience)
        is_ended = section["isolcpus_domain"]
        yield checks.Rule(
            "cpu_isolation.unbalanced_cpus",
            "Load balancing is off on the job CPUs" if is_ended else "The kernel balances load over every CPU",
            "Load balancing is off on other CPUs than planned",
            "See isolcpus= in /proc/cmdline.",
        ).same_set(jobs if is_ended else set(), host.read_cpus(f"{CPU}/isolated") & live.online_cpus)
        yield from super().verify(section, live)
        for name, path in _masks(section, live).items():
            found, subject = host.read_mask(path) & live.online_cpus, _MASKED[name]
            yield checks.Rule(
                f"cpu_isolation.{name}", f"{subject} stays off the job CPUs", f"{subject} can run on job CPUs"
            ).judged(not found & jobs, "no job CPU", cpulist.render(found))
        strays = [thread for thread in _movable_threads(live) if thread.cpus & jobs and not _is_exempt(thread, section)]
        yield _THREADS.none_of("none that can move on job CPUs", strays)
        yield interrupt_affinity.interrupts_check(section, host, jobs)
        yield from interrupt_affinity.local_checks(section, live)
        yield from interrupt_affinity.irqbalance_checks(host, jobs)

    @staticmethod
    def _tick_check(live: LiveNode, jobs: Set[int]) -> checks.Check:
        """The kernel lists the CPUs as tickless even where another argument keeps their tick running."""
        keepers = " ".join(matching(TICK_KEEPERS, kernel.running_arguments(live.host)))
        if keepers:
            rule = _TICKLESS._replace(wrong="The timer tick still runs on the job CPUs")
            return rule.result(checks.FAIL, cpulist.render(jobs), "none", f"The kernel booted with {keepers}.")
        return _TICKLESS.same_set(jobs, live.host.read_cpus(f"{CPU}/nohz_full") & live.online_cpus)

    @staticmethod
    def _patience_check(live: LiveNode, wanted: str) -> checks.Check:
        found = live.host.read(f"/sys/module/{RCU_PATIENCE.replace('.', '/parameters/')}")
        if found is None:
            return _PATIENCE.result(checks.UNSUPPORTED, wanted, "no such parameter")
        return _PATIENCE._replace(hint=checks.OTHER_ENTRY).equal(wanted, found)

    @staticmethod
    def _rcu_check(live: LiveNode, jobs: Set[int]) -> checks.Check:
        """A CPU whose callbacks are offloaded has a thread named rcuop/N, or rcuos/N without preemption."""
        names = (name.partition("/") for name in tasks.process_names(live.host))
        offloaded = {int(cpu) for kind, _slash, cpu in names if kind in ("rcuop", "rcuos") and cpu.isdigit()}
        return _RCU.same_set(jobs, offloaded & jobs)
