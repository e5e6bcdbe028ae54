"""The site's own kernel arguments that defeat a plan, though the plan has no argument of the same name."""

import copy
import re
from typing import Iterator, List, NamedTuple, Sequence

from ..common import PREFIX
from ..policy.scalars import KEEP
from ..state.generation import kernel_arguments
from ..values import cmdline
from .context import Context
from .facts import running_sections

_FALSE = "(0|n|no|off|false)"
TICK_KEEPERS = f"nohz={_FALSE}|tsc=unstable|notsc|nolapic|nolapic_timer"
# All of these count, and of any other name only the last.
_CUMULATIVE = ("tsc", "cgroup_disable", "systemd.mask", "module_blacklist")


class _Conflict(NamedTuple):
    # Of the whole argument, with _ for each - in its name.
    pattern: str
    effect: str
    variable: str
    # False where the rest of the plan is still worth having.
    blocks: bool = True


def matching(pattern: str, arguments: Sequence[str]) -> List[str]:
    last = {cmdline.key_of(argument): argument for argument in arguments}

    def matches(argument: str) -> bool:
        key = cmdline.key_of(argument)
        counts = key in _CUMULATIVE or last[key] == argument
        return counts and re.fullmatch(pattern, key + argument[len(key) :].replace('"', ""), re.I) is not None

    return sorted(set(filter(matches, arguments)))


def name_conflicts(context: Context) -> None:
    """For the areas planned so far. A rollback is never blocked: the node has run that policy."""
    given, ours = context.values["kernel_args"], kernel_arguments(context.sections)
    for conflict in _conflicts(context):
        for argument in matching(conflict.pattern, [*context.site_arguments, *ours, *given]):
            if argument in context.given_arguments:
                place = f"{PREFIX}kernel_args" if argument in given else "the site's boot configuration"
                blocks = conflict.blocks and not (context.is_way_back or _is_lived_with(context, conflict, argument))
                (context.blockers if blocks else context.warnings).append(
                    f"The kernel argument {argument} {conflict.effect}. "
                    f"Take it out of {place}, or change {PREFIX}{conflict.variable}."
                )


def _conflicts(context: Context) -> List[_Conflict]:
    return [*_of_cpus(context), *_of_cgroups(context), *_of_the_boot(context)]


def _is_lived_with(context: Context, conflict: _Conflict, argument: str) -> bool:
    """By a tuned node that a blocker would only harm.

    A diskless one plans at each boot, and would close. One without swap needs no controller to keep jobs out of it.
    """
    facts, running = context.facts, copy.copy(context)
    running.sections = running_sections(facts)
    is_so_now = argument in facts["kernel"]["cmdline"] and conflict in _conflicts(running)
    return is_so_now and (facts["boot"]["is_diskless"] or conflict.variable == "job_swap")


def _with_item(key: str, item: str) -> str:
    return f"{key}=(.*,)?{re.escape(item)}(,.*)?"


def _of_cpus(context: Context) -> Iterator[_Conflict]:
    sections, cores = context.sections, context.physical["topology"]["cores"]
    smt = sections.get("power", {}).get("smt")
    if sections.get("cpu_isolation", {}).get("nohz_full"):
        yield _Conflict(TICK_KEEPERS, "keeps the timer tick running on the job CPUs", "nohz_full")
    if smt is not False and (smt or context.cpus.housekeeping) and any(len(core["cpus"]) > 1 for core in cores):
        pattern = "mitigations=auto,nosmt|(mds|tsx_async_abort|mmio_stale_data|retbleed|l1tf)=.*nosmt|l1tf=full.*"
        # With smt: true, the power area has nosmt itself.
        yield _Conflict(
            pattern if smt else f"nosmt.*|{pattern}", "can switch off threads that are planned", "smt", False
        )
    if context.cpus.housekeeping:
        planned = len(context.cpus.housekeeping | context.cpus.jobs)
        for key in ("maxcpus", "nr_cpus"):
            limit = cmdline.value_of(context.given_arguments, key) or ""
            if limit.isdecimal() and int(limit) < planned:
                yield _Conflict(
                    f"{key}=.*", f"starts fewer than the {planned} planned CPUs", "housekeeping_cpus", False
                )
    for name, driver in (("governor", "cpufreq"), ("idle_latency_us", "cpuidle")):
        if context.values[name] != KEEP:
            yield _Conflict(f"{driver}.off=1", f"leaves the node without a {driver} driver", name, False)


def _of_cgroups(context: Context) -> Iterator[_Conflict]:
    slices, forbids_swap = context.sections.get("slices", {}), context.sections.get("memory", {}).get("forbids_swap")
    if context.stays_on_cgroup_v1:
        return
    if slices:
        pattern = f"systemd.unified_cgroup_hierarchy={_FALSE}"
        yield _Conflict(pattern, "starts systemd on cgroup v1, where slices do nothing", "slices", "at_boot" in slices)
    needs = (
        ("cpuset", "slices", "at_boot" in slices),
        ("memory", "slices", "jobs_max_kib" in slices),
        ("memory", "job_swap", forbids_swap and "jobs_max_kib" not in slices),
        ("hugetlb", "hugetlb_limits", "hugetlb_limits" in context.sections),
    )
    for controller, variable, is_needed in needs:
        if is_needed:
            yield _Conflict(_with_item("cgroup_disable", controller), f"removes the {controller} controller", variable)
    if forbids_swap and context.kernel_is_before(6, 1):
        yield _Conflict("swapaccount=0", "removes the limit on a job's swap", "job_swap", False)


def _of_the_boot(context: Context) -> Iterator[_Conflict]:
    sections = context.sections
    if sections.get("virtual_numa", {}).get("method") == "acpi":
        yield _Conflict("acpi=off", "makes the kernel ignore the tables that split the NUMA nodes", "virtual_numa")
    if sections.keys() & {"virtual_numa", "hugepages"} and not cmdline.value_of(
        context.facts["kernel"]["cmdline"], "mem"
    ):
        yield _Conflict("mem=[0-9].*", "takes away memory that the plan counts on", "system_memory", False)
    for module in sections.get("kernel_modules", {}).get("modules", []):
        yield _Conflict(_with_item("module_blacklist", module["name"]), "forbids a planned module", "kernel_modules")
    if sections:
        pattern = r"systemd\.mask=(node-tuning(-early)?(\.service)?|jobs\.slice)"
        yield _Conflict(pattern, "keeps the tuning from being applied at boot", "profile")
    if kernel_arguments(sections):
        yield _Conflict("__", "hands all later arguments, and so the plan's, to init", "profile")
