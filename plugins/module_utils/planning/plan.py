"""What a policy means on one node."""

from typing import Dict, List, Optional

from ..common import Record
from ..settings.checks import CheckRecord
from ..state.generation import Generation
from ..values.pins import BiosValues, KernelPin
from ..values.sizes import Pool


class Download(Record):
    """A file that the kernel role brings to the node, under the name by which the node looks for it."""

    name: str
    url: Optional[str]
    file: Optional[str]


class _KernelStep(Record):
    pin: KernelPin
    installs: bool


class KernelStep(_KernelStep, total=False):
    # The controller adds these, since the files are there.
    sources: List[Download]


class BiosChange(Record):
    """Either a version and the site's command that flashes it, or attributes."""

    version: Optional[str]
    command: Optional[str]
    attributes: BiosValues
    to_send: BiosValues


class BiosStep(BiosChange):
    is_redfish: bool
    boots_untuned: bool
    kernel_to_hold: Optional[str]
    has_failed: bool
    # The planner settles these once every area is planned.
    has_own_reboot: bool
    precedes_trial: bool


class Steps(Record, total=False):
    """What a role must do that is no part of a generation."""

    kernel: KernelStep
    bios: BiosStep


class ConfigurationLine(Record):
    place: str
    line: str


class SchedulerTerms(Record):
    name: str
    # Its name for the node, as the lines have it.
    node: str
    lines: List[ConfigurationLine]
    # For presets and huge-page malloc. No rollout waits for these.
    job_lines: List[ConfigurationLine]
    disagreements: List[str]


class PlannedSetting(Record):
    name: str
    path: str
    now: Optional[str]
    wanted: str
    # "profile", "variable" or "rule"; or "generation", for what a role used alone leaves as the node has it.
    source: str


class LostSetting(Record):
    """What TuneD's profile sets, as "plugin/option", and what a plan that replaces TuneD has in its place."""

    setting: str
    value: str
    planned: Optional[str]


class Plan(Record):
    profile: str
    hardware_rule: Optional[str]
    # For each variable that is not at its default: profile, variable or rule.
    sources: Dict[str, str]
    housekeeping_cpus: str
    job_cpus: str
    system_memory_kib: int
    job_memory_kib: int
    kernel_args: List[str]
    hugepages: List[Pool]
    settings: List[PlannedSetting]
    lost_with_tuned: List[LostSetting]
    needs_numactl: bool
    scheduler: Optional[SchedulerTerms]
    reboot_reasons: List[str]
    warnings: List[str]
    blockers: List[str]
    steps: Steps
    # The checks that only the controller can make.
    bmc_checks: List[CheckRecord]
    generation: Generation
