"""What is known of a node when it is planned."""

from typing import Dict, List, Optional, TypeVar

from ..common import Json, Record, TuningError
from ..drivers.bios.settings import Comparison
from ..drivers.firmware.microcode import PinnedMicrocode
from ..drivers.firmware.tables import Acpi
from ..drivers.schedulers.drain import SchedulerState
from ..drivers.schedulers.services import Services
from ..drivers.tuned.records import TunedProfile
from ..host.devices import Device, InfinibandPort, PcieLink
from ..host.gpus import PeerMemory
from ..host.hardware import Fingerprint, Hardware
from ..host.health import Health
from ..host.job_support import JobSupport
from ..host.kernel import Kernel
from ..host.power import PowerControls
from ..host.topology import HugePages, Topology
from ..settings.by_device import DeviceReadings
from ..settings.files import Reading
from ..state.files import BiosAttempt
from ..state.generation import NO_GENERATION, Generation
from ..state.history import Overview
from ..state.lease import Holder
from ..state.presets import JobPreset
from ..state.trial import Failure

_Part = TypeVar("_Part")


class Boot(Record):
    loader: Optional[str]
    hooks: List[str]
    is_diskless: bool
    # Why the loader cannot be used at all, and why it cannot start an entry for one boot only. With the default
    # known, the loader works, and the problem is that the next boot may not come to it.
    problem: Optional[str]
    one_shot_problem: Optional[str]
    # Of the site's default entry. A kernel that has failed its trial is barred, and another boots in its place.
    site_args: List[str]
    kernel_release: Optional[str]
    barred_kernel: Optional[str]
    unproven_kernels: List[str]
    # The generations of every boot and of the next one only, and the site's own choice for the next.
    default: Optional[str]
    armed: Optional[str]
    site_next_entry: Optional[str]


class State(Record):
    booted_id: str
    # None once 'node-tuning disable' has lifted the booted generation.
    running_id: Optional[str]
    booted_generation: Optional[Generation]
    failed_trial: Optional[Failure]
    history: Overview
    holder: Optional[Holder]
    # While a job has one, "settings" gives the values that return after it.
    job_preset: Optional[JobPreset]
    # Whether it has a lease or the record of a drain, even one that is over.
    has_rollout_records: bool
    awaits_new_topology: bool
    # A sentence for each stored file that is damaged.
    unreadable_files: List[str]


class Installed(Record):
    sha256: Dict[str, str]
    units: List[str]
    enabled: List[str]
    hooks: List[str]
    has_numactl: bool
    python: Optional[str]


class PinnedKernel(Record):
    release: str
    is_installed: bool
    config: Optional[Dict[str, str]]
    faults: List[str]
    lack_of_room: Optional[str]
    held_back: List[str]
    has_fallback: bool
    site_args: Optional[List[str]]


class PinnedBios(Comparison):
    is_redfish: bool
    version: Optional[str]
    # The BMC's, about the last change.
    messages: List[str]
    identity: Dict[str, Optional[str]]
    last_attempt: Optional[BiosAttempt]


class Pins(Record, total=False):
    """What the node has of each thing that the policy pins. Empty where it pins nothing."""

    kernel: Optional[PinnedKernel]
    microcode: Optional[PinnedMicrocode]
    bios: Optional[PinnedBios]
    package_suffix: Optional[str]
    missing_lock_tool: Optional[str]


class _SecondRead(Record, total=False):
    pins: Pins


class Facts(Hardware, _SecondRead):
    is_capture: bool
    is_booted: bool
    topology: Topology
    hugepages: HugePages
    image_kib: Dict[str, int]
    mitigations: Dict[str, str]
    devices: List[Device]
    peer_memory: PeerMemory
    pcie_links: List[PcieLink]
    infiniband_ports: List[InfinibandPort]
    firmware_ids: Dict[str, int]
    fingerprint: Fingerprint
    acpi: Acpi
    kernel: Kernel
    boot: Boot
    power: PowerControls
    movable_interrupts: int
    services: Services
    scheduler: Optional[SchedulerState]
    job_support: JobSupport
    tuned: Optional[TunedProfile]
    # By path.
    settings: Dict[str, Reading]
    device_settings: DeviceReadings
    health: Health
    state: State
    installed: Installed


def for_pin(part: Optional[_Part]) -> _Part:
    """The part of Pins for a pin that the policy has."""
    if part is None:
        raise TuningError("the node's kernel, microcode or BIOS was not read, so its pin cannot be planned")
    return part


def booted_sections(facts: Facts) -> Json:
    return dict((facts["state"]["booted_generation"] or NO_GENERATION)["sections"])


def running_sections(facts: Facts) -> Json:
    """None once 'node-tuning disable' has lifted them."""
    return booted_sections(facts) if facts["state"]["running_id"] else {}


def has_failed_its_trial(facts: Facts, generation_id: str) -> bool:
    failed = facts["state"]["failed_trial"]
    return failed is not None and failed["generation"] == generation_id
