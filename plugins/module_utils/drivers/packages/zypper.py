"""zypper, as on SLES. Its locks hold every version of a name."""

import fnmatch
import re
from typing import ClassVar, Dict, List, Optional, Sequence
from xml.etree import ElementTree

from ...common import TuningError
from ...state.changes import Changes
from ...values import versions
from .manager import Package
from .rpm import Rpm

_LOCKS = "/etc/zypp/locks"


class Zypper(Rpm):
    allocator_packages: ClassVar[Dict[str, str]] = {"mimalloc": "libmimalloc2", "libhugetlbfs": "libhugetlbfs"}

    def is_present(self) -> bool:
        return self.host.which("zypper") is not None

    def default_request(self, release: str) -> str:
        return f"kernel-uname-r={release}"

    def headers_request(self, release: str) -> str:
        version, _dash, flavour = release.rpartition("-")
        # A package's release has one more part than its kernel's.
        return f"kernel-{flavour}-devel={version}.1"

    def install_command(self, requests: Sequence[str], repository: Optional[str]) -> List[str]:
        source = ["--plus-repo", repository] if repository else []
        options = ["--oldpackage", "--no-recommends", "--allow-unsigned-rpm"]
        return ["zypper", "--non-interactive", *source, "install", *options, *requests]

    def displaced(self, command: Sequence[str]) -> List[Package]:
        place = command.index("install") + 1
        output = self.host.run(
            ["zypper", "--xmlout", *command[1:place], "--dry-run", *command[place:]], is_patient=True
        )
        if output.status:
            said = re.findall(r"(?s)<(?:message type=\"error\"|description)>(.*?)</", output.text)
            raise TuningError(f"zypper cannot install that: {' '.join(said) or output.error.strip()}")
        return [
            Package(item.attrib["name"], item.get("edition-old") or item.attrib["edition"])
            for kind in ("to-upgrade", "to-downgrade", "to-remove")
            for item in ElementTree.fromstring(output.text).findall(f".//{kind}/solvable")
        ]

    def newest_offered(self, name: str) -> Optional[str]:
        output = self.host.run(["zypper", "--no-refresh", "--xmlout", "search", "--details", "--match-exact", name])
        return max(re.findall(r' edition="([^"]+)"', output.text), key=versions.order, default=None)

    def lock_for(self, package: Package) -> str:
        return package.name

    def locks(self) -> List[str]:
        return re.findall(r"(?m)^solvable_name: *(\S+)", self.host.read(_LOCKS) or "")

    def change_locks(self, changes: Changes, added: Sequence[str], removed: Sequence[str]) -> None:
        for verb, names in (("addlock", added), ("removelock", removed)):
            if names:
                changes.run(["zypper", "--non-interactive", "--no-refresh", verb, *names])

    def in_the_way(self, locks: Sequence[str], names: Sequence[str], release: str) -> List[str]:
        names = [f"kernel-{release.rpartition('-')[2]}" if name == "kernel-uname-r" else name for name in names]
        return [f"{lock} in {_LOCKS}" for lock in locks if fnmatch.filter(names, lock)]
