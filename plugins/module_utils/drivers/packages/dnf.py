"""dnf 4, as on EL 8, 9 and 10, with its versionlock plugin."""

import fnmatch
import re
from typing import ClassVar, Dict, List, Optional, Sequence

from ...common import TuningError
from ...state.changes import Changes
from .manager import Package, is_userland
from .rpm import Rpm

_CONFIG, _PLUGIN_CONFIG = "/etc/dnf/dnf.conf", "/etc/dnf/plugins/versionlock.conf"
_LOCK = re.compile(r"(?:[0-9]+:)?(.+)-(?:[0-9]+:)?([^-]+-[^-]+?)(?:\.\*)?")


class Dnf(Rpm):
    allocator_packages: ClassVar[Dict[str, str]] = {"mimalloc": "mimalloc", "libhugetlbfs": "libhugetlbfs"}
    without_kernels = ("--exclude=kernel,kernel-core,kernel-*-core",)

    def is_present(self) -> bool:
        return self.host.which("dnf") is not None

    def default_request(self, release: str) -> str:
        return f"kernel-{release}"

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
        return ["dnf", "--assumeyes", *options, "install", *requests]

    def displaced(self, command: Sequence[str]) -> List[Package]:
        output = self.host.run([word.replace("--assumeyes", "--assumeno") for word in command], is_patient=True)
        if output.status and "Transaction Summary" not in output.text:
            # It goes on to print a repository's settings, passwords included.
            said = re.split(r"(?<=\])\s+bandwidth:", output.error.strip())[0]
            raise TuningError(f"dnf cannot install that: {said}")
        found = [Package(*row) for row in re.findall(r"(?m)^ +replacing +(\S+)\.\w+ (\S+)", output.text)]
        for verb, table in re.findall(r"(?m)^(Upgrading|Downgrading|Removing)[a-z ]*:\n((?: .*\n)*)", output.text):
            # A long name has a line to itself.
            rows = re.findall(r"(?m)^ (\S+)\s+\S+\s+(\S+)", table)
            found += [Package(name, version if verb == "Removing" else "") for name, version in rows]
        return found

    def newest_offered(self, name: str) -> Optional[str]:
        query = ["repoquery", "--latest-limit=1", "--queryformat=%{evr}", name]
        options = ["--quiet", "--cacheonly", "--disableplugin=versionlock", "--setopt=*.skip_if_unavailable=1"]
        output = self.host.run(["dnf", *options, *query])
        return output.text.split()[-1] if output.text.split() and not output.status else None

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
        lines = (self.host.read_bytes(path) or b"").splitlines()
        kept = [line for line in lines if line.strip() not in map(str.encode, removed)]
        changes.write_file(path, b"".join(line + b"\n" for line in [*kept, *map(str.encode, added)]))

    def in_the_way(self, locks: Sequence[str], names: Sequence[str], release: str) -> List[str]:
        """A package's locks hide all its other versions."""
        parsed = [(lock, *match.groups()) for lock, match in zip(locks, map(_LOCK.fullmatch, locks)) if match]
        ours = [
            row for row in parsed if not is_userland(row[1]) and any(f"{row[1]}-".startswith(f"{n}-") for n in names)
        ]
        allowed = {name for _lock, name, version in ours if release.startswith(version.rstrip("*"))}
        found = [f"{lock} in {self._lock_list()}" for lock, name, _version in ours if name not in allowed]
        for line, patterns in re.findall(r"(?m)^(exclude(?:pkgs)? *= *(.*))", self.host.read(_CONFIG) or ""):
            if any(fnmatch.filter(names, pattern) for pattern in patterns.replace(",", " ").split()):
                found.append(f"{line} in {_CONFIG}")
        return found
