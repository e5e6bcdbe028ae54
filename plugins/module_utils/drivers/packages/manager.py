"""What a package manager provides."""

import abc
import re
from typing import ClassVar, Dict, List, NamedTuple, Optional, Sequence, Tuple

from ...host.tree import Host
from ...state.changes import Changes

# Built from a kernel's source, but a part of what jobs compile against or run.
_USERLAND = re.compile(r"kernel.*-(headers|tools|tools-libs.*|doc)|linux-libc-dev|(linux-|python3-)?perf|bpftool")


def is_userland(name: str) -> bool:
    return bool(_USERLAND.fullmatch(name))


class Package(NamedTuple):
    name: str
    # With its release, and with its epoch where it has one.
    version: str

    def __str__(self) -> str:
        return f"{self.name}-{self.version}"


class Manager(abc.ABC):
    suffix = ""
    allocator_packages: ClassVar[Dict[str, str]] = {}
    # Options that keep a dependency from bringing a kernel.
    without_kernels: Tuple[str, ...] = ()
    # Of one that does not fetch missing or stale lists by itself.
    refresh_command: Tuple[str, ...] = ()

    def __init__(self, host: Host) -> None:
        self.host = host

    @abc.abstractmethod
    def is_present(self) -> bool:
        """Whether it manages this node's kernels."""

    @abc.abstractmethod
    def installed(self, names: Sequence[str]) -> List[Package]:
        """Every installed version of these."""

    @abc.abstractmethod
    def kernel_packages(self, release: str) -> List[Package]:
        """The installed package that holds a kernel, first, and those that belong with it."""

    @abc.abstractmethod
    def default_request(self, release: str) -> str:
        """How to ask the repositories for the distribution's kernel of this release."""

    @abc.abstractmethod
    def headers_request(self, release: str) -> str:
        """How to ask for what builds modules for this release."""

    @abc.abstractmethod
    def name_in(self, path: str) -> str:
        """The name of the package in a file."""

    @abc.abstractmethod
    def install_command(self, requests: Sequence[str], repository: Optional[str]) -> List[str]:
        """It checks the signatures of what comes from repositories. The caller has verified the files."""

    @abc.abstractmethod
    def displaced(self, command: Sequence[str]) -> List[Package]:
        """What that command would upgrade, downgrade or remove. The version is empty where it does not say."""

    @abc.abstractmethod
    def newest_offered(self, name: str) -> Optional[str]:
        """The highest version in the repositories' cached lists, locked or not."""

    @abc.abstractmethod
    def lock_for(self, package: Package) -> str:
        """A lock, as locks lists it."""

    @abc.abstractmethod
    def locks(self) -> List[str]:
        """All of them, whoever set them."""

    @abc.abstractmethod
    def change_locks(self, changes: Changes, added: Sequence[str], removed: Sequence[str]) -> None:
        """The others stay exactly as they are."""

    @abc.abstractmethod
    def in_the_way(self, locks: Sequence[str], names: Sequence[str], release: str) -> List[str]:
        """Which of these locks, or what else of the site's, would hide a release of these packages."""

    def ordinary_install_command(self, names: Sequence[str]) -> List[str]:
        """It checks signatures as the site has set the node up to."""
        return self.install_command(names, None)

    def missing_lock_tool(self) -> Optional[str]:
        """A package without which there are no locks."""
        return None

    def has_trusted_signature(self, path: str) -> bool:
        return False
