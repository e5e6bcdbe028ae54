"""Read systemd-boot's menu, in its order, and copy one of its entries."""

import fnmatch
import functools
import re
from typing import Iterable, List, NamedTuple, Optional, Sequence, Tuple

from ...host import hardware
from ...host.tree import Host
from ...values import cmdline
from .grub2 import ENCODING

# Without a sort-key, a name that begins so comes after every other. No glob or sort order then prefers ours.
_PREFIX = "_-node-tuning-"
_OURS = re.compile(rf"{_PREFIX}([a-z0-9]+)(?:-trial)?\.conf")
_COUNTED = re.compile(r"(.*)\+([0-9]+)(?:-[0-9]+)?(\.conf|\.efi)")
_RELEASE_IN_A_PATH = re.compile(r".*/(?:(?:vmlinu[zx]|Image)-([0-9]+\.[0-9][^/]*)|([0-9]+\.[0-9][^/]*)/linux)")
_EFI_ARCHITECTURES = {"x86_64": "x64", "aarch64": "aa64"}
# What a version can go on with, lowest first.
_MARKS = ("~", "", "-", "^", ".")
Fields = List[Tuple[str, str]]


class Item(NamedTuple):
    # The file's name in lower case, without its boot counter.
    id: str
    # Where its partition is mounted, and the file's own path.
    partition: str
    path: str
    has_tries_left: bool
    # Empty for a unified kernel image.
    fields: Fields

    def values(self, key: str) -> List[str]:
        return [value for name, value in self.fields if name == key]

    def value(self, key: str) -> str:
        return "".join(self.values(key)[-1:])

    def file(self, name: str) -> str:
        return self.partition + "/" + name.replace("\\", "/").lstrip("/")

    @property
    def arguments(self) -> List[str]:
        return cmdline.split(" ".join(self.values("options")))

    @property
    def release(self) -> Optional[str]:
        named = _RELEASE_IN_A_PATH.fullmatch(self.file(self.value("linux")))
        if named:
            return named.group(1) or named.group(2)
        return self.value("version") if re.match(r"[0-9]+\.[0-9]+\.[0-9]", self.value("version")) else None


def entry_id(generation: str, is_trial: bool = False) -> str:
    return f"{_PREFIX}{generation}{'-trial' if is_trial else ''}.conf"


def generation_of(name: Optional[str]) -> Optional[str]:
    """None for an entry of the site's."""
    ours = _OURS.fullmatch((name or "").lower())
    return ours.group(1) if ours else None


def read_fields(host: Host, path: str) -> Fields:
    """Of an entry, or of loader.conf."""
    return parse(host.read_bytes(path) or b"")


def parse(data: bytes) -> Fields:
    lines = re.split("[\r\n]", data.decode(ENCODING))
    matches = (re.fullmatch(r"""[ \t]*([^# \t][^ \t]*)[ \t]+(["']?)([^ \t].*?)\2[ \t]*""", line) for line in lines)
    return [(match.group(1), match.group(3)) for match in matches if match]


def _item(partition: str, directory: str, name: str, fields: Fields) -> Item:
    counted = _COUNTED.fullmatch(name.lower())
    identifier = counted.group(1) + counted.group(3) if counted else name.lower()
    return Item(identifier, partition, f"{directory}/{name}", not counted or int(counted.group(2)) > 0, fields)


def _names(host: Host, directory: str, suffix: str) -> List[str]:
    names = host.names(directory)
    return [name for name in names if name.lower().endswith(suffix) and not name.lower().startswith((".", "auto-"))]


def _is_offered(host: Host, item: Item) -> bool:
    program = item.value("linux") or item.value("efi") or item.value("uki")
    wanted = item.value("architecture").lower()
    if wanted and wanted != _EFI_ARCHITECTURES.get(hardware.read_cpu(host)["architecture"] or ""):
        return False
    return bool(program) and host.exists(item.file(program))


def entry_files(host: Host, partitions: Iterable[str]) -> List[Item]:
    """The Type 1 entries that the next boot offers, from the top of the menu."""
    items = [
        _item(partition, directory, name, read_fields(host, f"{directory}/{name}"))
        for partition, directory in ((each, f"{each}/loader/entries") for each in partitions)
        for name in _names(host, directory, ".conf")
    ]
    return sorted((item for item in items if _is_offered(host, item)), key=functools.cmp_to_key(_compare))


def unified_images(host: Host, partitions: Iterable[str]) -> List[Item]:
    places = ((each, f"{each}/EFI/Linux") for each in partitions)
    return [_item(top, directory, name, []) for top, directory in places for name in _names(host, directory, ".efi")]


def version_order(version: str) -> List[Tuple[int, int, str]]:
    """A sort key, by the UAPI group's specification of versions. Unlike rpm's order, it ranks the separators."""
    parts = [*re.findall(r"[0-9]+|[A-Za-z]+|[~^.-]", version), ""]
    return [
        (_MARKS.index(part), 0, "")
        if part in _MARKS
        else ((len(_MARKS) + 1, int(part), "") if part.isdigit() else (len(_MARKS), 0, part))
        for part in parts
    ]


def _compare(first: Item, second: Item) -> int:
    def rank(item: Item, other: Item) -> Tuple[object, ...]:
        """Versions and ids count downwards, so those are the other's."""
        key = item.value("sort-key")
        keyed = (key, item.value("machine-id"), version_order(other.value("version"))) if key else ()
        return (not item.has_tries_left, not key, keyed, version_order(other.id))

    return (rank(first, second) > rank(second, first)) - (rank(first, second) < rank(second, first))


def matching(items: Sequence[Item], patterns: Sequence[Optional[str]]) -> List[Item]:
    """Those that the first pattern with any match allows. With no such pattern, systemd-boot takes them all."""
    matches = ([item for item in items if fnmatch.fnmatchcase(item.id, each.lower())] for each in patterns if each)
    return next(filter(None, matches), list(items))


def copy(item: Item, label: str, arguments: Sequence[str], early_initrd: Optional[str] = None) -> bytes:
    # What follows -- is for init, not for the kernel.
    own, dashes, for_init = f" {' '.join(item.values('options'))} ".partition(" -- ")
    options = f"{' '.join([own.strip(' '), *arguments])}{dashes}{for_init}".strip(" ")
    fields = [
        ("title", f"{item.value('title') or item.id}, {label}"),
        *([("initrd", f"/{early_initrd}")] if early_initrd else []),
        *(field for field in item.fields if field[0] not in ("title", "sort-key", "options")),
        *([("options", options)] if options else []),
    ]
    lines = ["# Managed by hpc.node_tuning.", *(f"{key} {value}" for key, value in fields)]
    return "".join(f"{line}\n" for line in lines).encode(ENCODING)
