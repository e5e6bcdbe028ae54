"""The site's further kernel arguments."""

from typing import Iterator, List, Optional

from ..common import PREFIX
from ..planning.context import Context
from ..planning.site_arguments import name_conflicts
from ..settings.checks import OTHER_ENTRY, Check, Rule
from ..state.live import LiveNode
from ..state.sections import KernelArguments
from .area import Area


class KernelArgs(Area[KernelArguments]):
    name = "kernel_args"
    heading = "The site's kernel arguments"
    follows_hardware = False

    def prepare(self, context: Context) -> None:
        name_conflicts(context)

    def plan(self, context: Context) -> Optional[KernelArguments]:
        return {"kernel_args": context.values["kernel_args"]} if context.values["kernel_args"] else None

    def gains(self, section: KernelArguments) -> List[str]:
        return ["the site's own kernel arguments"]

    def verify(self, section: KernelArguments, live: LiveNode) -> Iterator[Check]:
        yield Rule(
            "kernel_args.site",
            f"The node booted with every argument in {PREFIX}kernel_args",
            f"The node booted without an argument in {PREFIX}kernel_args",
            OTHER_ENTRY,
        ).kernel_arguments(live.host, section["kernel_args"])
