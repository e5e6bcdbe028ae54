"""What a tuning area provides."""

import abc
from typing import Dict, Iterable, List, Optional

from ..common import Json
from ..host.kernel import running_arguments
from ..host.tree import Host
from ..planning.context import Context
from ..runtime.checks import Check, judged
from ..runtime.claims import Claims
from ..runtime.live import LiveNode
from ..values import cmdline

HEADER = "# Written by node-tuning at each boot. Change the policy, not this file.\n"


def drop_in(unit: str, name: str = "90-node-tuning") -> str:
    """A unit's drop-in hides the one of the same name that is for all units of its type."""
    return f"/run/systemd/system/{unit}.d/{name}.conf"


def unit_text(heading: str, settings: Dict[str, object]) -> str:
    return HEADER + f"[{heading}]\n" + "".join(f"{key}={value}\n" for key, value in settings.items())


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
