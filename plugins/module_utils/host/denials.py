"""SELinux's denials. Those from before auditd starts, where the early unit runs, are only in the journal."""

import re
from typing import List

from ..common import TuningError
from .tree import Host

_AUDIT = "/var/log/audit"
_DENIAL = re.compile(r"avc: +denied|SELINUX_ERR|type=1401")


def denials(host: Host, since: int) -> List[str]:
    logs = [f"{_AUDIT}/{name}" for name in host.names(_AUDIT) if name.startswith("audit.log")]
    if not logs:
        raise TuningError(f"{_AUDIT} has no log, so a denial before a reboot would be lost; start auditd")
    stamped = (re.search(r"audit\(([0-9]+)\..*", line) for log in logs for line in host.lines(log))
    lines = [match.string for match in stamped if match and int(match.group(1)) >= since]
    sources = ["_TRANSPORT=kernel", "_TRANSPORT=audit"]
    lines += host.run_checked(["journalctl", f"--since=@{since}", "--output=cat", *sources]).splitlines()
    return [line for line in lines if _DENIAL.search(line)]
