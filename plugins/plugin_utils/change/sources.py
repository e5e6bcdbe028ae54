"""Where a planned value came from."""

from collections.abc import Iterable

from ...module_utils.common import PREFIX
from ...module_utils.planning.plan import Plan
from ...module_utils.settings.table import BY_DEVICE

DROPPED = "no longer in the policy"
HOUSEKEEPING = ("housekeeping_cores", "housekeeping_cpus")
# The variables that decide an area, beside any of its own name. A plain setting tells its own source.
_VARIABLES = {
    "virtual_numa": ("system_memory", *HOUSEKEEPING),
    "hugetlbfs": ("hugetlbfs_mounts",),
    "slices": ("system_memory", "confine_scheduler", "switch_to_cgroup_v2", *HOUSEKEEPING),
    "cpu_isolation": ("nohz_full", "isolcpus_domain", "rcu_patience_ms", *HOUSEKEEPING),
    "power": ("idle_latency_us", "smt"),
    "hugetlb_limits": ("hugepages",),
    "memory": ("job_swap", "protect_scheduler"),
    "devices": tuple(BY_DEVICE),
    "device_isolation": ("iommu_passthrough", "disable_acs"),
    "huge_malloc": ("huge_malloc_method", "huge_malloc_package"),
    "job_entry": ("run_group",),
    "scheduler": ("state_command", "drain_command", "resume_command"),
}


def in_words(plan: Plan, source: str, variable: str) -> str:
    return {
        "profile": f"profile {plan['profile']}",
        "variable": PREFIX + variable,
        "rule": f"{PREFIX}{variable} in the rule {plan['hardware_rule']}",
    }.get(source, "the default")


def of_variables(plan: Plan, variables: Iterable[str]) -> str:
    sources = plan["sources"]
    found = [in_words(plan, sources[name], name) for name in variables if name in sources]
    return ", ".join(sorted(set(found) - {"the default"})) or "the default"


def variables_of(area: str) -> tuple[str, ...]:
    return (area, *_VARIABLES.get(area, ()))


def of_area(plan: Plan, area: str) -> str:
    return of_variables(plan, variables_of(area))
