"""Parsers for huge page pools and hugetlbfs mounts."""

import posixpath
from typing import List, Union

from ..common import BadValue, Record
from ..state.sections import HugetlbfsMount
from ..values import sizes
from . import scalars

_POOL_EXAMPLE = "{size: 2M, count: 512}"
_MOUNT_EXAMPLE = "{path: /dev/hugepages-1G, size: 1G}"
_SYSTEM_DIRECTORIES = ("bin", "boot", "etc", "lib", "lib64", "proc", "root", "sbin", "sys", "usr")
# A mount may go under these, but not on them.
_SHARED_DIRECTORIES = ("/dev", "/dev/pts", "/dev/shm", "/home", "/opt", "/run", "/tmp", "/var", "/var/lib")


class _Amounts(Record, total=False):
    count: int
    share: str
    # Pairs of a node and its count.
    per_node: List[List[int]]
    overcommit: Union[int, str]


class WantedPool(_Amounts):
    size_kib: int


def pools(value: object) -> List[WantedPool]:
    parsed = [_pool(item) for item in scalars.items(value)]
    page_sizes = [pool["size_kib"] for pool in parsed]
    for size_kib in page_sizes:
        if page_sizes.count(size_kib) > 1:
            raise BadValue(f"there are two pools of {sizes.render(size_kib)} pages; merge them into one")
    return parsed


def _pool(value: object) -> WantedPool:
    given = scalars.fields(value, ("size", "count", "share", "per_node", "overcommit"), _POOL_EXAMPLE)
    amounts = [key for key in ("count", "share", "per_node") if key in given]
    if "size" not in given or len(amounts) > 1 or len(given) == 1:
        raise BadValue(
            f"a pool needs a size, with one of count, share and per_node, or an overcommit, as in {_POOL_EXAMPLE}"
        )
    pool: WantedPool = {"size_kib": scalars.size(given.pop("size"))}
    for key, item in given.items():
        try:
            if key == "count":
                pool["count"] = scalars.whole_number(item)
            elif key == "share":
                pool["share"] = scalars.amount(item)
            elif key == "per_node":
                pool["per_node"] = _per_node(item)
            else:
                pool["overcommit"] = _overcommit(item)
        except BadValue as error:
            raise BadValue(f"{key}: {error}") from None
    return pool


def _per_node(value: object) -> List[List[int]]:
    if not isinstance(value, dict) or not value:
        raise BadValue("write node numbers with their counts, such as {0: 8, 1: 8}")
    counts = {scalars.whole_number(node): scalars.whole_number(count) for node, count in value.items()}
    if len(counts) < len(value):
        raise BadValue("a node is named twice; give each one count")
    return [[node, counts[node]] for node in sorted(counts)]


def _overcommit(value: object) -> Union[int, str]:
    return scalars.whole_number(value) if scalars.text(value).isdigit() else scalars.amount(value)


def mounts(value: object) -> List[HugetlbfsMount]:
    parsed = [_mount(item) for item in scalars.items(value)]
    paths = sorted(mount["path"] + "/" for mount in parsed)
    for outer, inner in zip(paths, paths[1:]):
        if inner.startswith(outer):
            raise BadValue(f"two mounts are at or under {outer}; give each a directory of its own")
    return parsed


def _mount(value: object) -> HugetlbfsMount:
    given = scalars.fields(value, ("path", "size", "owner", "group", "mode"), _MOUNT_EXAMPLE)
    if "path" not in given or "size" not in given:
        raise BadValue(f"a mount needs a path and a page size, as in {_MOUNT_EXAMPLE}")
    path = scalars.matching(r"(/[A-Za-z0-9_+-][A-Za-z0-9_.+-]*)+/?", "a plain absolute path")(given["path"])
    if path.split("/")[1] in _SYSTEM_DIRECTORIES or path.rstrip("/") in _SHARED_DIRECTORIES:
        raise BadValue(f"{path} would hide system files; use a new directory under /dev or /mnt")
    mode = given.get("mode", "1770")
    if not isinstance(mode, str):
        raise BadValue('YAML reads an unquoted mode as a number; quote it, as in mode: "1770"')
    return {
        "path": posixpath.normpath(path),
        "size_kib": scalars.size(given["size"]),
        "owner": scalars.account(given.get("owner", "root")),
        "group": scalars.account(given.get("group", "root")),
        "mode": scalars.matching("[01]?[0-7]{3}", 'an octal mode, such as "1770"')(mode),
    }
