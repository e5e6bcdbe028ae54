"""IBM Spectrum LSF."""

import re
from typing import Dict, List, Optional, Sequence, Tuple

from ...common import PREFIX
from ...values import hostlist
from .scheduler import NoAnswer, Offer, Scheduler, Share, Status, Terms, excesses, with_margin

# LSF also calls a host closed that is merely full or outside its window.
_OPEN = ("ok", "closed_Full", "closed_Busy", "closed_Excl", "closed_cu_excl", "closed_Cu_excl", "closed_Wind")
_AWAY = ("unavail", "unreach", "closed_LIM", "closed_Lock", "closed_EGO", "closed_RC", "closed_Power")
_FIND_ROOT_USER = ["sh", "-c", """grep -qiE '^ *LSF_ROOT_USER *= *"?y' "${LSF_ENVDIR:-/etc}/lsf.conf\""""]


class Lsf(Scheduler):
    name = "lsf"
    title = "LSF"
    units = ("lsfd.service", "lsfd-sbatchd.service")
    daemon = "sbatchd"
    shepherd = "sbatchd"

    def _show_host(self) -> Tuple[Dict[str, str], str]:
        """Only the long form tells closed_Adm from closed_Full."""
        text = self.ask(["bhosts", "-l", self.node])
        tables = re.findall(r"(?m)^(STATUS .*)\n(.*)$", text)
        fields = dict(zip(*map(str.split, tables[0]))) if len(tables) == 1 else {}
        if not fields.get("NJOBS", "").isdigit():
            raise NoAnswer(f"'bhosts -l {self.node}' does not describe one host")
        comment = re.search(r'(?m)^ *ADMIN ACTION COMMENT: *"?(.*?)"? *$', text)
        return fields, comment.group(1) if comment else ""

    def status(self) -> Status:
        fields, comment = self._show_host()
        state = fields["STATUS"]
        if state not in (*_OPEN, *_AWAY, "closed_Adm"):
            raise NoAnswer(f"LSF gives {self.node} the status '{state}', which this release does not know")
        return Status(state == "closed_Adm", fields["NJOBS"] == "0", state not in _AWAY, comment, state)

    def close(self, reason: str) -> None:
        self.ask(["badmin", "hclose", "-C", reason, self.node])

    def reopen(self, earlier_reason: str) -> None:
        self.ask(["badmin", "hopen", self.node])

    def read_offer(self) -> Offer:
        slots = self._show_host()[0]["MAX"]
        said = self.host.run_with_profile(_FIND_ROOT_USER)
        # grep's status is 1 if it read the file and found nothing.
        return {"slots": int(slots) if slots.isdigit() else None, "refuses_root": said.status == 1}

    @staticmethod
    def terms_of_a_drain(offer: Offer) -> Terms:
        if not offer.get("refuses_root"):
            return Terms([], [])
        warning = (
            "From 10.1 Fix Pack 10, LSF does not let root close a host unless lsf.conf has LSF_ROOT_USER=Y. Set that, "
            f"or run badmin as an LSF administrator in {PREFIX}drain_command and {PREFIX}resume_command."
        )
        return Terms([("lsf.conf", "LSF_ROOT_USER=Y")], [], [warning])

    @staticmethod
    def naming(nodes: Sequence[str]) -> List[str]:
        """A line of lsb.hosts has one name, which may hold ranges."""
        return re.findall(r"(?:[^,\[]|\[[^\]]*\])+", hostlist.render(nodes))

    @staticmethod
    def terms(share: Share, offer: Optional[Offer]) -> Terms:
        """LSF goes by the memory that is free, and has no figure for it that could be checked."""
        lines = [("lsb.hosts, as HOST_NAME and MXJ", f"{share.node} {len(share.jobs)}")]
        if share.jobs_mib < share.total_mib:
            lines.append(("lsb.resources, as PER_HOST and MEM in MB", f"{share.node} {with_margin(share.jobs_mib)}"))
        if offer and offer["slots"] is None and share.housekeeping:
            return Terms(lines, [f"LSF sets no limit on slots, and jobs get {len(share.jobs)} CPUs"])
        return Terms(lines, excesses("LSF", share, offer["slots"], None) if offer else [])
