"""What Slurm's configuration must say of a tuned node."""

from typing import List, Optional, Set, Tuple

from ...common import JOBS_SLICE
from ...values import cpulist
from . import slurm_gres
from .scheduler import Offer, Share, Terms, excesses, with_margin
from .slurm_ids import abstract_ids

# With ConstrainRAMSpace, MemSpecLimit is also all that slurmd itself may use.
_LEAST_RESERVE_MIB = 512


def terms(share: Share, offer: Optional[Offer]) -> Terms:
    cores = share.topology["cores"]
    threads = len(share.jobs | share.housekeeping) // len(cores)
    # A site that schedules by core counts cores as its CPUs.
    is_by_core = offer["CPUTot"] <= len(cores) if offer else False
    reserved = abstract_ids(share, 1 if is_by_core else threads)
    ram_mib = share.total_mib - share.gpu_mib
    real = offer["RealMemory"] if offer and offer["RealMemory"] <= ram_mib else with_margin(ram_mib)
    words, warnings = _even_shape(share, threads)
    if not offer or real != offer["RealMemory"]:
        words.append(f"RealMemory={real}")
    # The site's own may be a CoreSpecCount, beside which Slurm takes no list.
    if reserved and not (offer and offer.get("CoreSpecCount") and reserved == cpulist.parse(offer["CpuSpecList"])):
        words.append("CpuSpecList=" + ",".join(map(str, sorted(reserved))))
    if real > share.jobs_mib:
        words.append(f"MemSpecLimit={max(real - with_margin(share.jobs_mib), _LEAST_RESERVE_MIB)}")
    lines = [("slurm.conf", " ".join([f"NodeName={share.node}", *words]))] if words else []
    if share.is_confined and not (offer and offer["confines_cores"]):
        lines += [("slurm.conf", "TaskPlugin=task/cgroup,task/affinity"), ("cgroup.conf", "ConstrainCores=yes")]
    if not offer:
        return Terms(lines, [], warnings)
    gres_lines, gres_faults = slurm_gres.terms(share, offer)
    return Terms(lines + gres_lines, _disagreements(share, offer, threads, reserved) + gres_faults, warnings)


def _even_shape(share: Share, threads: int) -> Tuple[List[str], List[str]]:
    """slurmd divides the CPUs by the cores, and those by the sockets, and rounds down. It must find all it is told."""
    cores, online = share.topology["cores"], len(share.jobs | share.housekeeping)
    sockets = len({core["socket"] for core in cores})
    per_socket = len(cores) // sockets
    cpus = sockets * per_socket * threads
    words = [f"CoresPerSocket={per_socket}"] if len(cores) % sockets else []
    if words or any(len(core["cpus"]) > threads for core in cores):
        words = [f"CPUs={cpus}", *words, f"ThreadsPerCore={threads}"]
    loss = (
        f"Slurm needs equal cores and equal sockets, so it can use only {cpus} of the {online} online CPUs, and "
        f"{online - cpus} are lost to it. If a CPU is offline, bring it back."
    )
    return words, [loss] if cpus < online else []


def _disagreements(share: Share, offer: Offer, threads: int, reserved: Set[int]) -> List[str]:
    cpus, ram_mib = len(share.jobs | share.housekeeping), share.total_mib - share.gpu_mib
    faults = [
        (
            offer["ThreadsPerCore"] > threads or offer["CPUTot"] > cpus,
            f"Slurm expects {offer['CPUTot']} CPUs with ThreadsPerCore={offer['ThreadsPerCore']}, "
            f"and the tuned node has {cpus} with {threads}",
        ),
        (
            offer["RealMemory"] > ram_mib,
            f"Slurm expects RealMemory={offer['RealMemory']}, and the tuned node has {ram_mib}",
        ),
        (
            bool(reserved - cpulist.parse(offer["CpuSpecList"])),
            f"Slurm's CpuSpecList is {offer['CpuSpecList'] or 'empty'}, and the system's CPUs are its "
            f"{cpulist.render(reserved)} (Linux's {cpulist.render(share.housekeeping)})"
            + (", so any CoreSpecCount has to go" if offer.get("CoreSpecCount") else ""),
        ),
        (
            share.is_confined and not offer["confines_cores"],
            "without task/cgroup and ConstrainCores=yes, Slurm would start jobs on the system's CPUs",
        ),
        (share.is_confined and offer["ignores_systemd"], "with IgnoreSystemd=yes, jobs would escape their partition"),
        (
            share.is_confined and offer.get("follows_slurmds_cgroup"),
            "with TaskPluginParam=SlurmdSpecOverride, Slurm would give jobs what slurmd has, which is the system's "
            f"CPUs and memory (take it out, or set CgroupSlice={JOBS_SLICE} and run slurmd there)",
        ),
        (
            share.has_virtual_numa and offer["counts_numa_as_sockets"],
            "with numa_node_as_socket, Slurm would take the unequal virtual NUMA nodes for sockets",
        ),
    ]
    offered = offer["RealMemory"] - offer["MemSpecLimit"]
    return [text for is_so, text in faults if is_so] + excesses("Slurm", share, None, offered)
