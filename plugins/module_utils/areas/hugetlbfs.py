"""hugetlbfs mounts."""

import contextlib
import os
from typing import Iterator, List, Optional

from ..common import TuningError
from ..host.accounts import account_id
from ..host.tree import Host, Mount
from ..planning.context import Context
from ..planning.pools import require_page_size
from ..settings.checks import Check, Rule
from ..settings.claims import Claims
from ..state import labels
from ..state.changes import Changes
from ..state.files import MOUNT_POINTS, MountPoints
from ..state.live import LiveNode
from ..state.sections import HugetlbfsMount, HugetlbfsSection
from ..values import sizes
from .area import Area

# The source name tells our mounts from the site's.
_SOURCE = "node-tuning"


def _page_size(mount: Mount) -> Optional[int]:
    return next((sizes.parse(option[9:]) for option in mount.options if option.startswith("pagesize=")), None)


def _access(host: Host, path: str) -> str:
    status = os.stat(host.path(path))
    return f"{status.st_uid}:{status.st_gid} {status.st_mode & 0o7777:o}"


def _wanted_access(wanted: HugetlbfsMount) -> str:
    owner, group = account_id(wanted["owner"], is_group=False), account_id(wanted["group"], is_group=True)
    return f"{owner}:{group} {int(wanted['mode'], 8):o}"


def _require_vacant(host: Host, path: str) -> None:
    sources = [mount.source for mount in host.mounts() if mount.path == path]
    if sources[-1:] != [_SOURCE] and (sources or host.names(path)):
        raise TuningError(f"{path} is in use, and a mount would hide what it holds; choose another path")


class Hugetlbfs(Area[HugetlbfsSection]):
    name = "hugetlbfs"
    heading = "Huge page mounts"
    follows_hardware = False

    def plan(self, context: Context) -> Optional[HugetlbfsSection]:
        mounts = context.values["hugetlbfs_mounts"]
        for mount in mounts:
            require_page_size(context, "hugetlbfs_mounts", mount["size_kib"])
        return {"mounts": mounts} if mounts else None

    def gains(self, section: HugetlbfsSection) -> List[str]:
        return [f"{sizes.render(mount['size_kib'])} pages at {mount['path']}" for mount in section["mounts"]]

    def require_ready(self, section: HugetlbfsSection, host: Host) -> None:
        for wanted in section["mounts"]:
            _wanted_access(wanted)
            _require_vacant(host, wanted["path"])

    def apply(self, section: HugetlbfsSection, live: LiveNode, claims: Claims) -> None:
        self._unmount_all_but(section["mounts"], claims.changes)
        for wanted in section["mounts"]:
            self._mount(wanted, claims.changes)

    def undo(self, live: LiveNode, claims: Claims) -> None:
        self._unmount_all_but([], claims.changes)

    @staticmethod
    def _mount(wanted: HugetlbfsMount, changes: Changes) -> None:
        host, path, access = changes.host, wanted["path"], _wanted_access(wanted)
        owners, mode = access.split()
        mounted = [mount for mount in host.mounts() if mount.path == path]
        if mounted and mounted[-1].source == _SOURCE:
            if _access(host, path) != access:
                changes.run(["chown", owners, path])
                changes.run(["chmod", f"0{mode:0>4}", path])
            return
        _require_vacant(host, path)
        if not host.exists(path):
            made = (MOUNT_POINTS.peek(host) or MountPoints(paths=[]))["paths"]
            MOUNT_POINTS.save(changes, {"paths": sorted({*made, path})})
            changes.run(["mkdir", "-p", path])
            labels.label_mount_point(host, path)
        uid, gid = owners.split(":")
        options = f"nosuid,nodev,pagesize={sizes.render(wanted['size_kib'])},uid={uid},gid={gid},mode={mode}"
        changes.run(["mount", "-t", "hugetlbfs", "-o", options, _SOURCE, path])

    @staticmethod
    def _unmount_all_but(wanted: List[HugetlbfsMount], changes: Changes) -> None:
        """umount refuses while a job has a file open there, which is the right answer."""
        host, page_sizes = changes.host, {mount["path"]: mount["size_kib"] for mount in wanted}
        for mount in host.mounts():
            if (mount.source, mount.kind) == (_SOURCE, "hugetlbfs") and page_sizes.get(mount.path) != _page_size(mount):
                changes.run(["umount", mount.path])
        made = set((MOUNT_POINTS.peek(host) or MountPoints(paths=[]))["paths"])
        for path in made - set(page_sizes) if not changes.dry_run else ():
            # It stays if the site has since put something there.
            with contextlib.suppress(OSError):
                os.rmdir(host.path(path))
        kept = sorted(made & set(page_sizes))
        MOUNT_POINTS.save(changes, {"paths": kept} if kept else None)

    def verify(self, section: HugetlbfsSection, live: LiveNode) -> Iterator[Check]:
        mounted = {mount.path: _page_size(mount) for mount in live.host.mounts() if mount.kind == "hugetlbfs"}
        for wanted in section["mounts"]:
            path, size_kib = wanted["path"], mounted.get(wanted["path"])
            found = f"{sizes.render(size_kib)} {_access(live.host, path)}" if size_kib else "not mounted"
            size = sizes.render(wanted["size_kib"])
            yield Rule(
                f"hugetlbfs.{path}",
                f"{path} offers {size} pages, with the planned owner and mode",
                f"{path} is not mounted with the planned page size, owner and mode",
            ).equal(f"{size} {_wanted_access(wanted)}", found)
