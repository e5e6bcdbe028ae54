"""Build node-tuning: the same bytes from the same sources, on any controller."""

import ast
import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

from ..module_utils import common
from ..module_utils.values import digests

# Python keeps no bytecode for an archive, and compiling is three quarters of a start. So root runs an unpacked copy.
UNPACKED = "/run/node-tuning-program"
_MAIN = """import gc
import os
import sys
import zipimport


class Importer(zipimport.zipimporter):
    def get_filename(self, name):
        # The base class would compile the whole module for this, and then again to load it.
        return "/".join([self.archive, *name.split(".")]) + ("/__init__.py" if self.is_package(name) else ".py")


def unpack(place):
    import tempfile
    import zipfile

    os.makedirs(os.path.dirname(place), 0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=os.path.dirname(place)) as unfinished, zipfile.ZipFile(sys.path[0]) as archive:
        archive.extractall(unfinished + "/whole")
        os.rename(unfinished + "/whole", place)


if os.geteuid() == 0 and sys.argv[1:] in (["apply"], ["boot"]) and not os.path.isdir({place!r}):
    try:
        unpack({place!r})
    except OSError:
        pass  # The archive does as well, only slower.
# SELinux confines the boot loader's hooks, and would log each look at the copy as a denial.
if os.geteuid() == 0 and sys.argv[1:2] not in (["grub-entries"], ["refresh-menu"]) and os.path.isdir({place!r}):
    sys.path.insert(0, {place!r})
sys.path_hooks.insert(0, Importer)

# Imports leave no garbage, and looking for some is a fifth of a start.
gc.disable()
from node_tuning.operations.jobs import cli

if "".join(sys.argv[1:2]) not in cli.COMMANDS:
    from node_tuning.operations import cli
if sys.version_info >= (3, 7):
    gc.freeze()
gc.enable()

sys.exit(cli.main())
"""
_ENTRY = "operations/cli.py"


def imports_of(path: Path) -> Iterator[Path]:
    """The collection's own files that this one imports, also late."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level:
            target = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            named = [target / alias.name for alias in node.names] if target.is_dir() else [target]
            yield from (each.with_suffix(".py") for each in named)


def _needed(source: Path) -> set[Path]:
    found, waiting = set(), {source / _ENTRY}
    while waiting:
        path = waiting.pop()
        found.add(path)
        packages = {parent / "__init__.py" for parent in path.parents if parent.is_relative_to(source)}
        waiting |= {*imports_of(path), *packages} - found
    return found


def build(interpreter: str) -> bytes:
    source = Path(common.__file__).parent
    members = {f"node_tuning/{path.relative_to(source)}": path.read_bytes() for path in _needed(source)}
    place = f"{UNPACKED}/{digests.of({name: data.decode() for name, data in members.items()})[:16]}"
    stream = io.BytesIO()
    # -I keeps the caller's PYTHONPATH and home directory out of a program that root runs.
    stream.write(f"#!{interpreter} -I\n".encode())
    with zipfile.ZipFile(stream, "a") as archive:
        for name, data in sorted({**members, "__main__.py": _MAIN.format(place=place).encode()}.items()):
            archive.writestr(zipfile.ZipInfo(name), data)
    return stream.getvalue()
