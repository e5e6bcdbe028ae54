"""Kernel command lines: ordered lists of arguments, compared by meaning."""

import re
from typing import List, Optional, Sequence, Tuple

from ..common import BadValue
from . import cpulist, sizes

# COMMAND_LINE_SIZE on x86, arm64 and POWER, less the terminator. GRUB silently drops what does not fit.
MAX_LENGTH = 2047
_CPU_LIST_KEYS = ("nohz_full", "rcu_nocbs", "irqaffinity", "isolcpus", "workqueue.unbound_cpus")
PAGE_SIZE_KEYS = ("hugepagesz", "default_hugepagesz")
# Each of these counts, however often it is given. The second line has what a trial boot adds after all others.
REPEATING_KEYS = (
    *("console", "hugepages", "hugepagesz", "memmap", "tsc", "systemd.mask"),
    *("panic", "rd.shell", "rd.emergency", "systemd.wants"),
)
_UNSAFE = re.compile(r"[^A-Za-z0-9_.,:/=+@%^!-]")


def split(line: str) -> List[str]:
    return re.findall(r'(?:[^\s"]|"[^"]*"?)+', line)


def key_of(argument: str) -> str:
    """The kernel treats - and _ in a name alike."""
    return argument.partition("=")[0].replace("-", "_")


def value_of(arguments: Sequence[str], key: str) -> Optional[str]:
    values = [argument.partition("=")[2] for argument in arguments if key_of(argument) == key]
    return values[-1] if values else None


def require_plain(argument: str) -> None:
    unsafe = _UNSAFE.search(argument)
    if unsafe:
        raise BadValue(
            f"{unsafe.group()!r} is syntax to a shell or to GRUB; use only letters, digits and _ . , : / = + @ % ^ ! -"
        )
    if not argument[0].isalnum():
        raise BadValue(f"'{argument}' is not a kernel argument; write name or name=value")


def isolcpus_parts(value: str) -> Tuple[List[str], str]:
    """Split flags from CPUs. With no flag, the kernel assumes 'domain'."""
    flags = re.findall(r"(?:^|(?<=,))(nohz|domain|managed_irq),", value)
    return sorted(flags) or ["domain"], value[sum(len(flag) + 1 for flag in flags) :]


def _canonical_value(key: str, value: str) -> str:
    try:
        if key == "isolcpus":
            flags, cpus = isolcpus_parts(value)
            return ",".join([*flags, cpulist.render(cpulist.parse(cpus))])
        if key in _CPU_LIST_KEYS:
            return cpulist.render(cpulist.parse(value))
        if key in PAGE_SIZE_KEYS:
            return sizes.render(sizes.parse(value))
    except BadValue:
        pass  # The site's own arguments need not make sense; they then compare as text.
    return value


def meanings(arguments: Sequence[str]) -> List[str]:
    """One text for each argument, equal where the kernel would do the same.

    A count of huge pages belongs to the size before it, so it carries that size.
    """
    result, page_size = [], "default"
    for argument in arguments:
        key = key_of(argument)
        value = _canonical_value(key, argument.partition("=")[2])
        if key in PAGE_SIZE_KEYS:
            page_size = value
        result.append(f"{key}={value} of {page_size}" if key == "hugepages" else f"{key}={value}")
    return result


def identity(arguments: Sequence[str]) -> List[str]:
    """The meaning of a whole line. Order counts only among arguments of one name."""
    return sorted(meanings(arguments), key=lambda text: text if text.startswith("hugepages") else key_of(text))


def missing(wanted: Sequence[str], present: Sequence[str]) -> List[str]:
    have = set(meanings(present))
    return [argument for argument, meaning in zip(wanted, meanings(wanted)) if meaning not in have]


def not_in_effect(wanted: Sequence[str], present: Sequence[str]) -> List[str]:
    """Those that are missing, or that a later argument of the same name overrides."""
    absent, asked_for = missing(wanted, present), meanings(wanted)
    last = dict(zip(map(key_of, present), meanings(present)))
    return [
        argument
        for argument in wanted
        if argument in absent or (key_of(argument) not in REPEATING_KEYS and last[key_of(argument)] not in asked_for)
    ]


def pools_among(arguments: Sequence[str], sizes_kib: Sequence[int]) -> List[str]:
    """The counts of huge pages that may be of one of these sizes."""
    endings = tuple(f" of {size}" for size in ("default", *map(sizes.render, sizes_kib)))
    return [
        argument
        for argument, meaning in zip(arguments, meanings(arguments))
        if sizes_kib and key_of(argument) == "hugepages" and meaning.endswith(endings)
    ]


def without(arguments: Sequence[str], ours: Sequence[str]) -> List[str]:
    """Take one copy of each of our arguments off the end, where they were added."""
    rest = list(reversed(arguments))
    for argument in ours:
        if argument in rest:
            rest.remove(argument)
    return rest[::-1]
