"""The helper through which one group's 'node-tuning run' enters the jobs' slice."""

import os
from typing import Dict, Iterator, List, Optional

from ..common import JOBS_SLICE, PREFIX, SOCKET
from ..drivers.systemd.units import own_unit, unit_text
from ..host import systemd
from ..host.accounts import account_id
from ..host.tree import Host
from ..planning.confinement import scheduler_names
from ..planning.context import Context
from ..settings.checks import Check, Rule
from ..settings.claims import Claims
from ..state import store
from ..state.live import LiveNode
from ..state.sections import JobEntrySection
from .area import Area

_SOCKET_UNIT, _SERVICE = "node-tuning-admit.socket", "node-tuning-admit.service"


class JobEntry(Area[JobEntrySection]):
    name = "job_entry"
    heading = "Jobs started with 'node-tuning run'"
    follows_hardware = False

    def plan(self, context: Context) -> Optional[JobEntrySection]:
        if context.values["run_group"] is None:
            return None
        if "slices" not in context.sections:
            raise context.policy.refusal("run_group", f"there is no jobs' slice to enter; set {PREFIX}slices=true")
        if context.stays_on_cgroup_v1:
            raise context.policy.refusal("run_group", f"that needs cgroup v2; see {PREFIX}switch_to_cgroup_v2")
        context.warnings += [
            f"With {PREFIX}run_group, that group can start work on the job CPUs without {name} knowing."
            for name in scheduler_names(context)
        ]
        return {"group": context.values["run_group"]}

    def gains(self, section: JobEntrySection) -> List[str]:
        return [f"{JOBS_SLICE} open to 'node-tuning run' for group {section['group']}"]

    def require_ready(self, section: JobEntrySection, host: Host) -> None:
        account_id(section["group"], is_group=True)

    def files(self, section: JobEntrySection, live: LiveNode) -> Dict[str, str]:
        about = {"Description": "Entry to the jobs' slice"}
        listener = {
            "ListenStream": SOCKET,
            "SocketGroup": section["group"],
            "SocketMode": "0660",
            "RemoveOnStop": "yes",
        }
        service = {
            "ExecStart": f"{store.PROGRAM} admit",
            "CapabilityBoundingSet": "CAP_SYS_PTRACE",
            "NoNewPrivileges": "yes",
        }
        return {
            own_unit(_SOCKET_UNIT): unit_text("Unit", {**about, "DefaultDependencies": "no"}, Socket=listener),
            own_unit(_SERVICE): unit_text("Unit", about, Service=service),
        }

    def apply(self, section: JobEntrySection, live: LiveNode, claims: Claims) -> None:
        if claims.changed_files or not systemd.is_active(live.host, _SOCKET_UNIT):
            self._stop(live, claims)
            claims.changes.run(["systemctl", "start", _SOCKET_UNIT])

    def undo(self, live: LiveNode, claims: Claims) -> None:
        if claims.changed_files:
            self._stop(live, claims)

    @staticmethod
    def _stop(live: LiveNode, claims: Claims) -> None:
        for unit in (_SOCKET_UNIT, _SERVICE):
            if systemd.is_active(live.host, unit):
                claims.changes.run(["systemctl", "stop", unit])

    def verify(self, section: JobEntrySection, live: LiveNode) -> Iterator[Check]:
        host, found = live.host, "nothing listens"
        if host.exists(SOCKET) and any(line.endswith(f" {SOCKET}") for line in host.lines("/proc/net/unix")):
            status = os.stat(host.path(SOCKET))
            found = f"group {status.st_gid}, mode {status.st_mode & 0o777:o}"
        yield Rule(
            "job_entry.socket",
            f"Only root and group {section['group']} can start work in {JOBS_SLICE}",
            f"The socket that lets group {section['group']} into {JOBS_SLICE} is missing, or has other permissions",
        ).equal(f"group {account_id(section['group'], is_group=True)}, mode 660", found)
