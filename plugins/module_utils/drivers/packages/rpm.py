"""What dnf and zypper share: the RPM database and its keys."""

import re
from typing import List, Sequence

from .manager import Manager, Package, is_userland

_FORMAT = "package %{NAME} %|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE} %{SOURCERPM}\\n"


class Rpm(Manager):
    suffix = ".rpm"

    def _query(self, *selection: str) -> List[List[str]]:
        """Name, version and source of each. rpm fails if any is missing, and still lists the rest."""
        lines = self.host.run(["rpm", "--query", "--queryformat", _FORMAT, *selection]).text.splitlines()
        return [
            row[1:] for row in map(str.split, lines) if len(row) == 4 and row[-1] != "installed" and row[0] == "package"
        ]

    def installed(self, names: Sequence[str]) -> List[Package]:
        return [Package(name, version) for name, version, _source in self._query(*names)]

    def kernel_packages(self, release: str) -> List[Package]:
        owners = self._query(
            "--file", f"/boot/vmlinuz-{release}", f"/boot/Image-{release}", f"/lib/modules/{release}/vmlinuz"
        )
        if not owners:
            return []
        kin = [row for row in self._query("--all", "kernel*") if row[2] == owners[0][2] and not is_userland(row[0])]
        return [Package(*row[:2]) for row in [owners[0], *sorted(row for row in kin if row != owners[0])]]

    def name_in(self, path: str) -> str:
        return self.host.run_checked(["rpm", "--query", "--package", "--nosignature", "--queryformat", "%{NAME}", path])

    def has_trusted_signature(self, path: str) -> bool:
        """An unsigned package passes this command too, with "digests OK"."""
        output = self.host.run(["rpmkeys", "--checksig", path])
        return not output.status and bool(re.search(r" signatures OK\s*$", output.text))
