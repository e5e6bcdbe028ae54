"""A generation: one section for each tuning area, and the id by which a boot entry selects them.

Three keys of a section can change only with a boot: kernel_args, early_files (an early initrd's
files, in base64) and at_boot (anything else). The id is a digest of those, so a change to the rest
updates the running generation.
"""

import base64
from typing import Dict, List, Optional, Sequence, Set

from ..common import Json, Record
from ..host.hardware import Physical
from ..values import cmdline, cpulist, digests

# The generation of the distribution's own menu entry: whatever needs no boot argument and confines nothing.
BASE = "base"
# The site's own arguments come last.
_LAST = "kernel_args"
SRAT = "kernel/firmware/acpi/srat.aml"


class _Origin(Record, total=False):
    format: int
    # The machine that it was planned for.
    physical: Physical
    # On a diskless node, the sections that it will have once its provisioner supplies the virtual NUMA nodes.
    awaited: Dict[str, Json]
    # A search's candidate with the id of the default generation, which the next boot must find as it was.
    is_for_this_boot: bool


class Generation(_Origin):
    id: str
    # By area, each with that area's record from sections.py.
    sections: Dict[str, Json]


NO_GENERATION: Generation = {"id": BASE, "sections": {}}


def kernel_arguments(sections: Json) -> List[str]:
    names = sorted(sections, key=lambda name: (name == _LAST, name))
    return [argument for name in names for argument in sections[name].get("kernel_args", [])]


def early_files(sections: Json) -> Dict[str, bytes]:
    return {
        path: base64.b64decode(data)
        for section in sections.values()
        for path, data in section.get("early_files", {}).items()
    }


def acpi_tables(sections: Json) -> Dict[str, bytes]:
    return {path: data for path, data in early_files(sections).items() if path.startswith("kernel/firmware/acpi/")}


def pinned_kernel(sections: Json) -> Optional[str]:
    release: Optional[str] = sections.get("kernel", {}).get("release")
    return release


def boot_bound(section: Json) -> Json:
    parts = {key: section.get(key) for key in ("early_files", "at_boot")}
    parts["kernel_args"] = cmdline.identity(section.get("kernel_args", []))
    return {key: part for key, part in parts.items() if part}


def identify(sections: Json, site_arguments: Sequence[str]) -> str:
    bound = {name: boot_bound(section) for name, section in sections.items() if boot_bound(section)}
    only_arguments = all(set(parts) == {"kernel_args"} for parts in bound.values())
    if only_arguments and not cmdline.not_in_effect(kernel_arguments(sections), site_arguments):
        return BASE
    return digests.of(bound)[:10]


def needs_numactl(sections: Json) -> bool:
    """Verify asks it about virtual nodes and confinement, and 'node-tuning run' binds through it."""
    return "virtual_numa" in sections or "job_entry" in sections or "at_boot" in sections.get("slices", {})


def housekeeping_cpus(sections: Json) -> Set[int]:
    section = sections.get("cpu_isolation") or sections.get("slices", {}).get("at_boot", {})
    split = sections.get("virtual_numa", {})
    if not section and split.get("method") == "acpi":
        return set().union(*(cpulist.parse(node["cpus"]) for node in split["nodes"] if node["is_system"]))
    return cpulist.parse(section.get("housekeeping_cpus", ""))
