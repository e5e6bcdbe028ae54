"""Parsers for node_tuning_sysctl and node_tuning_sysfs."""

import re
from typing import Callable, Dict

from ..common import BadValue
from ..settings import meaning, paths
from . import scalars

_MOST_ENTRIES, _LONGEST_PATH, _LONGEST_VALUE = 1024, 512, 4000
# Links under /sys go round in circles, so each further wildcard multiplies the search.
_MOST_WILDCARDS = 4
# With these values, the kernel accepts no other until it reboots.
_FINAL = {"kernel.unprivileged_bpf_disabled": "1", "kernel.yama.ptrace_scope": "3"}


def sysctls(value: object) -> Dict[str, str]:
    """By dotted name."""
    parsed = _mapping(value, _sysctl_path, "{vm.dirty_ratio: 10}")
    for name, wanted in parsed.items():
        partner = paths.dotted(paths.PARTNERS.get(paths.sysctl(name), ""))
        if partner in parsed:
            raise BadValue(f"the kernel sets {partner} to 0 when {name} is written, and the reverse; keep one of them")
        if _FINAL.get(name) == wanted.lstrip("<>"):
            raise BadValue(f"{name}={wanted} cannot be set back without a reboot; set it in /etc/sysctl.d")
    if parsed.get("kernel.panic") == "0":
        raise BadValue("with kernel.panic=0, a trial boot could hang; write node_tuning_kernel_args: panic=0")
    return parsed


def sysfs(value: object) -> Dict[str, str]:
    return _mapping(value, _sysfs_path, "{/sys/kernel/mm/ksm/run: 0}")


def _sysctl_path(name: str) -> str:
    path = name if name.startswith(paths.SYSCTLS) else paths.sysctl(name)
    if "/" not in path[len(paths.SYSCTLS) :]:
        raise BadValue("write a sysctl's whole name, such as vm.dirty_ratio")
    return path


def _sysfs_path(name: str) -> str:
    if not name.startswith("/sys/"):
        raise BadValue("write a path that begins with /sys/; a sysctl goes in node_tuning_sysctl")
    return name


def _mapping(value: object, path_of: Callable[[str], str], example: str) -> Dict[str, str]:
    if not isinstance(value, dict) or len(value) > _MOST_ENTRIES:
        raise BadValue(f"write a mapping of at most {_MOST_ENTRIES} names to values, such as {example}")
    parsed: Dict[str, str] = {}
    for name, item in value.items():
        if item is None or item in ("", scalars.KEEP):
            continue
        try:
            path = _checked(path_of(scalars.text(name)))
            wanted = _value(item, path)
            if parsed.setdefault(paths.dotted(path), wanted) != wanted:
                raise BadValue("it is named twice, with different values; keep one")
        except BadValue as error:
            raise BadValue(f"{str(name)[:_LONGEST_PATH]!r}: {error}") from None
    return dict(sorted(parsed.items()))


def _checked(path: str) -> str:
    parts = path.split("/")[1:]
    if len(path) > _LONGEST_PATH or {".", ".."} & set(parts) or not re.fullmatch(r"(/[][\w.:,@+*?!-]+)+", path, re.A):
        raise BadValue("write a plain name, with no spaces, no empty part and no '..'; *, ? and [0-9] are wildcards")
    if sum(map(paths.has_wildcard, parts)) > _MOST_WILDCARDS:
        raise BadValue(f"at most {_MOST_WILDCARDS} parts of a name may have wildcards")
    reason = paths.why_no_setting(path)
    if reason:
        raise BadValue(f"it {reason}")
    return path


def _value(item: object, path: str) -> str:
    if isinstance(item, bool):
        if not path.startswith(paths.SYSCTLS):
            raise BadValue('YAML reads on, yes and true alike; quote the word that the file takes, such as "on" or "1"')
        return str(int(item))
    text = " ".join(scalars.text(each) for each in scalars.items(item))
    if not re.fullmatch(f"[\t -~]{{1,{_LONGEST_VALUE}}}", text):
        raise BadValue(f"write one line of at most {_LONGEST_VALUE} ASCII characters")
    if text[0] in "<>":
        text = text.replace(" ", "", 1) if text[1:2] == " " else text
        if not meaning.is_bound(text):
            raise BadValue('a floor or a ceiling is one whole number, such as ">4096" for 4096 or more')
    return meaning.tidy(text)
