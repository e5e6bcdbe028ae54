"""Portable names for BIOS settings, and each vendor's attributes for them."""

import re
from typing import Dict, List, NamedTuple, Sequence, Tuple

from ...common import Record
from ...values.pins import BiosValue


class _Rule(Record):
    attribute: str
    # Groups of conditions, each an attribute, EQU or NEQ, and a value.
    when: List[List[Tuple[str, str, BiosValue]]]


class Rule(_Rule, total=False):
    """Locks an attribute, or sets its value, when all the conditions of any one group hold."""

    locks: bool
    value: BiosValue


class Meaning(NamedTuple):
    """The first spelling that the registry knows is used. Where there is no registry, the first of all."""

    pattern: str
    spellings: Dict[str, Tuple[str, ...]]


ON, OFF = ("Enabled", "Enable", "On", "Yes", "True"), ("Disabled", "Disable", "Off", "No", "False")
# Supermicro ends each name with its own number.
_HEX = "(?:_+[0-9A-F]{4})?"


def _switch(pattern: str, on: Tuple[str, ...] = ON, off: Tuple[str, ...] = OFF) -> Meaning:
    return Meaning(pattern, {"true": on, "false": off})


def _nodes(pattern: str, one: Tuple[str, ...], two: Tuple[str, ...], four: Tuple[str, ...]) -> Meaning:
    return Meaning(pattern, {"false": one, "true": two, "1": one, "2": two, "4": four})


def _profile(pattern: str, performance: str, efficient: str, custom: str) -> Meaning:
    choices = {"performance": performance, "efficient": efficient, "custom": custom}
    return Meaning(pattern, {choice: (value,) for choice, value in choices.items() if value})


# For each name, the vendors' ways. The first way whose first attribute the BIOS has is taken.
NAMES: Dict[str, List[List[Meaning]]] = {
    "smt": [
        [_switch("LogicalProc|ProcHyperthreading|ProcSMT|Processors_(HyperThreading|SMTMode)")],
        [_switch(f"Hyper_?Threading(_ALL)?{_HEX}")],
        [_switch(f"SMTControl{_HEX}", on=(*ON, "Auto"))],
    ],
    "node_interleaving": [
        [_switch("NodeInterleave|NodeInterleaving")],
        [_switch("Memory_SocketInterleave", on=("Non_NUMA",), off=("NUMA",))],
        [_switch(f"NUMA{_HEX}", on=OFF, off=ON)],
    ],
    "sub_numa": [
        [
            _nodes(
                f"SubNumaCluster(ing)?|Processors_SNC|SNC{_HEX}",
                OFF,
                ("Enabled", "2-Way", "EnableSnc2", "SNC2", "Enable SNC2 (2-clusters)", "Enable"),
                ("SNC4", "4-Way", "EnableSnc4", "Enable SNC4 (4-clusters)"),
            )
        ],
        [_nodes(f"(Memory_)?NumaNodesPerSocket{_HEX}", ("NPS1", "1"), ("NPS2", "2"), ("NPS4", "4"))],
        [
            _nodes(
                "NumaMemoryDomainsPerSocket",
                ("OneMemoryDomainPerSocket",),
                ("TwoMemoryDomainsPerSocket",),
                ("FourMemoryDomainsPerSocket",),
            )
        ],
    ],
    "c_states": [
        [_switch("ProcCStates"), _switch("ProcC1E")],
        [_switch("MinProcIdlePower", on=("C6",), off=("NoCStates",))],
        [_switch("Processors_CStates", on=("Autonomous", "Legacy")), _switch("Processors_C1EnhancedMode")],
        [_switch(f"CPUC6Report{_HEX}"), _switch(f"EnhancedHaltState_C1E{_HEX}")],
    ],
    "power_profile": [
        [_profile("SysProfile", "PerfOptimized", "PerfPerWattOptimizedDapc", "Custom")],
        [_profile("WorkloadProfile", "HighPerformanceCompute(HPC)", "GeneralPowerEfficientCompute", "Custom")],
        [
            _profile(
                "OperatingModes_ChooseOperatingMode", "MaximumPerformance", "Efficiency_FavorPerformance", "CustomMode"
            )
        ],
        [
            _profile(f"PowerTechnology{_HEX}", "Custom", "Energy Efficient", "Custom"),
            _profile(f"PowerPerformanceTuning{_HEX}", "BIOS Controls EPB", "", ""),
            _profile(f"ENERGY_PERF_BIAS_CFGMode{_HEX}", "Maximum Performance", "", ""),
        ],
    ],
}
# Lenovo takes these under a preset mode, and discards them at the boot. Its registry does not say so.
UNLISTED_RULES: List[Rule] = [
    {"attribute": name, "locks": True, "when": [[("OperatingModes_ChooseOperatingMode", "NEQ", "CustomMode")]]}
    for name in ("Processors_CStates", "Processors_C1EnhancedMode")
]
# Any other attribute might move CPUs or memory. A profile can switch sub-NUMA.
_KEEPS_THE_TOPOLOGY = re.compile("(?i)c_?states?|c1e|c6|idlepower|turbo|prefetch|energy_?perf|uncorefreq|mwait")


def attributes_for(portable: str, names: Sequence[str]) -> Dict[str, Meaning]:
    for way in NAMES[portable]:
        found = {name: meaning for meaning in way for name in names if re.fullmatch(meaning.pattern, name, re.I)}
        if way[0] in found.values():
            return found
    return {}


def may_change_topology(attribute: str) -> bool:
    return not _KEEPS_THE_TOPOLOGY.search(re.sub(f"{_HEX}$", "", attribute))
