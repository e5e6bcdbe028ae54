"""What a policy has measured: by the gate, by benchmark.yml and by an audit."""

from typing import cast

from ..module_utils.common import PREFIX, Json, TuningError
from ..module_utils.operations.dry_run import Remaining
from ..module_utils.operations.probes.results import ProbeSettings
from ..module_utils.planning.facts import Facts
from ..module_utils.planning.plan import Plan
from ..module_utils.policy.variables import Policy
from ..module_utils.state.generation import BASE
from ..module_utils.values.probe_catalog import METRICS, NEEDS_VARIABLE

_DEFAULT_METRICS = ["bandwidth.triad_mb_s", "throughput.compute"]
# These need neither root nor numactl.
_AUDIT_PROBES = ["bandwidth", "syscalls", "throughput"]
_NOTHING_LIVE = {
    "boot",
    "kernel",
    "microcode",
    "bios",
    "scheduler",
    "job_software",
    "job_entry",
    "single_copy",
    "presets",
}
PURPOSES = ["benchmark", "gate", "audit", "search"]


def gated_metrics(values: Json) -> list[str]:
    return list(values["gate_metrics"] or (["site.score"] if values["benchmark_command"] else _DEFAULT_METRICS))


def _probes_of(metrics: list[str]) -> list[str]:
    return [metric.partition(".")[0] for metric in metrics]


def require_settings(policy: Policy) -> None:
    values = policy.values
    for variable, probes in (("probes", values["probes"]), ("gate_metrics", _probes_of(values["gate_metrics"]))):
        for probe in probes:
            if probe in NEEDS_VARIABLE and not values[NEEDS_VARIABLE[probe]]:
                raise policy.refusal(variable, f"the {probe} probe needs {PREFIX}{NEEDS_VARIABLE[probe]}")
    if policy.is_explicit("noise_seconds") and values["noise_seconds"] >= values["probe_timeout"]:
        raise policy.refusal("probe_timeout", f"it must be more than {PREFIX}noise_seconds")


def chosen_probes(values: Json, purpose: str) -> list[str]:
    if purpose == "search":
        return ["site"]
    if purpose == "gate":
        wanted = values["probes"] + _probes_of(gated_metrics(values))
    else:
        configured = [probe for probe, variable in NEEDS_VARIABLE.items() if values[variable]]
        built_in = _AUDIT_PROBES if purpose == "audit" else [probe for probe in METRICS if probe not in NEEDS_VARIABLE]
        wanted = values["probes"] or built_in + configured
    return [probe for probe in METRICS if probe in wanted]


def repeats(values: Json, purpose: str) -> int:
    """A search decides by itself what to repeat."""
    return 1 if purpose == "search" else int(values["gate_repeats" if purpose == "gate" else "probe_repeats"])


def node_settings(values: Json) -> ProbeSettings:
    return cast(ProbeSettings, {name: values[name] for name in ProbeSettings.__annotations__})


def gate_is_due(values: Json, plan: Plan, facts: Facts, dry_run: Remaining) -> bool:
    """Whether this run puts a change into effect, or finds one in effect that has not been judged."""
    # After a BIOS change's own reboot there is a fresh plan.
    is_bios_first = "bios" in plan["steps"] and values["reboot"]
    if not values["gate"] or not facts["is_booted"] or plan["blockers"] or is_bios_first:
        return False
    is_under_way, changes_live = dry_run["gate"]["is_under_way"], bool(set(dry_run["work"]) - _NOTHING_LIVE)
    reboots = plan["reboot_reasons"] and values["reboot"]
    is_off_default = facts["boot"]["default"] not in (None, facts["state"]["running_id"] or BASE)
    is_unjudged = dry_run["awaits_promotion"] and not dry_run["gate"].get("has_passed")
    if is_off_default and not is_under_way and (reboots or is_unjudged):
        raise TuningError(
            f"The node runs generation {facts['state']['booted_id']}, which has not become its default, so there is "
            f"nothing sound to compare with or roll back to. Reboot it and run this again, or set {PREFIX}gate=false."
        )
    return bool(reboots or changes_live or (is_under_way and not plan["reboot_reasons"]))
