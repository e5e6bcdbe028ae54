"""What a boot loader provides."""

import abc
from typing import List, NamedTuple, Optional, Tuple

from ...common import Json
from ...host.tree import Host
from ...state.changes import Changes
from ...values import cmdline


class Entry(NamedTuple):
    """A generation's menu entry: the site's default one, with these added."""

    generation: str
    arguments: List[str]
    # A file name in the loader's initrd_directory. GRUB boots the entry even if the file is gone.
    early_initrd: Optional[str]
    # The kernel's release, where it is not to follow the site's default.
    kernel: Optional[str] = None
    # Only while its trial is under way: what that one boot gets besides TRIAL_ARGUMENTS.
    trial_arguments: Tuple[str, ...] = ()


def differences(has: List[str], wants: List[str]) -> List[str]:
    """Between two entries, each given as its kernel, arguments and initrds."""
    found = [f"no {word}" for word in wants if word not in has] + [f"still {word}" for word in has if word not in wants]
    return found or ([] if cmdline.identity(has) == cmdline.identity(wants) else ["another order"])


class Loader(abc.ABC):
    name = ""
    # The files that renew our entries when a kernel comes or goes.
    hooks: Tuple[str, ...] = ()

    def __init__(self, host: Host) -> None:
        self.host = host

    @property
    def initrd_directory(self) -> str:
        """Where an entry's early initrd has to be."""
        return "/boot"

    def ignored_trial(self, generation: str) -> Optional[str]:
        """Asked after the boot that followed arm. Why it is certain that the loader never started that entry."""
        return None

    @abc.abstractmethod
    def is_present(self) -> bool:
        """Whether this loader's configuration is what the node boots from."""

    @abc.abstractmethod
    def site_entry(self) -> Json:
        """The site's default entry, as site_args and kernel_release. Raises where it cannot be copied."""

    @abc.abstractmethod
    def site_kernel(self) -> Optional[str]:
        """The release that the site's default entry starts."""

    @abc.abstractmethod
    def site_arguments(self, release: str) -> List[str]:
        """Those of the site's entry that is copied for a pinned kernel."""

    @abc.abstractmethod
    def kernel_of(self, generation: str) -> Optional[str]:
        """The release that a generation's entry starts, as the menu stands."""

    @abc.abstractmethod
    def drift(self, entry: Entry) -> List[str]:
        """How a generation's entry differs in meaning from a copy of the site's that was made now."""

    @abc.abstractmethod
    def next_boot_doubt(self) -> Optional[str]:
        """Why the next boot may not come to the menu that this one came from."""

    @abc.abstractmethod
    def one_shot_problem(self) -> Optional[str]:
        """Why a trial would not be a single boot."""

    @abc.abstractmethod
    def default(self) -> str:
        """The generation of an ordinary boot."""

    @abc.abstractmethod
    def armed(self) -> Optional[str]:
        """The generation set for the next boot alone."""

    @abc.abstractmethod
    def site_next_entry(self) -> Optional[str]:
        """An entry that is no generation's, which someone else has set for the next boot alone."""

    @abc.abstractmethod
    def set_entries(self, changes: Changes, entries: List[Entry]) -> None:
        """Make these our only entries, now and for kernels installed later."""

    @abc.abstractmethod
    def set_default(self, changes: Changes, generation: str) -> None:
        """Choose the generation of an ordinary boot."""

    @abc.abstractmethod
    def arm(self, changes: Changes, generation: Optional[str]) -> None:
        """Choose the generation of the next boot alone; None takes our choice back."""
