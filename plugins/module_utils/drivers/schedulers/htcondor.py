"""HTCondor. condor_drain evicts jobs once their retirement time is over, which by default is at once.

So the startd is shut down peacefully: it takes no new job, and waits for the others however long they run.
"""

import re
from typing import Dict, List, Optional, Tuple

from ...common import JOBS_SLICE, PREFIX
from ...values import versions
from .scheduler import NoAnswer, Offer, Scheduler, Share, Status, Terms, excesses, with_margin

# Before this release, jobs' cgroups are made at the top of the tree and not beside the daemon's.
_FOLLOWS_ITS_UNIT = "23.8.1"
# Where jobs' cgroups are made from this release on has not been tested.
_FIRST_UNTESTED = "24"
_BASE_CGROUP = f"{JOBS_SLICE}/htcondor"
_SETTINGS = {
    "cpus": "$INT(NUM_CPUS)",
    "reserved": "$INT(RESERVED_MEMORY)",
    "detected": "$(DETECTED_MEMORY)",
    "memory": "$(MEMORY:)",
    "assigns_cpus": "$(ASSIGN_CPU_AFFINITY:false)",
    "cgroup": "$(BASE_CGROUP)",
    "version": "$(CONDOR_VERSION)",
}


class HTCondor(Scheduler):
    name = "htcondor"
    title = "HTCondor"
    units = ("condor.service",)
    daemon = "condor_startd"
    shepherd = "condor_starter"
    remembers_closing = False
    can_part_from_its_jobs = True

    def _daemons(self) -> Dict[str, str]:
        """As the node's own master has them. There are none while it does not run."""
        return dict(re.findall(r'(?m)^(\w+) = "?(.*?)"?$', self.ask(["condor_who", "-quick"])))

    def _drain_reason(self, address: str) -> Optional[str]:
        """That of a condor_drain, which is never ours."""
        text = self.ask(["condor_status", "-direct", address, "-af:t", "Draining", "DrainReason"])
        slots = [line.split("\t") for line in text.splitlines() if "\t" in line]
        if not slots:
            raise NoAnswer("HTCondor's startd lists no slot")
        return next((slot[1].replace("undefined", "condor_drain") for slot in slots if slot[0] == "true"), None)

    def status(self) -> Status:
        daemons = self._daemons()
        state = daemons.get("STARTD", "off")
        if state in ("off", "Hold", "Dead"):
            return Status(False, True, False, None, f"that the startd is {state.lower()}")
        if not state.startswith(("Alive", "Shutdown", "Startup")):
            raise NoAnswer(f"HTCondor gives the startd the state '{state}'")
        try:
            reason = self._drain_reason(daemons["STARTD_Addr"]) if "STARTD_Addr" in daemons else None
        except NoAnswer:
            # One that is on its way out, or in, need not answer.
            if self._daemons().get("STARTD") == "Alive":
                raise
            reason, state = None, "passing"
        is_up = state == "Alive" and "STARTD_Addr" in daemons
        return Status(reason is not None, False, is_up, reason, f"that the startd is {state.lower()}")

    def close(self, reason: str) -> None:
        """Only to a startd that answers: one that missed the word "peaceful" would take the signal for an eviction."""
        if self.status().is_up:
            self.ask(["condor_off", "-peaceful", "-daemon", "startd"])

    def reopen(self, earlier_reason: str) -> None:
        """A startd that still waits for jobs cannot be called back. It starts afresh when they have ended."""
        if "STARTD" in self._daemons():
            self.ask(["condor_on", "-daemon", "startd"])

    def _expanded(self, text: str) -> str:
        return self.ask(["condor_config_val", "-subsystem", "STARTD", "-macro", text]).strip()

    def _fixed_slots(self) -> Tuple[int, int]:
        """The CPUs and MiB that slot types ask for as plain numbers. A startd that has less does not start."""
        dumped = self.ask(["condor_config_val", "-subsystem", "STARTD", "-dump", "-expand", "TYPE_"])
        counts = dict(re.findall(r"(?mi)^NUM_SLOTS_TYPE_([0-9]+) *= *([0-9]+) *$", dumped))
        cpus = mib = 0
        for number, wants in re.findall(r"(?mi)^SLOT_TYPE_([0-9]+) *=(.*)$", dumped):
            for name, amount in re.findall(r"(?i)\b(cpus?|c|memory|mem|m|ram|r) *= *([0-9]+) *(?:,|$)", wants):
                asked = int(amount) * int(counts.get(number, 0))
                cpus, mib = (cpus + asked, mib) if name[0] in "cC" else (cpus, mib + asked)
        return cpus, mib

    def read_offer(self) -> Offer:
        """From the configuration, which is what the startd reads when it comes back."""
        found = dict(zip(_SETTINGS, self._expanded("|".join(_SETTINGS.values())).split("|")))
        slot_cpus, slot_mib = self._fixed_slots()
        try:
            total = int(self._expanded("$INT(MEMORY)") if found["memory"] else found["detected"])
            return {
                "cpus": int(found["cpus"]),
                "total_mib": total,
                "mib": total - int(found["reserved"]),
                "assigns_cpus": found["assigns_cpus"].lower() == "true",
                "leaves_its_unit": versions.order(found["version"]) < versions.order(_FOLLOWS_ITS_UNIT)
                and found["cgroup"].split("/")[0] not in ("", JOBS_SLICE),
                "version": found["version"],
                "base_cgroup": found["cgroup"],
                "slot_cpus": slot_cpus,
                "slot_mib": slot_mib,
            }
        except (KeyError, ValueError):
            raise NoAnswer("condor_config_val does not give the node's CPUs and memory") from None

    @staticmethod
    def terms(share: Share, offer: Optional[Offer]) -> Terms:
        reserved = (offer["total_mib"] if offer else share.total_mib) - with_margin(share.jobs_mib)
        lines = [f"NUM_CPUS = {len(share.jobs)}", f"RESERVED_MEMORY = {max(reserved, 0)}"]
        faults = excesses("HTCondor", share, offer["cpus"], offer["mib"]) if offer else []
        if offer and share.housekeeping and offer["assigns_cpus"]:
            lines.append("ASSIGN_CPU_AFFINITY = false")
            faults.append("with ASSIGN_CPU_AFFINITY, it would bind jobs to the system's CPUs")
        leaves_its_unit = bool(offer and share.is_confined and offer["leaves_its_unit"])
        if leaves_its_unit or share.confines_daemons:
            lines.append(f"BASE_CGROUP = {_BASE_CGROUP}")
        if leaves_its_unit:
            faults.append(f"before {_FOLLOWS_ITS_UNIT}, it puts jobs outside their partition")
        faults += _slot_faults(share, offer) + _parting_faults(share, offer) if offer else []
        return Terms([("condor_config", line) for line in lines], faults)


def _slot_faults(share: Share, offer: Offer) -> List[str]:
    limits = (("CPUs", offer["slot_cpus"], len(share.jobs)), ("MiB", offer["slot_mib"], with_margin(share.jobs_mib)))
    return [
        f"its SLOT_TYPE lines ask for {asked} {unit} of {left}, so its startd would not start (write them as shares)"
        for unit, asked, left in limits
        if asked > left
    ]


def _parting_faults(share: Share, offer: Offer) -> List[str]:
    if not share.confines_daemons:
        return []
    if versions.order(offer["version"]) >= versions.order(_FIRST_UNTESTED):
        return [f"{PREFIX}confine_scheduler is untested with release {offer['version']}, so set it to false"]
    is_told = offer["base_cgroup"].split("/")[0] == JOBS_SLICE
    return [] if is_told else ["it would start jobs beside its daemons, outside their partition"]
