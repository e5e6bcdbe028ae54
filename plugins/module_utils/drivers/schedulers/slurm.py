"""Slurm. Its jobs live in a scope of their own, whatever slice that is in."""

import re
from typing import Dict, List, Optional, Set, Tuple

from ...common import PREFIX
from ...values import cpulist
from .scheduler import NoAnswer, Offer, Scheduler, Share, Status, Terms, excesses, with_margin
from .slurm_ids import abstract_ids

SCOPE_SUFFIX = "slurmstepd.scope"
_BUSY = {"ALLOCATED", "MIXED", "COMPLETING"}
_CLOSED = {"DRAIN", "FAIL"}
_AWAY = {
    *("DOWN", "NOT_RESPONDING", "INVALID_REG", "REBOOT", "REBOOT_REQUESTED", "REBOOT_ISSUED"),
    *("POWER_DOWN", "POWERING_DOWN", "POWERED_DOWN", "POWERING_UP"),
}
_HARMLESS = {"IDLE", "BLOCKED", "CLOUD", "DYNAMIC_NORM", "MAINTENANCE", "PLANNED", "POWER_UP", "RESERVED"}
_SLURMS_OWN_REASONS = ("Not responding", "Node unexpectedly rebooted")
# These replace the drain's reason when a node registers with less than it should have.
_REGISTRATION_REASONS = ("Low RealMemory", "Low socket", "Low CPUs")
# With ConstrainRAMSpace, MemSpecLimit is also all that slurmd itself may use.
_LEAST_RESERVE_MIB = 512


def _setting(text: str, name: str) -> str:
    match = re.search(rf"(?mi)^{name} *= *(.*)$", text)
    return match.group(1).strip().lower() if match else ""


class Slurm(Scheduler):
    name = "slurm"
    title = "Slurm"
    units = ("slurmd.service",)
    daemon = "slurmd"
    shepherd = "slurmstepd"
    runs_jobs_in_its_unit = False
    resets_oom_score = True

    def _show_node(self) -> Tuple[Dict[str, str], str]:
        """The first of each field counts, since a reason or a comment comes later and can hold anything."""
        text = self.ask(["scontrol", "show", "node", self.node])
        fields = dict(reversed(re.findall(r"(?<!\S)(\w+)=(\S*)", text)))
        if fields.get("NodeName") != self.node:
            raise NoAnswer(f"Slurm has no node {self.node}; give its NodeName in {PREFIX}scheduler_node")
        reason = re.search(r"(?m)^ +Reason=(.*?)(?: \[[^\]]*@[^\]]*\])?$", text)
        return fields, reason.group(1) if reason and not reason.group(1).startswith(_SLURMS_OWN_REASONS) else ""

    def status(self) -> Status:
        fields, reason = self._show_node()
        state = fields.get("State", "")
        flags = set(state.replace("*", "+NOT_RESPONDING").split("+"))
        if flags - _BUSY - _CLOSED - _AWAY - _HARMLESS:
            raise NoAnswer(f"Slurm gives {self.node} the state '{state}', which this release does not know")
        is_empty = not flags & _BUSY and fields.get("CPUAlloc") == "0"
        # A closed node that was away for long stays DOWN until it is resumed.
        away = flags & _AWAY - ({"DOWN"} if flags & _CLOSED else set())
        if reason.startswith(_REGISTRATION_REASONS):
            return Status(bool(flags & _CLOSED), is_empty, not away, None, f"{state}, {reason}")
        return Status(bool(flags & _CLOSED), is_empty, not away, reason, state)

    def close(self, reason: str) -> None:
        self.ask(["scontrol", "update", f"NodeName={self.node}", "State=DRAIN", f"Reason={reason}"])

    def reopen(self, earlier_reason: str) -> None:
        self.ask(["scontrol", "update", f"NodeName={self.node}", "State=RESUME"])

    def read_offer(self) -> Offer:
        fields, config = self._show_node()[0], self.ask(["scontrol", "show", "config"])
        return {
            "CPUTot": int(fields.get("CPUTot", 0)),
            "ThreadsPerCore": int(fields.get("ThreadsPerCore", 0)),
            "RealMemory": int(fields.get("RealMemory", 0)),
            "MemSpecLimit": int(fields.get("MemSpecLimit", 0)),
            "CpuSpecList": fields.get("CPUSpecList", ""),
            "confines_cores": "cgroup" in _setting(config, "TaskPlugin")
            and _setting(config, "ConstrainCores") == "yes",
            "counts_numa_as_sockets": "numa_node_as_socket" in _setting(config, "SlurmdParameters"),
            "ignores_systemd": _setting(config, "IgnoreSystemd") == "yes",
        }

    @staticmethod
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
        if reserved:
            words.append("CpuSpecList=" + ",".join(map(str, sorted(reserved))))
        if real > share.jobs_mib:
            words.append(f"MemSpecLimit={max(real - with_margin(share.jobs_mib), _LEAST_RESERVE_MIB)}")
        lines = [("slurm.conf", " ".join([f"NodeName={share.node}", *words]))] if words else []
        if share.is_confined and not (offer and offer["confines_cores"]):
            lines += [("slurm.conf", "TaskPlugin=task/cgroup,task/affinity"), ("cgroup.conf", "ConstrainCores=yes")]
        return Terms(lines, _disagreements(share, offer, threads, reserved) if offer else [], warnings)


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
            f"{cpulist.render(reserved)} (Linux's {cpulist.render(share.housekeeping)})",
        ),
        (
            share.is_confined and not offer["confines_cores"],
            "without task/cgroup and ConstrainCores=yes, Slurm would start jobs on the system's CPUs",
        ),
        (share.is_confined and offer["ignores_systemd"], "with IgnoreSystemd=yes, jobs would escape their partition"),
        (
            share.has_virtual_numa and offer["counts_numa_as_sockets"],
            "with numa_node_as_socket, Slurm would take the unequal virtual NUMA nodes for sockets",
        ),
    ]
    offered = offer["RealMemory"] - offer["MemSpecLimit"]
    return [text for is_so, text in faults if is_so] + excesses("Slurm", share, None, offered)
