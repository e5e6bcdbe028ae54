"""OpenPBS and PBS Professional."""

import json
import re
from typing import List, Optional, Sequence

from ...common import Json
from ...values import cpulist
from .scheduler import NoAnswer, Offer, Scheduler, Share, Status, Terms, excesses, with_margin

_BUSY = {"job-busy", "job-exclusive", "job-sharing"}
_AWAY = {
    *("down", "state-unknown", "Stale", "unresolvable", "maintenance"),
    *("provisioning", "wait-provisioning", "sleep"),
}
_HARMLESS = {"free", "busy", "resv-exclusive", "offline"}
# What PBS prints for a host whose vnodes differ.
_VARIOUS = "<various>"
_HOOK = "mom_priv/hooks/pbs_cgroups"


def _mib(size: object) -> Optional[int]:
    match = re.fullmatch(r"([0-9]+)([kmgtp]?)b?", str(size).lower())
    return int(match.group(1)) << 10 * " kmgtp".index(match.group(2) or " ") >> 20 if match else None


class Pbs(Scheduler):
    name = "pbs"
    title = "PBS"
    units = ("pbs.service", "pbs_mom.service")
    daemon = "pbs_mom"
    shepherd = "pbs_mom"

    def _show_host(self) -> Json:
        """For a host of several vnodes, PBS lists all their jobs and sums their resources."""
        text = self.ask(["pbsnodes", "-F", "json", self.node])
        try:
            (host,) = json.loads(text)["nodes"].values()
            return {**host, "state": host["state"]}
        except (ValueError, KeyError, TypeError, AttributeError):
            raise NoAnswer(f"'pbsnodes -F json {self.node}' does not describe one host") from None

    def _show_vnodes(self) -> List[Json]:
        """PBS has no command for one host's alone."""
        try:
            every = json.loads(self.ask(["pbsnodes", "-a", "-v", "-F", "json"]))["nodes"].values()
            own = [each for each in every if each.get("resources_available", {}).get("host") == self.node]
            return [{**each, "state": each["state"]} for each in own]
        except (ValueError, KeyError, TypeError, AttributeError):
            raise NoAnswer("'pbsnodes -a -v -F json' does not describe the vnodes") from None

    def status(self) -> Status:
        host = self._show_host()
        parts = (_VARIOUS in (host["state"], host.get("comment")) and self._show_vnodes()) or [host]
        states = [set(re.split(", ?", part["state"])) for part in parts]
        flags, said = set().union(*states), " and ".join(sorted({part["state"] for part in parts}))
        if flags - _BUSY - _AWAY - _HARMLESS:
            raise NoAnswer(f"PBS gives {self.node} the state '{said}', which this release does not know")
        is_empty = not host.get("jobs") and not flags & _BUSY
        comments = {re.sub("^node down.*", "", str(part.get("comment", ""))) for part in parts} - {""}
        is_closed = all("offline" in state for state in states)
        # Opening the host would also open a vnode that someone has closed, so it counts as out of service.
        is_up = not flags & _AWAY and (is_closed or "offline" not in flags)
        # Our comment may still be on a vnode that takes jobs again, and must not pass for our drain then.
        is_partly_open = not is_up and any(not state & {"offline", *_AWAY} for state in states)
        comment = " ".join([_VARIOUS] * (len(comments) > 1 or is_partly_open) + sorted(comments))
        return Status(is_closed, is_empty, is_up, comment, said)

    def close(self, reason: str) -> None:
        self.ask(["pbsnodes", "-o", "-C", reason[:80], self.node])

    def reopen(self, earlier_reason: str) -> None:
        self.ask(["pbsnodes", "-r", "-C", earlier_reason, self.node])

    def _hook_needs_cgroup_v1(self) -> bool:
        """OpenPBS's cgroup hook knows only v1. The server sends each node a copy of the hooks that it is to run."""
        homes = re.findall(r"(?m)^PBS_HOME=(\S+)", self.host.read("/etc/pbs.conf") or "")
        hook = f"{homes[-1] if homes else '/var/spool/pbs'}/{_HOOK}"
        description = self.host.read(f"{hook}.HK")
        if description is None or re.search(r"(?mi)^enabled *= *false", description):
            return False
        return not self.host.ask("whether PBS's hook knows cgroup v2", lambda: self._knows_cgroup_v2(f"{hook}.PY"))

    def _knows_cgroup_v2(self, script: str) -> bool:
        return bool(re.search("cgroup2|cgroup.subtree_control", self.host.read(script) or ""))

    def read_offer(self) -> Offer:
        available = self._show_host().get("resources_available", {})
        return {
            "cpus": int(available.get("ncpus", 0)),
            "mib": _mib(available.get("mem")),
            "needs_cgroup_v1": self._hook_needs_cgroup_v1(),
        }

    @staticmethod
    def naming(nodes: Sequence[str]) -> List[str]:
        """qmgr takes a list, and no ranges."""
        return [",".join(nodes)]

    @staticmethod
    def terms(share: Share, offer: Optional[Offer]) -> Terms:
        wanted = {"ncpus": len(share.jobs), "mem": f"{with_margin(share.jobs_mib)}mb"}
        lines = [
            ("qmgr", f"set node {share.node} resources_available.{name}={value}") for name, value in wanted.items()
        ]
        if share.housekeeping:
            lines.append(("pbs_cgroups, if it is on", f'"exclude_cpus": ["{cpulist.render(share.housekeeping)}"]'))
        faults = excesses("PBS", share, offer["cpus"], offer["mib"]) if offer else []
        if offer and offer.get("needs_cgroup_v1") and share.is_confined:
            lines.append(("qmgr", "set hook pbs_cgroups enabled=false"))
            faults.append("its hook pbs_cgroups needs cgroup v1, and keeping the system from the jobs needs v2")
        return Terms(lines, faults)
