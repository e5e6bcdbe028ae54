"""The kernel arguments that keep the job CPUs quiet."""

import re
from typing import List

from ..common import PREFIX
from ..policy.scalars import KEEP
from ..values import cmdline, cpulist
from .confinement import scheduler_names
from .context import Context
from .facts import running_sections

# The list is on the command line three times.
_LONGEST_EXACT_LIST = 200
# EL8.2's kernel got managed_irq from Linux 5.6.
_FIRST_EL8_BUILD_WITH_MANAGED_IRQ = 193
RCU_PATIENCE = "rcutree.nohz_full_patience_delay"


def isolation_arguments(context: Context) -> List[str]:
    _require_support(context)
    patience = _rcu_patience(context)
    tsc = {argument.partition("=")[2] for argument in context.given_arguments if cmdline.key_of(argument) == "tsc"}
    is_recent = not context.kernel_is_before(5, 6)
    # nowatchdog would override the site's watchdog, and adds nothing to reliable or unstable.
    best = _arguments(
        context,
        jobs=_short_list(context),
        knows_managed_irq=is_recent or _has_el8s_backport(context),
        stops_tsc_watchdog=not tsc & {"watchdog", "reliable", "unstable"},
    )
    # What release 0.1.0 gave. Better arguments are not worth a node's reboot.
    earlier = _arguments(
        context,
        jobs=cpulist.render(context.cpus.jobs),
        knows_managed_irq=is_recent,
        stops_tsc_watchdog="watchdog" not in tsc,
    )
    running = running_sections(context.facts).get("cpu_isolation", {}).get("kernel_args")
    return (earlier if earlier + patience == running else best) + patience


def _rcu_patience(context: Context) -> List[str]:
    milliseconds = context.values["rcu_patience_ms"]
    if milliseconds == KEEP or not context.values["nohz_full"]:
        return []
    if context.kernel_is_before(6, 11):
        context.warnings.append(f"{PREFIX}rcu_patience_ms needs Linux 6.11 or a backport. Other kernels ignore it.")
    arguments = [f"{RCU_PATIENCE}={milliseconds}"]
    context.own_arguments([RCU_PATIENCE], arguments, "rcu_patience_ms")
    return arguments


def _require_support(context: Context) -> None:
    if context.values["nohz_full"]:
        context.require_kernel_option("NO_HZ_FULL", "nohz_full", f"set {PREFIX}nohz_full=false")
    if context.values["isolcpus_domain"]:
        context.require_kernel_option("CPU_ISOLATION", "isolcpus_domain", "write false")
        context.blockers += [
            f"{PREFIX}isolcpus_domain would leave {name}'s unpinned jobs on the housekeeping CPUs; set it to false."
            for name in scheduler_names(context)
        ]


def _arguments(context: Context, jobs: str, knows_managed_irq: bool, stops_tsc_watchdog: bool) -> List[str]:
    arguments = [f"nohz_full={jobs}", f"rcu_nocbs={jobs}"] if context.values["nohz_full"] else []
    arguments.append(f"irqaffinity={cpulist.render(context.cpus.housekeeping)}")
    flags = ["domain"] if context.values["isolcpus_domain"] else []
    # A kernel drops the whole argument over a flag that it does not know.
    if knows_managed_irq and not context.kernel_lacks("CPU_ISOLATION"):
        flags.append("managed_irq")
    if flags:
        arguments.append(f"isolcpus={','.join(flags)},{jobs}")
    arguments.append("skew_tick=1")
    if context.architecture == "x86_64" and stops_tsc_watchdog:
        arguments.append("tsc=nowatchdog")
    return arguments


def _short_list(context: Context) -> str:
    """With SMT off, every second CPU may be offline. Ranges that take those in are short, and mean the same."""
    cpus = context.cpus
    exact = cpulist.render(cpus.jobs)
    if len(exact) <= _LONGEST_EXACT_LIST:
        return exact
    return cpulist.render(set(range(min(cpus.jobs), max(cpus.jobs) + 1)) - cpus.housekeeping_threads)


def _has_el8s_backport(context: Context) -> bool:
    match = re.match(r"4\.18\.0-([0-9]+)\..*el8", context.target_kernel["release"] or "")
    return match is not None and int(match.group(1)) >= _FIRST_EL8_BUILD_WITH_MANAGED_IRQ
