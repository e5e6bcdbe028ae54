"""Which units get the system's CPUs and memory nodes, and which the jobs'.

Without a scheduler, system.slice is confined whole. Slurm and Docker start jobs in scopes inside it, so under a
scheduler it stays open: its services are confined by their type, and its scopes get what jobs.slice has.
"""

from typing import Dict, Set

from ...common import JOBS_SLICE
from ...host import data_path, topology
from ...host.systemd_features import read_features
from ...state.live import LiveNode
from ...state.sections import Confinement
from ...values import cpulist
from ..schedulers.registry import SCHEDULERS
from .units import drop_in, drop_in_text

Settings = Dict[str, object]
# PID 1 is in init.scope, outside system.slice.
_SYSTEM_UNITS = ("init.scope", "user.slice", "machine.slice")
# One of these in the other side's slice asks for nothing that it may have, and so gets what that slice has.
_SYSTEM_TYPES, _JOB_TYPE = ("service", "socket", "mount", "swap"), "scope"


def drop_in_of(unit: str) -> str:
    """Not under the other areas' name, whose drop-ins would hide those for a whole type."""
    return drop_in(unit, "80-node-tuning-slices")


def _possible_nodes(live: LiveNode) -> Set[int]:
    """Not only those online: a GPU's memory arrives when its driver loads."""
    return live.host.read_cpus(f"{topology.NODE}/possible") | {node.id for node in live.nodes}


def _allowed(cpus: str, nodes: Set[int]) -> Settings:
    settings = {"AllowedCPUs": cpus, "AllowedMemoryNodes": cpulist.render(nodes)}
    return {key: value for key, value in settings.items() if value}


def confined(confinement: Confinement, live: LiveNode) -> Dict[str, Settings]:
    system = _allowed(confinement["housekeeping_cpus"], live.system_nodes)
    jobs = _allowed(confinement["job_cpus"], _possible_nodes(live) - live.system_nodes if live.system_nodes else set())
    kind = SCHEDULERS.get(confinement.get("scheduler", ""))
    units = {unit: dict(system) for unit in (*_SYSTEM_UNITS, *(_SYSTEM_TYPES if kind else ["system.slice"]))}
    units.update((unit, dict(jobs)) for unit in (JOBS_SLICE, *([_JOB_TYPE] if kind else [])))
    if kind and kind.runs_jobs_in_its_unit:
        # HTCondor's BASE_CGROUP starts from the parent of its daemons' cgroup, which must be the top to name the jobs'.
        at_the_top = {**system, "Slice": "-.slice", "DelegateSubgroup": ""}
        home = at_the_top if confinement.get("confines_scheduler") else {"Slice": JOBS_SLICE}
        units.update((unit, dict(home)) for unit in kind.units)
    exempt = data_path.services_on(live.host) + confinement["exempt_services"]
    for name in exempt:
        units.setdefault(data_path.unit_name(name), {"Slice": data_path.SLICE})
    return units


def unhiding_files(units: Dict[str, Settings], live: LiveNode) -> Dict[str, str]:
    """Where a type's drop-in hides a unit's, that unit gets a later one, which first clears the type's lists."""
    hidden = [unit for unit in units if "." in unit and unit.rpartition(".")[2] in units]
    if not hidden or read_features(live.host)["prefers_unit_drop_ins"]:
        return {}
    cleared = {"AllowedCPUs": "", "AllowedMemoryNodes": ""}
    return {drop_in(unit, "81-node-tuning-slices"): drop_in_text(unit, cleared, units[unit]) for unit in hidden}


def whole_node_files(confinement: Confinement, live: LiveNode) -> Dict[str, str]:
    kind = SCHEDULERS.get(confinement.get("scheduler", ""))
    if not kind or not kind.whole_node_environment:
        return {}
    settings: Settings = {"Environment": kind.whole_node_environment}
    files = {drop_in(unit, "82-node-tuning-slices"): drop_in_text(unit, settings) for unit in kind.units}
    # A daemon that an older release confined gets it at the next boot. Before that it would only count as drift.
    is_too_late = live.host.exists(drop_in_of("init.scope")) and not any(map(live.host.exists, files))
    return {} if is_too_late else files


def unconfined(live: LiveNode, has_types: bool) -> Dict[str, Settings]:
    """systemd leaves a cpuset as it is when its setting goes, so opening one takes the full lists."""
    units = (*_SYSTEM_UNITS, "system.slice", JOBS_SLICE, *((*_SYSTEM_TYPES, _JOB_TYPE) if has_types else ()))
    return {unit: _allowed(cpulist.render(live.online_cpus), _possible_nodes(live)) for unit in units}
