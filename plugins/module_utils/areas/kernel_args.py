"""The site's further kernel arguments."""

from typing import Iterator, List, Optional

from ..common import Json
from ..planning.context import Context
from ..settings.checks import Check
from ..state.live import LiveNode
from .area import Area, arguments_check


class KernelArgs(Area):
    name = "kernel_args"
    follows_hardware = False

    def plan(self, context: Context) -> Optional[Json]:
        return {"kernel_args": context.values["kernel_args"]} if context.values["kernel_args"] else None

    def gains(self, section: Json) -> List[str]:
        return ["the site's own kernel arguments"]

    def verify(self, section: Json, live: LiveNode) -> Iterator[Check]:
        yield arguments_check("kernel_args.site", section, live)
