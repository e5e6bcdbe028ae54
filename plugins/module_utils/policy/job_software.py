"""Parsers for out-of-tree modules and their packages."""

from typing import List

from ..common import BadValue
from ..state.sections import KernelModule
from . import scalars

_EXAMPLE = "{name: xpmem, packages: [xpmem-dkms], group: hpc}"
package = scalars.matching(r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,200}", "a package's name in the node's repositories")
_device = scalars.matching(r"/dev(/[A-Za-z0-9_][A-Za-z0-9_.-]*)+", "a path under /dev")


def kernel_modules(value: object) -> List[KernelModule]:
    listed = [
        item if isinstance(item, dict) else scalars.words(scalars.module_name)(item) for item in scalars.items(value)
    ]
    mappings = [each for item in listed for each in ([item] if isinstance(item, dict) else [{"name": n} for n in item])]
    parsed = sorted(map(_module, mappings), key=lambda module: module["name"])
    for one, other in zip(parsed, parsed[1:]):
        if one["name"] == other["name"]:
            raise BadValue(f"{one['name']} is listed twice; merge the two")
    return parsed


def _module(value: object) -> KernelModule:
    given = scalars.fields(value, ("name", "packages", "device", "group"), _EXAMPLE)
    if "name" not in given or ("device" in given and "group" not in given):
        raise BadValue(f"a module needs a name, and its device a group, as in {_EXAMPLE}")
    name = scalars.module_name(given["name"])
    return {
        "name": name.replace("-", "_"),
        "packages": scalars.words(package)(given.get("packages", [])),
        "device": _device(given.get("device", f"/dev/{name}")) if "group" in given else None,
        "group": scalars.account(given["group"]) if "group" in given else None,
    }
