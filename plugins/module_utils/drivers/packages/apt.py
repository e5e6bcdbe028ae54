"""apt, as on Debian and Ubuntu. Each kernel is a package of another name, and a hold keeps it from autoremove."""

import re
from typing import ClassVar, Dict, List, Optional, Sequence

from ...common import TuningError
from ...state.changes import Changes
from .manager import Manager, Package


class Apt(Manager):
    suffix = ".deb"
    allocator_packages: ClassVar[Dict[str, str]] = {"mimalloc": "libmimalloc2.0", "libhugetlbfs": "libhugetlbfs0"}
    refresh_command = ("apt-get", "update")

    def is_present(self) -> bool:
        """Debian can have dnf installed, and EL can have dpkg."""
        has_kernels = any(name.startswith("linux-image-") for name in self.host.names("/var/lib/dpkg/info"))
        has_rival = any(map(self.host.which, ("dnf", "dnf5", "zypper")))
        return self.host.which("apt-get") is not None and (has_kernels or not has_rival)

    def _query(self, *patterns: str) -> List[List[str]]:
        form = "${db:Status-Want} ${db:Status-Status} ${Package} ${Version}\\n"
        rows = map(
            str.split, self.host.run(["dpkg-query", "--show", f"--showformat={form}", *patterns]).text.splitlines()
        )
        return [row for row in rows if len(row) >= 3]

    def installed(self, names: Sequence[str]) -> List[Package]:
        return [Package(*row[2:]) for row in self._query(*names) if row[1] == "installed"]

    def kernel_packages(self, release: str) -> List[Package]:
        kinds = ("image-{}", "image-{}-unsigned", "image-unsigned-{}", "binary-{}", "modules-{}", "modules-extra-{}")
        return self.installed([f"linux-{kind.format(release)}" for kind in kinds])

    def default_request(self, release: str) -> str:
        return f"linux-image-{release}"

    def name_in(self, path: str) -> str:
        return self.host.run_checked(["dpkg-deb", "--field", path, "Package"]).strip()

    def headers_request(self, release: str) -> str:
        return f"linux-headers-{release}"

    def install_command(self, requests: Sequence[str], repository: Optional[str]) -> List[str]:
        if repository:
            raise TuningError("apt takes no repository from the pin; list its .deb files, or add it to apt's sources")
        options = ["--no-install-recommends", "--option=Dpkg::Use-Pty=0", "--option=DPkg::Lock::Timeout=60"]
        return ["apt-get", "--yes", *options, "install", *requests]

    def displaced(self, command: Sequence[str]) -> List[Package]:
        text = self.host.run_checked([command[0], "--simulate", *command[1:]], is_patient=True)
        return [Package(*row) for row in re.findall(r"(?m)^(?:Inst|Remv) (\S+) \[(\S+)\]", text)]

    def newest_offered(self, name: str) -> Optional[str]:
        found = re.search(r"Candidate: ([0-9]\S*)", self.host.run(["apt-cache", "policy", name]).text)
        return found.group(1) if found else None

    def lock_for(self, package: Package) -> str:
        return package.name

    def locks(self) -> List[str]:
        return [row[2] for row in self._query("*") if row[0] == "hold"]

    def change_locks(self, changes: Changes, added: Sequence[str], removed: Sequence[str]) -> None:
        for verb, names in (("hold", added), ("unhold", removed)):
            if names:
                changes.run(["apt-mark", verb, *names])

    def in_the_way(self, locks: Sequence[str], names: Sequence[str], release: str) -> List[str]:
        return [f"the hold on {lock}" for lock in locks if lock in names]
