"""Parsers for node_tuning_sysctl, node_tuning_sysfs and node_tuning_module_options."""

import re
from typing import Dict, Optional

from ..common import BadValue
from ..settings import meaning, paths
from ..settings.plain import site_value
from ..values import cpulist
from . import scalars

_MOST_ENTRIES, _LONGEST_PATH, _LONGEST_VALUE = 1024, 512, 4000
# Links under /sys go round in circles, so each further wildcard multiplies the search.
_MOST_WILDCARDS = 4
# With these values, the kernel accepts no other until it reboots.
_FINAL = {"kernel.unprivileged_bpf_disabled": 1, "kernel.yama.ptrace_scope": 3}


def sysctls(value: object) -> Dict[str, str]:
    """By dotted name."""
    parsed = _mapping(value, "sysctl", "{vm.dirty_ratio: 10}")

    def wanted(path: str) -> Optional[str]:
        return site_value({"sysctl": parsed}, path)

    def may_write(name: str, number: int) -> bool:
        return meaning.number((wanted(paths.sysctl(name)) or "").lstrip("<>")) == number

    for pair in paths.PARTNERS.items():
        if all(map(wanted, pair)):
            name, partner = map(paths.dotted, pair)
            raise BadValue(f"the kernel sets {partner} to 0 when {name} is written, and the reverse; keep one of them")
    for name, final in _FINAL.items():
        if may_write(name, final):
            raise BadValue(f"{name}={final} cannot be set back without a reboot; set it in /etc/sysctl.d")
    if may_write("kernel.panic", 0):
        raise BadValue("with kernel.panic=0, a trial boot could hang; write node_tuning_kernel_args: panic=0")
    return parsed


def sysfs(value: object) -> Dict[str, str]:
    return _mapping(value, "sysfs", "{/sys/kernel/mm/ksm/run: 0}")


def module_options(value: object) -> Dict[str, Dict[str, str]]:
    """By module and option, with the underscores that the kernel has in their names."""
    parsed: Dict[str, Dict[str, str]] = {}
    for module, options in _entries(value, "{mlx5_core: {prof_sel: 2}}").items():
        name = scalars.module_name(module).replace("-", "_")
        for option, item in scalars.named_values(options or {}, "{prof_sel: 2}").items():
            if not re.fullmatch(r"\w[\w-]{0,63}", option, re.A):
                raise BadValue(f"{option[:64]!r} is not an option's name; write {name}: {{NAME: VALUE}}")
            text = ",".join(
                str(int(each)) if isinstance(each, bool) else _field(each, False) for each in scalars.items(item)
            )
            if len(scalars.kernel_arguments(f"{name}.{option}={text}")) > 1:
                raise BadValue(f"{name}'s {option} has a space, which a kernel argument cannot; use commas for a list")
            if parsed.setdefault(name, {}).setdefault(option.replace("-", "_"), text) != text:
                raise BadValue(f"{name}'s {option} is named twice, with different values; keep one")
    return parsed


def _entries(value: object, example: str) -> Dict[object, object]:
    if not isinstance(value, dict) or len(value) > _MOST_ENTRIES:
        raise BadValue(f"write a mapping of at most {_MOST_ENTRIES} names to values, such as {example}")
    return value


def _sysctl_path(name: str) -> str:
    path = name if name.startswith(paths.SYSCTLS) else paths.sysctl(name)
    if "/" not in path[len(paths.SYSCTLS) :]:
        raise BadValue("write a sysctl's whole name, such as vm.dirty_ratio")
    return path


def _sysfs_path(name: str) -> str:
    if not name.startswith("/sys/"):
        raise BadValue("write a path that begins with /sys/; a sysctl goes in node_tuning_sysctl")
    return name


def path_of(variable: str, name: object) -> str:
    """Of a name in node_tuning_sysctl or node_tuning_sysfs."""
    return _checked((_sysctl_path if variable == "sysctl" else _sysfs_path)(scalars.text(name)))


def _mapping(value: object, variable: str, example: str) -> Dict[str, str]:
    parsed: Dict[str, str] = {}
    for name, item in _entries(value, example).items():
        try:
            if item is None:
                _require_whole_entry(str(name))
            path = path_of(variable, name)
            if item is None or str(item).strip().lower() in ("", scalars.KEEP):
                continue
            reason = paths.why_no_setting(path)
            if reason:
                raise BadValue(f"it {reason}")
            wanted = _value(item, path)
            if parsed.setdefault(paths.dotted(path), wanted) != wanted:
                raise BadValue("it is named twice, with different values; keep one")
        except BadValue as error:
            raise BadValue(f"{str(name)[:_LONGEST_PATH]!r}: {error}") from None
    return dict(sorted(parsed.items()))


def _require_whole_entry(name: str) -> None:
    """YAML turns two slips into a name with a null value, which would otherwise mean "leave it out"."""
    if re.search("=|:/|:[^/]*$", name):
        raise BadValue("YAML read this as a name with no value; write name: value, with a space after the colon")
    if not re.match(r"[a-z/*?[].*[./]", name):
        raise BadValue('this is no whole name; within { }, YAML ends a value at a comma, so quote it, as in "80,443"')


def _checked(path: str) -> str:
    parts = path.split("/")[1:]
    if len(path) > _LONGEST_PATH or {".", ".."} & set(parts) or not re.fullmatch(r"(/[][\w.:,@+*?!-]+)+", path, re.A):
        raise BadValue("write a plain name, with no spaces, no empty part and no '..'; *, ? and [0-9] are wildcards")
    if sum(map(paths.has_wildcard, parts)) > _MOST_WILDCARDS:
        raise BadValue(f"at most {_MOST_WILDCARDS} parts of a name may have wildcards")
    return path


def _value(item: object, path: str) -> str:
    if paths.takes_a_mask(path):
        return _mask(item)
    is_sysctl = path.startswith(paths.SYSCTLS)
    if isinstance(item, bool):
        if not is_sysctl:
            raise BadValue('YAML reads on, yes and true alike; quote the word that the file takes, such as "on" or "1"')
        return str(int(item))
    text = ("," if paths.takes_commas(path) else " ").join(_field(each, is_sysctl) for each in scalars.items(item))
    if not re.fullmatch(f"[\t -~]{{1,{_LONGEST_VALUE}}}", text):
        raise BadValue(f"write one line of at most {_LONGEST_VALUE} ASCII characters")
    if text[0] in "<>":
        text = text.replace(" ", "", 1) if text[1:2] == " " else text
        if not meaning.is_bound(text):
            raise BadValue('a floor or a ceiling is one whole number, such as ">4096" for 4096 or more')
    if all(meaning.number(word) is not None for word in re.findall(r"[^-<>,\s]+", text)):
        if is_sysctl and re.search(r"\b0[0-9]", text):
            raise BadValue("the kernel reads a number with a leading zero as octal; write it without the zero")
        # The kernel takes no space in a list with commas.
        text = re.sub(r"\s*,\s*", ",", text)
    return meaning.tidy(text)


def _field(item: object, is_sysctl: bool) -> str:
    """Jinja's arithmetic gives 10.0 for 10. Under /sys, the text "2.0" may be meant as it is."""
    if isinstance(item, float):
        return str(int(item)) if item.is_integer() else scalars.exact_text(item)
    return re.sub(r"^(-?[0-9]+)\.0$", r"\1", scalars.text(item)) if is_sysctl else scalars.text(item)


def _mask(item: object) -> str:
    """In the one form that the kernel takes: no 0x, and a comma after each 32 bits."""
    if not isinstance(item, str):
        raise BadValue('this file takes a hexadecimal mask, and YAML reads 0x10 as 16; quote the mask, as in "10"')
    text = re.sub("^0x", "", scalars.text(item).lower())
    if len(text) > _LONGEST_VALUE or not re.fullmatch("[0-9a-f]+(,[0-9a-f]{1,8})*", text):
        raise BadValue('this file takes a hexadecimal mask, such as "f0" for CPUs 4-7')
    return cpulist.render_mask(cpulist.parse_mask("".join(group.zfill(8) for group in text.split(","))))
