"""Replacing TuneD, or living with it. Each setting gets one owner."""

from typing import Dict, Iterator, List, Optional

from ..common import PREFIX, RUN, Record
from ..drivers.systemd.units import drop_in, unit_text
from ..drivers.tuned.records import UNIT, Equivalent
from ..host import systemd
from ..planning.context import Context
from ..planning.tuned_values import as_we_write_it, meets, on_devices
from ..policy.scalars import KEEP
from ..settings import checks, meaning
from ..settings.claims import HEADER, Claims
from ..settings.table import BY_DEVICE, GENERAL, WITH_VARIABLES
from ..state.live import LiveNode
from .area import Area

_MARKER = f"{RUN}/replaces-tuned"
_REPLACED = checks.Rule("tuned.replaced", "TuneD is not running", "TuneD is running, and may change the same settings")


class TunedSection(Record):
    replace: bool


class Tuned(Area[TunedSection]):
    name = "tuned"
    heading = "TuneD"
    follows_hardware = False

    def plan(self, context: Context) -> Optional[TunedSection]:
        if context.values["tuned"] == "replace":
            return {"replace": True}
        tuned = context.facts["tuned"]
        if not tuned:
            return None
        if tuned["unread"]:
            context.warnings.append(f"TuneD's profile {', '.join(tuned['unread'])} could not be read for conflicts.")
        for variable, theirs in sorted(tuned["overlaps"].items()):
            if self._conflicts(context, variable, theirs["value"]):
                conflict = f"TuneD's profile {tuned['profile']} sets {theirs['setting']}={theirs['value']}"
                self._settle(context, variable, conflict)
        on_the_same_devices = {
            each["variable"]: f"TuneD's profile {tuned['profile']} sets {each['setting']}={each['value']}"
            for each in tuned.get("settings", [])
            if each["variable"] in BY_DEVICE and self._conflicts_on_a_device(context, each)
        }
        for variable, conflict in on_the_same_devices.items():
            self._settle(context, variable, conflict)
        return None

    @staticmethod
    def _conflicts_on_a_device(context: Context, equivalent: Equivalent) -> bool:
        """Two floors do not fight, since the higher meets both."""
        theirs, values = on_devices(context, equivalent)
        return any(ours and not meets(ours, theirs) and not meets(theirs, ours) for ours in values)

    @staticmethod
    def _conflicts(context: Context, variable: str, theirs: str) -> bool:
        ours = context.values[variable]
        if variable == "cpu_isolation":
            return bool(context.cpus.housekeeping) and ours is not False
        power = context.facts["power"]
        if not {"governor": power["governors"], "idle_latency_us": power["has_idle"]}.get(variable, True):
            return False
        # Of "a|b", TuneD uses the first that the machine has.
        first = theirs.partition("|")[0].rstrip("%")
        return ours not in (KEEP, []) and not meaning.same(str(ours), as_we_write_it(variable, first))

    @staticmethod
    def _settle(context: Context, variable: str, conflict: str) -> None:
        entry = WITH_VARIABLES.get(variable)
        # A profile's value for these can be given up to TuneD with no harm to the rest of the plan.
        can_yield = (entry or variable == "idle_latency_us") and not context.policy.is_explicit(variable)
        # Nearly every profile of TuneD's has some sysctl, so those yield unasked.
        if can_yield and (context.values["tuned"] == "coexist" or (entry and entry.area in ("memory", GENERAL))):
            context.values[variable], context.policy.sources[variable] = KEEP, "tuned"
            context.warnings.append(f"{conflict}, so {PREFIX}{variable} is left to it.")
            return
        other_way = f"{PREFIX}tuned=coexist to leave that to TuneD" if can_yield else "change one of the two"
        context.blockers.append(
            f"{conflict}, against this plan's {PREFIX}{variable}. Set {PREFIX}tuned=replace, or {other_way}."
        )

    def gains(self, section: TunedSection) -> List[str]:
        return ["one owner for these settings: TuneD is kept from running"]

    def files(self, section: TunedSection, live: LiveNode) -> Dict[str, str]:
        """A condition on a file under /run, not a mask: the untuned entry and a fallback boot get TuneD back."""
        return {_MARKER: HEADER, drop_in(UNIT): unit_text("Unit", {"ConditionPathExists": f"!{_MARKER}"})}

    def apply(self, section: TunedSection, live: LiveNode, claims: Claims) -> None:
        if systemd.is_active(live.host, UNIT):
            claims.changes.run(["systemctl", "stop", UNIT])

    def undo(self, live: LiveNode, claims: Claims) -> None:
        if _MARKER in claims.changed_files and systemd.is_enabled(live.host, UNIT):
            claims.changes.run(["systemctl", "start", "--no-block", UNIT])

    def verify(self, section: TunedSection, live: LiveNode) -> Iterator[checks.Check]:
        yield _REPLACED.equal("stopped", "running" if systemd.is_active(live.host, UNIT) else "stopped")
