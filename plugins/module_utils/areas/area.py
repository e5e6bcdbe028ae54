"""What a tuning area provides."""

import abc
from typing import Dict, Iterable, List, Mapping, Optional

from ..common import Json
from ..host.kernel import running_arguments
from ..host.services import has_any_jobs
from ..host.tree import Host
from ..planning.context import Context
from ..runtime.checks import PENDING_REBOOT, Check, judged
from ..runtime.claims import Claims
from ..runtime.live import LiveNode
from ..values import cmdline

HEADER = "# Written by node-tuning at each boot. Change the policy, not this file.\n"


def drop_in(unit: str, name: str = "90-node-tuning") -> str:
    """A unit's drop-in hides the one of the same name that is for all units of its type."""
    return f"/run/systemd/system/{unit}.d/{name}.conf"


def own_unit(unit: str) -> str:
    return f"/run/systemd/system/{unit}"


def unit_text(heading: str, settings: Mapping[str, object], **more: Mapping[str, object]) -> str:
    return HEADER + "".join(
        f"[{name}]\n" + "".join(f"{key}={value}\n" for key, value in given.items())
        for name, given in [(heading, settings), *more.items()]
    )


def drop_in_text(unit: str, settings: Mapping[str, object]) -> str:
    return unit_text(unit.rpartition(".")[2].capitalize(), settings)


def refresh_cgroups(claims: Claims) -> None:
    """After a reload, systemd passes a slice's new settings to the kernel only when a unit beside it starts."""
    for verb in ("start", "stop"):
        claims.changes.run(["systemctl", verb, "system-nodetuning.slice"])


def awaits_idle(live: LiveNode, path: str) -> bool:
    """A new limit could kill a job that started without it, so its file is first written when none runs."""
    return not live.host.exists(path) and has_any_jobs(live.host)


def deferred(check_id: str, wanted: str) -> Check:
    hint = "A limit does not begin while jobs run. Reboot, or run 'node-tuning apply' on the empty node."
    return Check(check_id, PENDING_REBOOT, wanted, "jobs that started without it", hint)


def arguments_check(check_id: str, section: Json, live: LiveNode) -> Check:
    wanted = section["kernel_args"]
    absent = cmdline.not_in_effect(wanted, running_arguments(live.host))
    found = f"no {' '.join(absent)}" if absent else " ".join(wanted)
    hint = "Another entry was booted, or this one was edited at the menu; run tune-worker.yml."
    return judged(check_id, not absent, " ".join(wanted), found, hint)


class Area(abc.ABC):
    name = ""
    # Whether a section names CPUs or sizes, and so must not be applied to other hardware.
    follows_hardware = True

    @abc.abstractmethod
    def plan(self, context: Context) -> Optional[Json]:
        """The area's section of the generation, or None to leave the area alone. Reads nothing but context."""

    @abc.abstractmethod
    def gains(self, section: Json) -> List[str]:
        """What the section buys, for the printed plan."""

    @abc.abstractmethod
    def verify(self, section: Json, live: LiveNode) -> Iterable[Check]:
        """Look for each setting in the running kernel, changing nothing."""

    def require_ready(self, section: Json, host: Host) -> None:
        """Raise for what only the node can tell, and would otherwise fail only after the reboot."""

    def files(self, section: Json, live: LiveNode) -> Dict[str, str]:
        """Files under /run. They are written, and systemd is reloaded, before apply or undo."""
        return {}

    def apply(self, section: Json, live: LiveNode, claims: Claims) -> None:
        """Claim each live setting. This runs twice at boot, the first time before most drivers are loaded."""

    def undo(self, live: LiveNode, claims: Claims) -> None:
        """Take back what the claims cannot: the area's files and knobs go by themselves."""
