"""Build node-tuning: the same bytes from the same sources, on any controller."""

import io
import zipfile
from pathlib import Path

from ..module_utils import common

_MAIN = b"""import sys
import zipimport


class Importer(zipimport.zipimporter):
    def get_filename(self, name):
        # The base class would compile the whole module for this, and then again to load it.
        return "/".join([self.archive, *name.split(".")]) + ("/__init__.py" if self.is_package(name) else ".py")


sys.path_hooks.insert(0, Importer)

from node_tuning.jobs import cli

if "".join(sys.argv[1:2]) not in cli.COMMANDS:
    from node_tuning import cli

sys.exit(cli.main())
"""
# The one file that needs Ansible.
_LEFT_OUT = "module_runner.py"


def build(interpreter: str) -> bytes:
    source = Path(common.__file__).parent
    members = {
        f"node_tuning/{path.relative_to(source)}": path.read_bytes()
        for path in source.rglob("*.py")
        if path.name != _LEFT_OUT
    }
    stream = io.BytesIO()
    # -I keeps the caller's PYTHONPATH and home directory out of a program that root runs.
    stream.write(f"#!{interpreter} -I\n".encode())
    with zipfile.ZipFile(stream, "a") as archive:
        for name, data in sorted({**members, "__main__.py": _MAIN}.items()):
            archive.writestr(zipfile.ZipInfo(name), data)
    return stream.getvalue()
