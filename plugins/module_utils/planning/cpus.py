"""Divide a machine's cores between the system and the jobs."""

import itertools
from typing import Dict, List, NamedTuple, Optional, Set

from ..common import BadValue
from ..host.hardware import Physical
from ..host.topology import Core
from ..policy.variables import AUTO, Policy
from ..values import cpulist

# An x86 CPU has 256 interrupt vectors, and the kernel keeps about 53 of them.
VECTORS_PER_CPU = 200


class CpuSplit(NamedTuple):
    housekeeping: Set[int]
    jobs: Set[int]
    # With the siblings that SMT off takes away; the firmware's tables still list those.
    housekeeping_threads: Set[int]


def split_cpus(policy: Policy, physical: Physical, architecture: Optional[str]) -> CpuSplit:
    whole_cores = physical["topology"]["cores"]
    cores = (
        [Core(cpus=core["cpus"][:1], socket=core["socket"]) for core in whole_cores]
        if policy.values["smt"] is False
        else whole_cores
    )
    online = {cpu for core in cores for cpu in core["cpus"]}
    interrupts = physical["movable_interrupts"] if architecture == "x86_64" else 0
    needed = -(-interrupts // VECTORS_PER_CPU)

    name = "housekeeping_cores" if policy.values["housekeeping_cpus"] is None else "housekeeping_cpus"
    if name == "housekeeping_cpus":
        housekeeping = _listed(policy, whole_cores, cores) & online
    else:
        housekeeping = _counted(policy, cores, needed)
    if housekeeping >= online:
        raise policy.refusal(
            name, f"that leaves no CPU for jobs; the node has {len(cores)} cores, so keep at most {len(cores) - 1}"
        )
    if housekeeping and len(housekeeping) < needed and policy.values["cpu_isolation"] is not False:
        raise policy.refusal(
            name,
            f"the node has {interrupts} movable interrupts, and a CPU can serve about {VECTORS_PER_CPU}; "
            f"at least {needed} housekeeping CPUs are needed",
        )
    threads = {cpu for core in whole_cores if housekeeping.intersection(core["cpus"]) for cpu in core["cpus"]}
    return CpuSplit(housekeeping, online - housekeeping, threads)


def _listed(policy: Policy, whole_cores: List[Core], cores: List[Core]) -> Set[int]:
    known = {cpu for core in whole_cores for cpu in core["cpus"]}
    try:
        cpus = cpulist.parse(policy.values["housekeeping_cpus"], max(known))
    except BadValue as error:
        raise policy.refusal("housekeeping_cpus", str(error)) from None
    if cpus - known:
        raise policy.refusal(
            "housekeeping_cpus",
            f"the node has no online CPU {cpulist.render(cpus - known)}; choose from {cpulist.render(known)}, "
            "or give a count in node_tuning_housekeeping_cores",
        )
    whole = cpus.union(*(core["cpus"] for whole, core in zip(whole_cores, cores) if cpus.intersection(whole["cpus"])))
    if whole != cpus:
        raise policy.refusal(
            "housekeeping_cpus",
            f"that is part of a core, whose other threads would run jobs; whole cores are {cpulist.render(whole)}",
        )
    return cpus


def _counted(policy: Policy, cores: List[Core], needed_cpus: int) -> Set[int]:
    """Take cores from the sockets in turn, starting with the boot CPU's."""
    sockets: Dict[int, List[List[int]]] = {}
    for core in cores:
        sockets.setdefault(core["socket"], []).append(core["cpus"])
    # A socket of one core, as small guests have, is better left to the jobs.
    groups = sorted(sockets.values(), key=lambda group: (group[0] != cores[0]["cpus"], len(group) == 1, group[0]))
    in_turn = [core for turn in itertools.zip_longest(*groups) for core in turn if core]

    count = policy.values["housekeeping_cores"]
    if count == AUTO:
        count = 1 + sum(len(group) > 1 for group in groups[1:])
        if policy.values["cpu_isolation"] is not False:
            while count < len(in_turn) and sum(map(len, in_turn[:count])) < needed_cpus:
                count += 1
    return {cpu for core in in_turn[:count] for cpu in core}
