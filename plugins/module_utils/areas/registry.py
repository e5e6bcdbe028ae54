"""The tuning areas, in the order of planning and applying. Each may read the sections of those before it."""

from typing import Any, Sequence, Tuple

from ..common import TuningError
from ..settings.table import GENERAL
from .area import Area
from .bios import Bios
from .cpu_isolation import CpuIsolation
from .device_isolation import DeviceIsolation
from .devices import Devices
from .gpu_and_fabric import GpuAndFabric
from .huge_malloc import HugeMalloc
from .hugepages import HugePages
from .hugetlb_limits import HugetlbLimits
from .hugetlbfs import Hugetlbfs
from .job_entry import JobEntry
from .kernel import Kernel
from .kernel_args import KernelArgs
from .kernel_modules import KernelModules
from .memory import Memory
from .microcode import Microcode
from .module_options import ModuleOptions
from .plain import PlainSettings
from .power import Power
from .presets import Presets
from .scheduler import SchedulerAccess
from .single_copy import SingleCopy
from .slices import Slices
from .tuned import Tuned
from .virtual_numa import VirtualNuma

AREAS: Tuple[Area[Any], ...] = (
    Bios(),
    Kernel(),
    Microcode(),
    Tuned(),
    VirtualNuma(),
    HugePages(),
    Hugetlbfs(),
    PlainSettings("thp", "Transparent huge pages"),
    Slices(),
    CpuIsolation(),
    Power(),
    HugetlbLimits(),
    Memory(),
    PlainSettings(GENERAL, "Other kernel settings"),
    Devices(),
    HugeMalloc(),
    JobEntry(),
    Presets(),
    SingleCopy(),
    KernelModules(),
    ModuleOptions(),
    GpuAndFabric(),
    DeviceIsolation(),
    KernelArgs(),
    SchedulerAccess(),
)
NAMES = [area.name for area in AREAS]


def require_areas(names: Sequence[str]) -> None:
    unknown = sorted(set(names) - set(NAMES))
    if unknown:
        raise TuningError(f"'{unknown[0]}' is not an area; the areas are {', '.join(NAMES)}")
