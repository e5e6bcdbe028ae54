"""OpenPBS and PBS Professional."""

import json
import re
from typing import Optional

from ...common import Json
from ...values import cpulist
from .scheduler import NoAnswer, Offer, Scheduler, Share, Status, Terms, excesses, with_margin

_BUSY = {"job-busy", "job-exclusive", "job-sharing"}
_AWAY = {
    *("down", "state-unknown", "Stale", "unresolvable", "maintenance"),
    *("provisioning", "wait-provisioning", "sleep"),
}
_HARMLESS = {"free", "busy", "resv-exclusive", "offline"}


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

    def status(self) -> Status:
        host = self._show_host()
        flags = set(re.split(", ?", host["state"]))
        if flags - _BUSY - _AWAY - _HARMLESS:
            raise NoAnswer(f"PBS gives {self.node} the state '{host['state']}', which this release does not know")
        is_empty = not host.get("jobs") and not flags & _BUSY
        comment = re.sub("^node down.*", "", str(host.get("comment", "")))
        return Status("offline" in flags, is_empty, not flags & _AWAY, comment, host["state"])

    def close(self, reason: str) -> None:
        self.ask(["pbsnodes", "-o", "-C", reason[:80], self.node])

    def reopen(self, earlier_reason: str) -> None:
        self.ask(["pbsnodes", "-r", "-C", earlier_reason, self.node])

    def read_offer(self) -> Offer:
        available = self._show_host().get("resources_available", {})
        return {"cpus": int(available.get("ncpus", 0)), "mib": _mib(available.get("mem"))}

    @staticmethod
    def terms(share: Share, offer: Optional[Offer]) -> Terms:
        wanted = {"ncpus": len(share.jobs), "mem": f"{with_margin(share.jobs_mib)}mb"}
        lines = [
            ("qmgr", f"set node {share.node} resources_available.{name}={value}") for name, value in wanted.items()
        ]
        if share.housekeeping:
            lines.append(("pbs_cgroups, if it is on", f'"exclude_cpus": ["{cpulist.render(share.housekeeping)}"]'))
        return Terms(lines, excesses("PBS", share, offer["cpus"], offer["mib"]) if offer else [])
