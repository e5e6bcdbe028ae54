"""What dnf 4 and dnf5 share: EL's names for kernels, and the command line."""

import abc
import fnmatch
import re
from typing import ClassVar, Dict, List, Optional, Sequence, Tuple

from ...common import TuningError
from .manager import Package
from .rpm import Rpm

CONFIG = "/etc/dnf/dnf.conf"
# Kernels that are built from a source package of their own, and say so in their version.
_FAMILIES = {"rt": r"\.rt[0-9]", "uek": r"\.el[0-9]+uek$"}
# The release of kernel-64k-debug ends in .aarch64+64k_debug. Any other plus sign belongs to the package's version.
_RELEASE = re.compile(r"(.*?)(?:(\.(?:x86_64|aarch64|ppc64le|s390x|noarch))(?:\+(.*))?)?$")


def split_release(release: str) -> Tuple[str, str, List[str]]:
    """The package's version, its architecture with the dot, and the words of its flavour."""
    version, architecture, flavour = _RELEASE.findall(release)[0]
    return version, architecture, re.findall("[^_-]+", flavour)


def is_part_of(locked: str, names: Sequence[str]) -> bool:
    """Whether installing one of these brings a package that a lock names. No flavour is part of another."""
    parts = ("", "-core", "-modules", "-modules-core", "-modules-extra")
    return bool(fnmatch.filter([name + part for name in names for part in parts], locked))


def without_zero_epoch(version: str) -> str:
    return re.sub("^0:", "", version)


class Dnf(Rpm):
    allocator_packages: ClassVar[Dict[str, str]] = {"mimalloc": "mimalloc", "libhugetlbfs": "libhugetlbfs"}
    without_kernels = ("--exclude=kernel,kernel-core,kernel-*-core",)
    program = ""
    # Options with which a query lists the versions that a lock hides.
    past_locks: Tuple[str, ...] = ()

    @abc.abstractmethod
    def config_files(self) -> List[str]:
        """Where the site may exclude packages."""

    def default_request(self, release: str) -> str:
        version, architecture, flavour = split_release(release)
        family = [name for name, mark in _FAMILIES.items() if re.search(mark, version)]
        return "-".join(["kernel", *family, *flavour, version + architecture])

    def headers_request(self, release: str) -> str:
        return f"kernel-devel-uname-r = {release}"

    def install_command(self, requests: Sequence[str], repository: Optional[str]) -> List[str]:
        options = ["--setopt=install_weak_deps=0", "--setopt=*.gpgcheck=1", "--setopt=localpkg_gpgcheck=0"]
        if repository:
            options += [f"--repofrompath=node-tuning,{repository}", "--setopt=node-tuning.gpgcheck=1"]
            options += ["--setopt=node-tuning.metadata_expire=0", "--setopt=node-tuning.skip_if_unavailable=0"]
        elif all(request.startswith("/") for request in requests):
            # Files then need no network.
            options.append("--setopt=*.skip_if_unavailable=1")
        return [self.program, "--assumeyes", *options, "install", *requests]

    def ordinary_install_command(self, names: Sequence[str]) -> List[str]:
        return [self.program, "--assumeyes", "install", *names]

    def displaced(self, command: Sequence[str]) -> List[Package]:
        output = self.host.run([word.replace("--assumeyes", "--assumeno") for word in command], is_patient=True)
        if output.status and "Transaction Summary" not in output.text:
            # dnf 4 goes on to print a repository's settings, passwords included.
            said = re.split(r"(?<=\])\s+bandwidth:", output.error.strip())[0]
            raise TuningError(f"{self.program} cannot install that: {said}")
        # dnf 4 joins the architecture to the name, and dnf5 gives it a column.
        found = re.findall(r"(?m)^ +replacing +(\S+)(?:\.| +)[a-z]\w* +([0-9]\S*)", output.text)
        for verb, table in re.findall(r"(?m)^(Upgrading|Downgrading|Removing)[a-z ]*:\n((?: .*\n)*)", output.text):
            # A long name has a line to itself.
            rows = re.findall(r"(?m)^ (\S+)\s+\S+\s+(\S+)", table)
            found += [(name, version if verb == "Removing" else "") for name, version in rows]
        return [Package(name, without_zero_epoch(version)) for name, version in found]

    def newest_offered(self, name: str) -> Optional[str]:
        query = ["repoquery", "--latest-limit=1", "--queryformat=%{evr}\n", name]
        options = ["--quiet", "--cacheonly", *self.past_locks, "--setopt=*.skip_if_unavailable=1"]
        output = self.host.run([self.program, *options, *query])
        return output.text.split()[-1] if output.text.split() and not output.status else None

    def exclusions_of(self, names: Sequence[str]) -> List[str]:
        return [
            f"{line} in {path}"
            for path in self.config_files()
            for line, patterns in re.findall(r"(?m)^(exclude(?:pkgs)? *= *(.*))", self.host.read(path) or "")
            if any(fnmatch.filter(names, pattern) for pattern in patterns.replace(",", " ").split())
        ]
