"""The small files that a node stores, each with what it holds."""

from typing import Dict, List, Optional

from ..common import RUN, STATE, Json, Record
from ..values.pins import BiosValues
from .documents import Document
from .generation import Generation


class SchedulerSettings(Record):
    """How to reach the node's scheduler. Each is the variable of that name."""

    scheduler: str
    scheduler_node: Optional[str]
    state_command: Optional[str]
    drain_command: Optional[str]
    resume_command: Optional[str]


class _EarlierReason(Record, total=False):
    earlier_reason: str


class Drain(_EarlierReason):
    """Why we have closed the node, and how to reach the scheduler that was told."""

    settings: SchedulerSettings
    reason: str


class Reservation(Record):
    """The scheduler's reservation that a rollout has made in place of a drain."""

    settings: SchedulerSettings
    name: str


class Owner(Record):
    """A rollout, by its process on the controller."""

    id: str
    controller: str
    user: str
    uid: int
    pid: int


class Lease(Record):
    owner: Owner
    expires: int


class KnownGood(Record):
    release: str
    # While a pinned kernel is on trial.
    is_held: bool
    unproven: List[str]


class BiosAttempt(Record):
    boot_id: Optional[str]
    attributes: BiosValues
    version: Optional[str]
    boots_untuned: bool


class Locks(Record):
    """Which version locks are ours, by pin."""

    locks: Dict[str, List[str]]


class SeededCmdline(Record):
    """What we wrote to /etc/kernel/cmdline."""

    arguments: str


class SiteDefault(Record):
    """systemd-boot's LoaderEntryDefault and LoaderEntryLastBooted, from before an entry of ours became the default."""

    default: Optional[str]
    last_booted: Optional[str]


class MountPoints(Record):
    """The directories that we made for hugetlbfs mounts."""

    paths: List[str]


class Image(Record):
    """An image's variables, and the generations that were exported for it."""

    policy: Json
    generations: List[Generation]


class ImageBoot(Record):
    """What an image made of its variables at this boot."""

    generation: str
    refusal: Optional[str]
    scheduler: SchedulerSettings
    is_final: bool


DRAIN = Document(f"{STATE}/drain.json", Drain)
RESERVATION = Document(f"{STATE}/reservation.json", Reservation)
LEASE = Document(f"{STATE}/lease.json", Lease)
KNOWN_GOOD = Document(f"{STATE}/known-good.json", KnownGood)
BIOS_ATTEMPT = Document(f"{STATE}/bios.json", BiosAttempt)
LOCKS = Document(f"{STATE}/locks.json", Locks)
SEEDED_CMDLINE = Document(f"{STATE}/seeded-cmdline.json", SeededCmdline)
SITE_DEFAULT = Document(f"{STATE}/site-default.json", SiteDefault)
MOUNT_POINTS = Document(f"{STATE}/mount-points.json", MountPoints)
IMAGE = Document(f"{STATE}/image.json", Image)
IMAGE_BOOT = Document(f"{RUN}/image-boot.json", ImageBoot)
ALL = (
    *(DRAIN, RESERVATION, LEASE, KNOWN_GOOD, BIOS_ATTEMPT, LOCKS),
    *(SEEDED_CMDLINE, SITE_DEFAULT, MOUNT_POINTS, IMAGE, IMAGE_BOOT),
)
