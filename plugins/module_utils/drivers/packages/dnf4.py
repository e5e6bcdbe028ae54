"""dnf 4, as on EL 8, 9 and 10, with its versionlock plugin."""

import re
from typing import List, Optional, Sequence

from ...common import TuningError
from ...state.changes import Changes
from .dnf import CONFIG, Dnf, is_part_of
from .manager import Package

_PLUGIN_CONFIG = "/etc/dnf/plugins/versionlock.conf"
_LOCK = re.compile(r"(?:[0-9]+:)?(.+)-(?:[0-9]+:)?([^-]+-[^-]+?)(?:\.\*)?")


class Dnf4(Dnf):
    program = "dnf"
    past_locks = ("--disableplugin=versionlock",)

    def is_present(self) -> bool:
        return self.host.which("dnf") is not None

    def config_files(self) -> List[str]:
        return [CONFIG]

    def _lock_list(self) -> Optional[str]:
        named = re.search(r"(?m)^locklist *= *(\S+)", self.host.read(_PLUGIN_CONFIG) or "")
        return named.group(1) if named else None

    def missing_lock_tool(self) -> Optional[str]:
        return None if self.host.exists(_PLUGIN_CONFIG) else "python3-dnf-plugin-versionlock"

    def lock_for(self, package: Package) -> str:
        return f"{package.name}-{'' if ':' in package.version else '0:'}{package.version}.*"

    def locks(self) -> List[str]:
        path = self._lock_list()
        return [line.strip() for line in self.host.lines(path) if line.strip()[:1] not in ("", "#")] if path else []

    def change_locks(self, changes: Changes, added: Sequence[str], removed: Sequence[str]) -> None:
        path = self._lock_list()
        if changes.dry_run and self.missing_lock_tool():
            changes.note("version locks", "", "".join(f"{lock}\n" for lock in added))
            return
        is_off = re.search(r"(?mi)^enabled *= *(0|false|no)", self.host.read(_PLUGIN_CONFIG) or "")
        if not path or (added and is_off):
            raise TuningError(
                f"{_PLUGIN_CONFIG} switches version locks off, so nothing would keep the pin; switch them on"
            )
        kept = (self.host.read_bytes(path) or b"").splitlines()
        for lock in set(removed):
            # Only once: the site may have written the same line since.
            for line in [each for each in kept if each.strip() == lock.encode()][:1]:
                kept.remove(line)
        changes.write_file(path, b"".join(line + b"\n" for line in [*kept, *map(str.encode, added)]))

    def in_the_way(self, locks: Sequence[str], names: Sequence[str], release: str) -> List[str]:
        """A package's locks hide all its other versions."""
        parsed = [(lock, *match.groups()) for lock, match in zip(locks, map(_LOCK.fullmatch, locks)) if match]
        ours = [row for row in parsed if is_part_of(row[1], names)]
        allowed = {name for _lock, name, version in ours if release.startswith(version.rstrip("*"))}
        found = [f"{lock} in {self._lock_list()}" for lock, name, _version in ours if name not in allowed]
        return found + self.exclusions_of(names)
