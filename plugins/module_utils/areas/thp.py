"""Transparent huge pages."""

from typing import Iterator, List, Optional

from ..common import PREFIX, Json
from ..host.kernel import THP
from ..planning.context import Context
from ..policy.scalars import KEEP
from ..settings import checks
from ..settings.claims import Claims
from ..state.live import LiveNode
from ..values import cmdline
from .area import Area

_ARGUMENT = "transparent_hugepage"
_KNOBS = {"thp": "enabled", "thp_defrag": "defrag"}


class TransparentHugePages(Area):
    name = "thp"
    follows_hardware = False

    def plan(self, context: Context) -> Optional[Json]:
        wanted = [variable for variable in _KNOBS if context.values[variable] != KEEP]
        if wanted and context.kernel_lacks("TRANSPARENT_HUGEPAGE"):
            for variable in filter(context.policy.is_explicit, wanted):
                context.require_kernel_option("TRANSPARENT_HUGEPAGE", variable, f"set {PREFIX}{variable}={KEEP}")
            context.warnings.append("The kernel has no transparent huge pages, so the profile's are left out.")
            return None
        if "thp" in wanted and context.policy.is_explicit("thp"):
            context.claim_arguments([_ARGUMENT], [f"{_ARGUMENT}={context.values['thp']}"], "thp")
        elif "thp" in wanted:
            site_mode = cmdline.value_of(context.given_arguments, _ARGUMENT)
            if site_mode not in (None, context.values["thp"]):
                context.warnings.append(f"The site boots with {_ARGUMENT}={site_mode}, so the profile's mode yields.")
                wanted.remove("thp")
        return {_KNOBS[variable]: context.values[variable] for variable in wanted}

    def gains(self, section: Json) -> List[str]:
        return ["transparent huge pages: " + ", ".join(f"{knob} {value}" for knob, value in sorted(section.items()))]

    def apply(self, section: Json, live: LiveNode, claims: Claims) -> None:
        for knob, value in section.items():
            claims.set_knob(f"{THP}/{knob}", value)

    def verify(self, section: Json, live: LiveNode) -> Iterator[checks.Check]:
        for knob, value in sorted(section.items()):
            yield checks.knob(f"thp.{knob}", live.host, f"{THP}/{knob}", value)
