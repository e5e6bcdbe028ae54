"""How to reach the node's scheduler, kept on the node so that a boot that fails its checks can close it."""

from typing import List, Optional, Tuple

from ..common import PREFIX
from ..drivers.schedulers import drain
from ..drivers.schedulers.site import COMMANDS
from ..planning.confinement import scheduler_names
from ..planning.context import Context
from ..settings.checks import Check
from ..state.files import SchedulerSettings
from ..state.live import LiveNode
from .area import Area


class SchedulerAccess(Area[SchedulerSettings]):
    name = "scheduler"
    follows_hardware = False

    def plan(self, context: Context) -> Optional[SchedulerSettings]:
        values, names = context.values, scheduler_names(context)
        given = [name for name in COMMANDS if values[name]]
        if given and len(given) < len(COMMANDS) and (not names or values["scheduler"] == "none"):
            missing = " and ".join(PREFIX + name for name in COMMANDS if name not in given)
            raise context.policy.refusal(
                given[0], f"the node has no scheduler that this collection knows, so also set {missing}"
            )
        return drain.settings_of(values) if context.sections and (names or given) else None

    def gains(self, section: SchedulerSettings) -> List[str]:
        return ["a node that drains itself if it boots and fails a blocking check"]

    def verify(self, section: SchedulerSettings, live: LiveNode) -> Tuple[Check, ...]:
        """Where its jobs run is for the slices to check."""
        return ()
