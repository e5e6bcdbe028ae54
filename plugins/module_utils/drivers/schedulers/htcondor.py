"""HTCondor. condor_drain evicts jobs once their retirement time is over, which by default is at once.

So the startd is shut down peacefully: it takes no new job, and waits for the others however long they run.
"""

import re
from typing import Dict, Optional

from ...values import versions
from .scheduler import NoAnswer, Offer, Scheduler, Share, Status, Terms, excesses, with_margin

# Before this release, jobs' cgroups are made at the top of the tree and not beside the daemon's.
_FOLLOWS_ITS_UNIT = "23.8.1"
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

    def read_offer(self) -> Offer:
        """From the configuration, which is what the startd reads when it comes back."""
        found = dict(zip(_SETTINGS, self._expanded("|".join(_SETTINGS.values())).split("|")))
        try:
            total = int(self._expanded("$INT(MEMORY)") if found["memory"] else found["detected"])
            return {
                "cpus": int(found["cpus"]),
                "total_mib": total,
                "mib": total - int(found["reserved"]),
                "assigns_cpus": found["assigns_cpus"].lower() == "true",
                "leaves_its_unit": versions.order(found["version"]) < versions.order(_FOLLOWS_ITS_UNIT)
                and found["cgroup"].split("/")[0] not in ("", "jobs.slice"),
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
        if offer and share.is_confined and offer["leaves_its_unit"]:
            lines.append("BASE_CGROUP = jobs.slice/htcondor")
            faults.append(f"before {_FOLLOWS_ITS_UNIT}, it puts jobs outside their partition")
        return Terms([("condor_config", line) for line in lines], faults)
