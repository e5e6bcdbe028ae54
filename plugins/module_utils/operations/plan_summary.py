"""A plan in words: what the node gives up and gains, and why it would reboot."""

import itertools
from typing import List

from ..areas.registry import AREAS
from ..common import PREFIX, Json
from ..planning.plan import ConfigurationLine, Plan, PlannedSetting
from ..settings import paths
from ..settings.plain import Wanted, wanted_by
from ..values import cpulist, sizes


def summary(plan: Plan) -> str:
    topology, sections = plan["generation"]["physical"]["topology"], plan["generation"]["sections"]
    cores, online = topology["cores"], cpulist.parse(topology["online_cpus"])
    terms, sockets = plan["scheduler"], len({core["socket"] for core in cores})
    gains = [gain for area in AREAS if area.name in sections for gain in area.gains(sections[area.name])]
    # Backwards, since the plan lists the first of those that name one file.
    wanted = {
        each.path: each
        for area in AREAS[::-1]
        if area.name in sections
        for each in wanted_by(area.name, sections[area.name])
    }
    groups = {
        "node": [f"sockets {sockets}, cores {len(cores)}, CPUs {len(online)}, NUMA nodes {len(topology['nodes'])}"],
        "profile": [f"{plan['profile']}, generation {plan['generation']['id']}"],
        "rule": [plan["hardware_rule"]] if plan["hardware_rule"] else [],
        "jobs get": [f"CPUs {plan['job_cpus']} and {sizes.describe(plan['job_memory_kib'])} of ordinary memory"],
        "gives up": costs(plan) or ["nothing"],
        "gains": gains or ([] if plan["settings"] else ["nothing"]),
        "sets": [_setting(each, wanted[each["path"]]) for each in plan["settings"]],
        "boots with": [" ".join(plan["kernel_args"])] if plan["kernel_args"] else [],
        "scheduler": [f"{each['line']}   # {each['place']}" for each in terms["lines"]] if terms else [],
        "for jobs": _under_their_places(terms["job_lines"]) if terms else [],
        "reboot": plan["reboot_reasons"] or ["not needed"],
        "warning": plan["warnings"],
        "blocked": plan["blockers"],
    }
    return "\n".join(
        f"{'' if place else label + ':':12}{line}"
        for label, lines in groups.items()
        for place, line in enumerate(lines)
    )


def _under_their_places(lines: List[ConfigurationLine]) -> List[str]:
    """A comment at the end of a script's first line would break it."""
    blocks = itertools.groupby(lines, lambda each: each["place"])
    return [text for place, own in blocks for text in (f"# {place}", *(each["line"] for each in own))]


def _setting(setting: PlannedSetting, wanted: Wanted) -> str:
    now = "" if setting["now"] is None else f"now {setting['now'] or 'empty'}; "
    why = {
        "profile": "from the profile",
        "variable": f"from {PREFIX}{wanted.variable}",
        "rule": f"from {PREFIX}{wanted.variable} in the hardware rule",
    }.get(setting["source"], "as the node is already tuned")
    if wanted.variable == "cpu_isolation":
        why = "for CPU isolation"
    subject = f"the {wanted.label}" if wanted.label else paths.dotted(wanted.path)
    return f"{subject} to {wanted.value_in_words} ({now}{why})"


def timeouts(plan: Plan, values: Json) -> List[str]:
    """The site's own, as they were understood. YAML has made 12:00 into 720 before any role sees it."""
    names = sorted(name for name in plan["sources"] if name.endswith(("_timeout", "_seconds")))
    return [" ".join(f"{PREFIX}{name} is {values[name]} seconds." for name in names)] if names else []


def costs(plan: Plan) -> List[str]:
    online = len(cpulist.parse(plan["generation"]["physical"]["topology"]["online_cpus"]))
    housekeeping, jobs = (len(cpulist.parse(plan[key])) for key in ("housekeeping_cpus", "job_cpus"))
    pool_kib = sizes.of_pools(plan["hugepages"])
    phrases = []
    if housekeeping:
        phrases.append(f"CPUs {plan['housekeeping_cpus']} to the system ({housekeeping / online:.1%} of {online})")
    if housekeeping + jobs < online:
        phrases.append(f"{online - housekeeping - jobs} SMT threads")
    if plan["system_memory_kib"]:
        phrases.append(f"{sizes.describe(plan['system_memory_kib'])} to the system")
    if pool_kib:
        phrases.append(f"{sizes.describe(pool_kib)} to huge page pools, which ordinary allocations cannot use")
    return phrases
