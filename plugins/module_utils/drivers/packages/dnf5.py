"""dnf5, as on Fedora. Its own 'versionlock delete' takes every lock on a name, so ours are edited in the file."""

import os
from typing import List, Sequence

from ...state.changes import Changes
from . import dnf5_locks
from .dnf import CONFIG, Dnf, is_part_of, split_release
from .dnf5_locks import PATH, Condition, Lock
from .manager import Package

_DROP_INS = "/etc/dnf/libdnf5.conf.d"


class Dnf5(Dnf):
    program = "dnf5"

    def is_present(self) -> bool:
        """Where both are installed, 'dnf' is the one that upgrades the node, and so the one that must keep the pin."""
        dnf = self.host.which("dnf")
        is_the_usual = dnf is None or os.path.basename(os.path.realpath(self.host.path(dnf))) == self.program
        return self.host.which(self.program) is not None and is_the_usual

    def config_files(self) -> List[str]:
        return [CONFIG, *(f"{_DROP_INS}/{name}" for name in self.host.names(_DROP_INS) if name.endswith(".conf"))]

    def _text(self) -> str:
        return (self.host.read_bytes(PATH) or b"").decode(errors="surrogateescape")

    def lock_for(self, package: Package) -> str:
        return str(Lock(package.name, [Condition("evr", "=", package.version)]))

    def locks(self) -> List[str]:
        return [str(lock) for lock in dnf5_locks.read(self._text())]

    def change_locks(self, changes: Changes, added: Sequence[str], removed: Sequence[str]) -> None:
        text = dnf5_locks.adding(dnf5_locks.without(self._text(), removed), added)
        changes.write_file(PATH, text.encode(errors="surrogateescape"))

    def in_the_way(self, locks: Sequence[str], names: Sequence[str], release: str) -> List[str]:
        """A version is hidden unless one of the locks on its name allows it."""
        version, _architecture, _flavour = split_release(release)
        theirs = [lock for lock in dnf5_locks.read(self._text()) if str(lock) in locks and is_part_of(lock.name, names)]
        allowed = {lock.name for lock in theirs if lock.allows(version)}
        return [f"'{lock}' in {PATH}" for lock in theirs if lock.name not in allowed] + self.exclusions_of(names)
