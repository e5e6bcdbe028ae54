"""What a diskless node was to boot with and did not. Only its provisioner can supply that."""

from typing import List

from ..common import Json
from ..drivers.firmware import tables
from ..host.kernel import running_arguments
from ..host.tree import Host
from ..settings.checks import PASS, PENDING_REBOOT, Check, Rule
from ..state.generation import SRAT, Generation, acpi_tables, kernel_arguments
from ..values import cmdline

HINT = "This is pending at the provisioner. Run export_boot.yml and build_image.yml, and boot the node from both."
_PROVIDED = Rule(
    "provisioner",
    "The provisioner booted the node with the planned kernel arguments and NUMA tables",
    "The provisioner booted the node without some of the planned kernel arguments or NUMA tables",
    HINT,
)


def _lacking(host: Host, sections: Json) -> List[str]:
    srat = acpi_tables(sections).get(SRAT)
    lacks_initrd = srat is not None and srat != host.read_bytes(f"{tables.DIRECTORY}/SRAT")
    absent = cmdline.not_in_effect(kernel_arguments(sections), running_arguments(host))
    return absent + (["early initrd"] if lacks_initrd else [])


def is_pending(host: Host, area: str, generation: Generation) -> bool:
    """Whether the area lacks its own kernel arguments or the switch to cgroup v2. A pin is never pending."""
    needed = {name: section for name, section in generation["sections"].items() if name in (area, "slices")}
    return area not in ("bios", "kernel", "microcode") and bool(_lacking(host, needed))


def check(host: Host, generation: Generation) -> Check:
    absent = _lacking(host, generation.get("awaited") or generation["sections"])
    wanted = "the plan's arguments and NUMA tables"
    if absent:
        return _PROVIDED.result(PENDING_REBOOT, wanted, f"no {' '.join(absent)}: pending at the provisioner")
    return _PROVIDED.result(PASS, wanted, wanted)
