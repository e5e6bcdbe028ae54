"""Slurm. Its jobs live in a scope of their own, whatever slice that is in."""

import re
from typing import Dict, List, Optional, Sequence, Tuple

from ...common import JOBS_SLICE, PREFIX, BadValue
from ...values import hostlist, versions
from . import slurm_gres, slurm_hooks, slurm_jobs, slurm_terms
from .scheduler import JobsLeft, NoAnswer, Offer, Scheduler, Share, Status, Terms

SCOPE_SUFFIX = "slurmstepd.scope"
_BUSY = {"ALLOCATED", "MIXED", "COMPLETING"}
_CLOSED = {"DRAIN", "FAIL"}
_REBOOTING = {"REBOOT", "REBOOT_REQUESTED", "REBOOT_ISSUED"}
_AWAY = {
    *("DOWN", "NOT_RESPONDING", "INVALID_REG", "FUTURE", *_REBOOTING),
    *("POWER_DOWN", "POWERING_DOWN", "POWERED_DOWN", "POWERING_UP"),
}
_HARMLESS = {
    *("IDLE", "BLOCKED", "CLOUD", "DYNAMIC_FUTURE", "DYNAMIC_NORM"),
    *("MAINTENANCE", "PLANNED", "POWER_UP", "RESERVED"),
}
_SLURMS_OWN_REASONS = ("Not responding", "Node unexpectedly rebooted")
# A registration that fails replaces the drain's reason with these, and they stay when INVALID_REG has gone.
_REGISTRATION_FAULT = re.compile(
    r"Low (?:RealMemory(?: \(.*\))?|socket\*core\*thread count|CPUs|TmpDisk)|CoreSpec differ|Could not unpack gres data"
    r"|gres/\S+ (?:count (?:too low|reported lower than configured)|(?:count|type) changed and jobs are using them)"
    r"(?: \([0-9 <!=]+\))?|gres/\S+ type \(\S+\) reported but not configured"
    r"|gres/\S+ GRES (?:autodetected core affinity|core specification) .* doesn't match socket boundaries\..*"
)
# A configless slurmd keeps its copy here, and only while it runs.
_FETCHED_CONFIGURATION = "/run/slurm/conf/slurm.conf"
_UNIT = "/etc/systemd/system/slurmd.service"
_FIRST_TO_CHECK_GRES_CORES = "24.11"


def _setting(text: str, name: str) -> str:
    match = re.search(rf"(?mi)^{name} *= *(.*)$", text)
    return match.group(1).strip().replace("(null)", "") if match else ""


def _has(text: str, name: str, word: str) -> bool:
    return word in _setting(text, name).lower()


def _items(fields: Dict[str, str], name: str) -> List[str]:
    return [item for item in fields.get(name, "").split(",") if item not in ("", "(null)")]


def _scripts(config: str, option: str) -> List[str]:
    """A release that takes several shows them as Prolog[0] and so on."""
    return re.findall(rf"(?m)^{option}(?:\[[0-9]+\])? *= *(?!\(null\))(\S+)", config)


def _propagates_memlock(config: str) -> bool:
    if _setting(config, "PropagateResourceLimitsExcept"):
        return not _has(config, "PropagateResourceLimitsExcept", "memlock")
    return any(_has(config, "PropagateResourceLimits", word) for word in ("all", "memlock"))


class Slurm(Scheduler):
    name = "slurm"
    title = "Slurm"
    units = ("slurmd.service",)
    daemon = "slurmd"
    shepherd = "slurmstepd"
    runs_jobs_in_its_unit = False
    resets_oom_score = True
    # Every slurmd, even with -G, saves what hwloc allows it. After a reconfigure the daemon registers only those CPUs.
    whole_node_environment = "HWLOC_ALLOW=all"

    def _environment(self) -> List[str]:
        """Without slurmd, a configless node's commands know no controller. Any configuration file outranks this."""
        if self.host.exists(_FETCHED_CONFIGURATION):
            return []
        drop_ins = [f"{_UNIT}.d/{name}" for name in self.host.names(f"{_UNIT}.d")]
        files = ("/etc/default/slurmd", "/etc/sysconfig/slurmd", _UNIT, *drop_ins)
        options = "\n".join(line for path in files for line in self.host.lines(path))
        servers = re.findall(r"""(?m)^[^#\n]*--conf-server[= ]+["']?([\w.:,\[\]-]+)""", options)
        return ["env", f"SLURM_CONF_SERVER={servers[-1]}"] if servers else []

    def ask(self, argv: Sequence[str], shown: str = "") -> str:
        return super().ask([*self._environment(), *argv], shown or repr(" ".join(argv)))

    def find_own_name(self) -> None:
        try:
            names = self.ask(["scontrol", "show", "aliases"]).split()
        except NoAnswer:
            # The next command says why.
            return
        if len(names) > 1 and self.node not in names:
            raise NoAnswer(f"Slurm knows this host as {' and '.join(names)}; name one in {PREFIX}scheduler_node")
        self.node = names[0] if len(names) == 1 else self.node

    def _show_node(self) -> Tuple[Dict[str, str], str, str]:
        """Its fields, its reason, and who gave that. The first of a field counts, since a reason can hold anything."""
        text = self.ask(["scontrol", "show", "node", self.node])
        fields = dict(reversed(re.findall(r"(?<!\S)(\w+)=(\S*)", text)))
        if fields.get("NodeName") != self.node:
            raise NoAnswer(f"Slurm has no node {self.node}; give its NodeName in {PREFIX}scheduler_node")
        reason, user = next(iter(re.findall(r"(?m)^ +Reason=(.*?)(?: \[([^\]]*)@[^\]]*\])?$", text)), ("", ""))
        return fields, "" if reason.startswith(_SLURMS_OWN_REASONS) else reason, user

    def _is_slurms_user(self, user: str) -> bool:
        """root may as well be an administrator."""
        return user != "root" and _setting(self.ask(["scontrol", "show", "config"]), "SlurmUser").startswith(f"{user}(")

    def status(self) -> Status:
        fields, reason, user = self._show_node()
        state = fields.get("State", "")
        flags = set(state.replace("*", "+NOT_RESPONDING").split("+"))
        if flags - _BUSY - _CLOSED - _AWAY - _HARMLESS:
            raise NoAnswer(f"Slurm gives {self.node} the state '{state}', which this release does not know")
        # A closed node that was away for long stays DOWN until it is resumed.
        away = flags & _AWAY - ({"DOWN"} if flags & _CLOSED else set())
        is_known_fault = bool(reason) and not _REGISTRATION_FAULT.sub("", reason).strip(", ")
        is_slurms_reason = is_known_fault or ("INVALID_REG" in flags and self._is_slurms_user(user))
        return Status(
            is_closed=bool(flags & _CLOSED),
            is_empty=not flags & _BUSY and fields.get("CPUAlloc") == "0",
            is_up=not away,
            reason=None if is_slurms_reason else reason,
            state=f"{state}, {reason}" if is_slurms_reason else state,
            labels=[
                *(f"partition:{name}" for name in _items(fields, "Partitions")),
                *(f"feature:{name}" for name in _items(fields, "AvailableFeatures")),
            ],
            is_rebooting=bool(flags & _REBOOTING),
        )

    def close(self, reason: str) -> None:
        self.ask(["scontrol", "update", f"NodeName={self.node}", "State=DRAIN", f"Reason={reason}"])

    def reopen(self, earlier_reason: str) -> None:
        self.ask(["scontrol", "update", f"NodeName={self.node}", "State=RESUME"])

    def reserve(self, name: str, in_seconds: int) -> None:
        """MAINT lets it overlap the site's own. IGNORE_JOBS lets it be made if a job has started meanwhile."""
        self.end_reservation(name)
        when = [f"StartTime=now+{in_seconds}", "Duration=infinite"]
        what = [f"ReservationName={name}", f"Nodes={self.node}", "Users=root", "Flags=MAINT,IGNORE_JOBS"]
        self.ask(["scontrol", "create", "reservation", *what, *when])

    def has_reservation(self, name: str) -> bool:
        return f"ReservationName={name}" in self.ask(["scontrol", "show", "reservations"]).split()

    def end_reservation(self, name: str) -> None:
        if self.has_reservation(name):
            self.ask(["scontrol", "delete", f"ReservationName={name}"])

    def set_feature(self, name: str, is_present: bool) -> None:
        fields = self._show_node()[0]
        now = {key: _items(fields, key) for key in ("AvailableFeatures", "ActiveFeatures")}
        if any((name in items) != is_present for items in now.values()):
            wanted = {key: [item for item in now[key] if item != name] + [name] * is_present for key in now}
            self.ask(["scontrol", "update", f"NodeName={self.node}", *(f"{k}={','.join(wanted[k])}" for k in wanted)])

    def read_jobs(self) -> Dict[str, JobsLeft]:
        try:
            return slurm_jobs.parse(self.ask(slurm_jobs.SQUEUE))
        except BadValue as error:
            raise NoAnswer(f"squeue's list of nodes cannot be read: {error}") from None

    def _suspends_drained_nodes(self, fields: Dict[str, str], config: str) -> bool:
        partitions = _items(fields, "Partitions")
        # What follows a colon is a number of nodes to keep awake, and not these very ones.
        exempt = hostlist.parse(re.sub(r"[^ ]*:[0-9]+", "", _setting(config, "SuspendExcNodes")))
        if not _setting(config, "SuspendProgram") or _has(config, "SuspendExcStates", "drain") or self.node in exempt:
            return False
        if set(partitions) & set(_setting(config, "SuspendExcParts").split(",")):
            return False
        shown = [self.ask(["scontrol", "show", "partition", name]) for name in partitions]
        own = [time for text in shown for time in re.findall(r"\bSuspendTime=(\S+)", text) if time != "GLOBAL"]
        return all(time[:1].isdigit() for time in own or [_setting(config, "SuspendTime")])

    def read_gres(self) -> Offer:
        # Left to itself, a second slurmd would fetch the configuration again, over the first one's.
        source = ["-f", _FETCHED_CONFIGURATION] if self.host.exists(_FETCHED_CONFIGURATION) else []
        # One that takes itself for a service lifts the limits of the unit that it runs in.
        slurmd = ["env", "-u", "INVOCATION_ID", self.whole_node_environment, "slurmd"]
        # Only with -v does it say whether it detects the devices.
        log = self.host.run_with_profile([*slurmd, "-G", "-v", "-N", self.node, *source]).error
        return {"gres": slurm_gres.parse(log), "detects_gres": slurm_gres.is_detected(log)}

    def read_offer(self) -> Offer:
        fields, config = self._show_node()[0], self.ask(["scontrol", "show", "config"])
        version = versions.order(_setting(config, "SLURM_VERSION"))
        return {
            "cluster": _setting(config, "ClusterName"),
            "CPUTot": int(fields.get("CPUTot", 0)),
            "CoresPerSocket": int(fields.get("CoresPerSocket", 0)),
            "ThreadsPerCore": int(fields.get("ThreadsPerCore", 0)),
            "RealMemory": int(fields.get("RealMemory", 0)),
            "MemSpecLimit": int(fields.get("MemSpecLimit", 0)),
            "CoreSpecCount": int(fields.get("CoreSpecCount", 0)),
            "CpuSpecList": fields.get("CPUSpecList", ""),
            "confines_cores": _has(config, "TaskPlugin", "cgroup") and _has(config, "ConstrainCores", "yes"),
            "counts_numa_as_sockets": _has(config, "SlurmdParameters", "numa_node_as_socket")
            or "numa_node_as_socket" in fields.get("Parameters", "").lower(),
            "ignores_systemd": _has(config, "IgnoreSystemd", "yes"),
            "follows_slurmds_cgroup": _has(config, "TaskPluginParam", "slurmdspecoverride")
            and _setting(config, "CgroupSlice") != JOBS_SLICE,
            "suspends_drained_nodes": self._suspends_drained_nodes(fields, config),
            "propagates_memlock": _propagates_memlock(config),
            "features": _items(fields, "AvailableFeatures"),
            "prolog_flags": re.findall(r"\w+", _setting(config, "PrologFlags")),
            "scripts": {option: _scripts(config, option) for option in slurm_hooks.HOOKS},
            "checks_gres": bool(_items(fields, "Gres")) and version >= versions.order(_FIRST_TO_CHECK_GRES_CORES),
        }

    @staticmethod
    def terms(share: Share, offer: Optional[Offer]) -> Terms:
        return slurm_terms.terms(share, offer)

    @staticmethod
    def terms_of_a_fabric(offer: Optional[Offer]) -> Terms:
        if offer and not offer.get("propagates_memlock"):
            return Terms([], [])
        warning = (
            "Slurm gives a job the limit on locked memory of the shell that submitted it, which may be too low for "
            "RDMA. Add MEMLOCK to PropagateResourceLimitsExcept in slurm.conf, or take it out of "
            "PropagateResourceLimits."
        )
        return Terms([("slurm.conf", "PropagateResourceLimitsExcept=MEMLOCK")], [], [warning] if offer else [])

    @staticmethod
    def terms_of_a_drain(offer: Offer) -> Terms:
        if not offer.get("suspends_drained_nodes"):
            return Terms([], [])
        fault = (
            "Slurm's power saving would switch the node off while it is drained. Add DRAIN to SuspendExcStates in "
            "slurm.conf, or before Slurm 23.02 add the node to SuspendExcNodes."
        )
        return Terms([("slurm.conf", "SuspendExcStates=DRAIN")], [fault])
