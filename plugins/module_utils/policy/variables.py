"""The node_tuning_* variables and the profiles, resolved into one policy."""

import difflib
from typing import Any, Dict, List, Mapping, NamedTuple, Optional

from ..common import PREFIX, BadValue, Json, Refusal, TuningError
from ..drivers.schedulers.registry import SCHEDULERS
from ..host.hardware import Hardware
from ..host.job_support import ALLOCATORS
from ..settings import fabric, paths, table
from ..settings.plain import site_settings
from ..values.diagnosis import DEFAULT_SECONDS, MOST_SECONDS
from ..values.probe_catalog import ANY_METER, HIGHER, LOWER, METERS, METRIC_NAMES, METRICS
from . import (
    by_device,
    hardware_rules,
    job_software,
    mappings,
    measuring,
    pins,
    pools,
    presets,
    rollouts,
    scalars,
    searching,
    windows,
)
from .scalars import KEEP

AUTO = "auto"


def _profiles(**changes: Dict[str, object]) -> Dict[str, Dict[str, object]]:
    """Each builds on the one before it. The table of settings has their plain values."""
    profiles = {}
    values: Dict[str, object] = {}
    for name in ("none", "throughput", "low_noise", "partitioned"):
        plain = {each.name: each.profiles[name] for each in table.WITH_VARIABLES.values() if name in each.profiles}
        profiles[name] = values = {**values, **changes.get(name, {}), **plain}
    return profiles


PROFILES = _profiles(
    throughput={"slices": True, "protect_scheduler": True},
    low_noise={"housekeeping_cores": AUTO, "idle_latency_us": 10, "single_copy": True, "job_swap": False},
    partitioned={
        "virtual_numa": "acpi",
        "hugepages": [{"size_kib": 2048, "overcommit": "100%"}],
        "huge_malloc": "opt_in",
    },
)


class Variable(NamedTuple):
    parse: scalars.Parser[object]
    default: Any = None
    # Whether text such as "[0, 1]" from -e stands for a list or a mapping.
    is_list: bool = False


_name_patterns = scalars.words(scalars.matching(r"[A-Za-z0-9_.:/@*?+-]+", "names, with * and ? as wildcards"))
_pci_addresses = scalars.words(
    scalars.matching(r"[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]", "PCI addresses in full, such as 0000:3b:00.0")
)
_unit_names = scalars.words(
    scalars.matching(r"[A-Za-z0-9_][A-Za-z0-9_.:@-]{0,200}", "unit names, such as gpfs.service")
)


def _parser_of(setting: table.Setting) -> scalars.Parser[object]:
    kind = setting.kind
    if isinstance(kind, table.Choice):
        return scalars.OneOf(*kind.words, KEEP)
    if isinstance(kind, table.Word):
        word = scalars.matching("[a-z_]+", f"a {setting.name}, such as {kind.example}, or {KEEP}")
        return lambda value: word(scalars.text(value).lower())
    if isinstance(kind, table.Integer):
        return scalars.or_word(KEEP, scalars.number_or_word(scalars.Between(kind.least, kind.most), kind.words))
    return scalars.or_word(KEEP, lambda value: int(scalars.boolean(value)))


def _presets(value: object) -> object:
    return presets.presets(value, {name: variable.parse for name, variable in NODE_VARIABLES.items()})


# What a node is to be. A rollback takes these from the node's history.
NODE_VARIABLES: Dict[str, Variable] = {
    "profile": Variable(scalars.OneOf(*PROFILES), "throughput"),
    **{name: Variable(_parser_of(setting), KEEP) for name, setting in table.WITH_VARIABLES.items()},
    **{name: Variable(by_device.parser_of(setting), {}, is_list=True) for name, setting in table.BY_DEVICE.items()},
    "module_options": Variable(mappings.module_options, {}, is_list=True),
    "sysctl": Variable(mappings.sysctls, {}, is_list=True),
    "sysfs": Variable(mappings.sysfs, {}, is_list=True),
    "housekeeping_cores": Variable(scalars.or_word(AUTO, scalars.whole_number), 0),
    "housekeeping_cpus": Variable(scalars.cpus, is_list=True),
    "system_memory": Variable(scalars.amount),
    "hugepages": Variable(pools.pools, [], is_list=True),
    "hugetlbfs_mounts": Variable(pools.mounts, [], is_list=True),
    "virtual_numa": Variable(scalars.OneOf("none", "fake", "acpi"), "none"),
    "slices": Variable(scalars.boolean),
    "confine_scheduler": Variable(scalars.boolean, False),
    "switch_to_cgroup_v2": Variable(scalars.boolean, False),
    "cpu_isolation": Variable(scalars.boolean),
    "nohz_full": Variable(scalars.boolean, True),
    "isolcpus_domain": Variable(scalars.boolean, False),
    "rcu_patience_ms": Variable(scalars.or_word(KEEP, scalars.Between(0, 5000)), KEEP),
    "exempt_services": Variable(_unit_names, [], is_list=True),
    "exempt_kernel_threads": Variable(_name_patterns, [], is_list=True),
    "exempt_interrupts": Variable(_name_patterns, [], is_list=True),
    "idle_latency_us": Variable(scalars.or_word(KEEP, scalars.whole_number), KEEP),
    "smt": Variable(scalars.or_word(KEEP, scalars.boolean), KEEP),
    "job_swap": Variable(scalars.boolean, True),
    "protect_scheduler": Variable(scalars.boolean, False),
    "hugetlb_limits": Variable(scalars.boolean),
    "huge_malloc": Variable(scalars.OneOf("none", "opt_in", "all"), "none"),
    "huge_malloc_method": Variable(scalars.OneOf(AUTO, "glibc", *ALLOCATORS), AUTO),
    "huge_malloc_package": Variable(job_software.package),
    "run_group": Variable(scalars.account),
    "presets": Variable(_presets, {}, is_list=True),
    "single_copy": Variable(scalars.boolean, False),
    "kernel_modules": Variable(job_software.kernel_modules, [], is_list=True),
    "gpu_and_fabric": Variable(scalars.boolean, False),
    "exempt_links": Variable(_pci_addresses, [], is_list=True),
    "iommu_passthrough": Variable(scalars.boolean, False),
    "disable_acs": Variable(scalars.boolean, False),
    "kernel_args": Variable(scalars.kernel_arguments, [], is_list=True),
    "kernel": Variable(pins.kernel, is_list=True),
    "microcode": Variable(pins.microcode, [], is_list=True),
    "bios": Variable(pins.bios, is_list=True),
    "tuned": Variable(scalars.OneOf(AUTO, "replace", "coexist"), AUTO),
}
TUNING_VARIABLES: Dict[str, Variable] = {
    **NODE_VARIABLES,
    "bmc_url": Variable(pins.bmc_url),
    "bmc_username": Variable(scalars.text),
    "bmc_password": Variable(pins.password),
    "bmc_ca_file": Variable(scalars.text),
    "bmc_validate_certs": Variable(scalars.boolean, True),
    "bmc_timeout": Variable(scalars.seconds, 60),
    "bmc_system": Variable(scalars.text),
    "bmc_reset": Variable(scalars.boolean, False),
    "hardware": Variable(hardware_rules.rules, [], is_list=True),
    "scheduler": Variable(scalars.OneOf(AUTO, "none", *SCHEDULERS), AUTO),
    "scheduler_node": Variable(scalars.matching(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,252}", "one node's name")),
    "state_command": Variable(scalars.text),
    "drain_command": Variable(scalars.text),
    "resume_command": Variable(scalars.text),
    "drain_timeout": Variable(rollouts.duration, 3600),
    "drain_method": Variable(scalars.OneOf("drain", "reservation"), "drain"),
    "always_drain": Variable(scalars.boolean, False),
    "safe_under_jobs": Variable(_name_patterns, [], is_list=True),
    "slurm_feature": Variable(scalars.matching(r"[A-Za-z_][A-Za-z0-9_.-]{0,63}", "one word, such as tuned")),
    "reboot_windows": Variable(windows.windows, [], is_list=True),
    "one_pass": Variable(scalars.boolean, False),
    "reason": Variable(scalars.text),
    "reopen_deferred": Variable(scalars.boolean, False),
    "take_over": Variable(scalars.boolean, False),
    "rollback_to": Variable(scalars.OneOf("previous", "untuned"), "previous"),
    "max_out": Variable(rollouts.cap, "10%"),
    "max_out_by_group": Variable(rollouts.caps_by_group, {}, is_list=True),
    "failure_budget": Variable(rollouts.count_or_share, 0),
    "wave_growth": Variable(scalars.Between(1, 100), 2),
    "reboot": Variable(scalars.boolean, False),
    "reboot_timeout": Variable(scalars.seconds, 1800),
    "reboot_without_fallback": Variable(scalars.boolean, False),
    "retry_failed_trial": Variable(scalars.boolean, False),
    "health_command": Variable(scalars.text),
    "health_timeout": Variable(scalars.seconds, 300),
    "gate": Variable(scalars.boolean, False),
    "gate_metrics": Variable(scalars.words(scalars.OneOf(*METRIC_NAMES)), [], is_list=True),
    "gate_tolerance": Variable(measuring.share, 0.05),
    "gate_drift": Variable(measuring.share, 0.03),
    "gate_repeats": Variable(measuring.gate_repeats, 5),
    "accept_cost": Variable(measuring.reason),
    "search": Variable(searching.space, {}, is_list=True),
    "search_runs": Variable(searching.runs, 48),
    "search_hours": Variable(searching.hours),
    "search_goal": Variable(scalars.OneOf(*searching.GOALS), "speed"),
    "search_speed_loss": Variable(measuring.share, 0.05),
}
# These say how to look at a node, and are all that an audit reads.
_LOOKING_VARIABLES: Dict[str, Variable] = {
    "probes": Variable(scalars.words(scalars.OneOf(*METRICS)), [], is_list=True),
    "probe_repeats": Variable(measuring.repeats, 3),
    "probe_timeout": Variable(scalars.seconds, 120),
    "probe_memory": Variable(scalars.amount, "50%"),
    "probe_path": Variable(scalars.absolute_path),
    "probe_compiler": Variable(scalars.text),
    "probe_program": Variable(scalars.text),
    "noise_seconds": Variable(measuring.noise_seconds, 2),
    "noise_sync_us": Variable(scalars.Between(1, 10**9), 1000),
    "noise_nodes": Variable(scalars.Between(1, 10**9), 1000),
    "benchmark_command": Variable(scalars.text),
    "benchmark_score": Variable(measuring.score_pattern),
    "benchmark_better": Variable(scalars.OneOf(HIGHER, LOWER), HIGHER),
    "benchmark_timeout": Variable(scalars.Between(1, 10**6), 3600),
    "energy_meter": Variable(scalars.OneOf(*METERS), ANY_METER),
    "save_baseline": Variable(scalars.boolean, False),
    "baseline_dir": Variable(scalars.text),
    "audit_speed": Variable(scalars.boolean, False),
    "diagnose_seconds": Variable(scalars.Between(1, MOST_SECONDS), DEFAULT_SECONDS),
    "diagnose_cpus": Variable(scalars.cpus, is_list=True),
    "diagnose_only_watch": Variable(scalars.boolean, False),
    "plan_detail": Variable(scalars.boolean),
    "root": Variable(scalars.text),
    "tuned_profile": Variable(
        scalars.words(scalars.matching(r"[A-Za-z0-9_.-]+", "a profile's name, such as hpc-compute")), [], is_list=True
    ),
    "tuned_dirs": Variable(lambda value: list(map(scalars.text, scalars.items(value))), [], is_list=True),
    "image_root": Variable(scalars.absolute_path),
    "report_dir": Variable(scalars.text, "reports"),
    # build_kernel.yml hands this to its module, which checks it.
    "kernel_build": Variable(lambda value: None),
    # Ansible itself reads these three, as play keywords.
    "build_host": Variable(scalars.text),
    "hosts": Variable(scalars.items),
    "serial": Variable(scalars.items),
}
VARIABLES = {**TUNING_VARIABLES, **_LOOKING_VARIABLES}
# One rollout has one value of each.
FLEET_VARIABLES = ("max_out", "max_out_by_group", "failure_budget", "wave_growth", "reboot_windows", "one_pass")
# One search has one value of each.
SEARCH_VARIABLES = ("search", "search_runs", "search_hours", "search_goal", "search_speed_loss")
# These are needed before a node has been read, or are one node's own.
_NOT_FOR_RULES = (
    *("hardware", "root", "image_root", "report_dir", "hosts", "serial", "build_host", "kernel_build"),
    *FLEET_VARIABLES,
    *SEARCH_VARIABLES,
)
# A password may stand in these, rightly or by mistake, so no message quotes them.
_UNQUOTED = ("bmc_password", "bmc_url", "hardware", "kernel", "bios")


class Policy(NamedTuple):
    values: Json
    # For each name: "default", "profile", "variable" or "rule".
    sources: Dict[str, str]
    # The site's variables before parsing, so that a refusal quotes what the site can find in its inventory.
    written: Mapping[str, Any]
    # The name of the hardware rule that matched.
    rule: Optional[str] = None

    def is_explicit(self, name: str) -> bool:
        return self.sources[name] in ("variable", "rule")

    def refusal(self, name: str, reason: str) -> Refusal:
        if self.sources[name] == "profile":
            reason += f" (the value comes from profile {self.values['profile']})"
        if self.sources[name] == "rule":
            reason += f" (the value comes from hardware rule {self.rule})"
        return Refusal(name, self.written.get(name, self.values[name]), reason)


def null_refusal(name: str, meaning: object) -> Refusal:
    reason = f'an INI file reads None as null, which would mean {meaning}; write none in lower case, or ""'
    return Refusal(name, None, reason)


def resolve(variables: Mapping[str, object]) -> Policy:
    """Resolve the profile, then the variables. The keys have no prefix; null and "" mean unset."""
    given = {name: _parse(name, value) for name, value in sorted(variables.items()) if not _is_unset(name, value)}
    defaults = {name: variable.default for name, variable in VARIABLES.items()}
    profile = PROFILES[str(given.get("profile", defaults["profile"]))]
    for name, meaning in (("profile", defaults["profile"]), ("virtual_numa", profile.get("virtual_numa"))):
        if meaning and variables.get(name, "") is None:
            raise null_refusal(name, meaning)
    if given.get("housekeeping_cpus") == "":
        del given["housekeeping_cpus"]
    policy = Policy({}, {}, {name: variables[name] for name in given})
    for source, layer in (("default", defaults), ("profile", profile), ("variable", given)):
        policy.values.update(layer)
        policy.sources.update(dict.fromkeys(layer, source))
    for rule in policy.values["hardware"]:
        _require_valid(rule)
    _require_no_password_in_commands(policy)
    return policy


def _require_valid(rule: hardware_rules.HardwareRule) -> None:
    """Also on nodes that it does not match, so that a slip shows on the first node and not on the last."""
    try:
        for name in rule["set"]:
            if name in _NOT_FOR_RULES or name.startswith("bmc_"):
                raise TuningError(f"{PREFIX}{name} cannot depend on the hardware; set it in the inventory")
        resolve(rule["set"])
    except TuningError as error:
        raise TuningError(f"{PREFIX}hardware, rule {rule['name']}: {error}") from None


def _require_no_password_in_commands(policy: Policy) -> None:
    """A command goes into reports and into the node's log."""
    values = policy.values
    listed = [values["bios"], *(rule["set"].get("bios") for rule in values["hardware"])]
    commands = [str(pin.get("command") or "") for pin in listed if isinstance(pin, dict)]
    if values["bmc_password"] and any(values["bmc_password"] in command for command in commands):
        raise TuningError(f"{PREFIX}bios: the command holds the BMC's password; have it read a file on the node")


def for_hardware(policy: Policy, facts: Hardware) -> Policy:
    """The first matching rule has the last word. Where it unsets a variable, the profile decides."""
    rule = hardware_rules.first_match(policy.values["hardware"], facts)
    if rule is None:
        return policy
    ruled = resolve({**policy.written, **rule["set"]})
    ruled.sources.update((name, "rule") for name in rule["set"] if ruled.is_explicit(name))
    return ruled._replace(rule=rule["name"])


def site_paths(policy: Policy) -> List[str]:
    """The kernel files that node_tuning_sysctl and node_tuning_sysfs name, under any hardware rule or in a search."""
    variants = [policy.values, *(resolve(rule["set"]).values for rule in policy.values["hardware"])]
    added = map(paths.sysctl, fabric.SYSCTLS) if any(values["gpu_and_fabric"] for values in variants) else ()
    searched = searching.searched_paths(policy.values["search"])
    return sorted({*added, *searched, *(each.path for values in variants for each in site_settings(values))})


def shareable(policy: Policy) -> Dict[str, object]:
    """The values that may go into a task's result."""
    return {name: value for name, value in policy.values.items() if name != "bmc_password"}


def _is_unset(name: str, value: object) -> bool:
    return name in VARIABLES and (value is None or value == "")


def _parse(name: str, value: object) -> object:
    if name not in VARIABLES:
        nearest = difflib.get_close_matches(name.lower(), VARIABLES, n=1, cutoff=0)[0]
        raise TuningError(f"{PREFIX}{name} is not a known variable; the nearest is {PREFIX}{nearest}")
    try:
        return VARIABLES[name].parse(value)
    except BadValue as error:
        raise Refusal(name, "(not shown)" if name in _UNQUOTED else value, str(error)) from None
