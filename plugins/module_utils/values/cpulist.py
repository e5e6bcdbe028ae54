"""Sets of CPUs or NUMA nodes, in the kernel's list and mask notations."""

import re
from typing import Iterable, List, Set

from ..common import BadValue

# The largest NR_CPUS that the kernel can be built with.
MAX_CPUS = 8192
_REGION = re.compile(r"(?P<first>[0-9]+|N)(?:-(?P<last>[0-9]+|N)(?::(?P<used>[0-9]+|N)/(?P<group>[0-9]+|N))?)?")


def parse(text: str, last_cpu: int = MAX_CPUS - 1) -> Set[int]:
    """Read a list such as 0-3,8 or 0-N:1/2. N, and the end of 'all', stand for last_cpu."""
    cpus: Set[int] = set()
    for region in set(re.split(r"[,\s]+", text)) - {""}:
        cpus.update(_parse_region(region, last_cpu))
    return cpus


def _parse_region(region: str, last_cpu: int) -> Iterable[int]:
    match = _REGION.fullmatch(re.sub("(?i)^all", "0-N", region))
    if not match:
        raise BadValue(f"'{region[:40]}' is not a CPU number or range; write a list such as 0-1,8")

    def number(name: str, default: int) -> int:
        digits = match.group(name)
        if digits is None:
            return default
        if digits == "N":
            return last_cpu
        if len(digits) > 9 or int(digits) >= MAX_CPUS:
            raise BadValue(
                f"'{region[:40]}' is past the highest possible CPU, {MAX_CPUS - 1}; write a list such as 0-1,8"
            )
        return int(digits)

    first = number("first", 0)
    last, used, group = number("last", first), number("used", 1), number("group", 1)
    if last < first and match.group("last") == "N":
        raise BadValue(f"'{region}' starts too high; the last CPU is {last}")
    if last < first:
        raise BadValue(f"'{region}' runs backwards; write {last}-{first}")
    if group == 0 or used > group:
        raise BadValue(f"'{region}' uses {used} of every {group} CPUs; write a stride such as 0-15:1/4")
    return (cpu for cpu in range(first, last + 1) if (cpu - first) % group < used)


def render(cpus: Iterable[int]) -> str:
    runs: List[List[int]] = []
    for cpu in sorted(set(cpus)):
        if runs and runs[-1][1] == cpu - 1:
            runs[-1][1] = cpu
        else:
            runs.append([cpu, cpu])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)


def parse_mask(text: str) -> Set[int]:
    bits = int(text.replace(",", "") or "0", 16)
    # A step for each CPU in the mask, and none for the thousands that may lie below it.
    cpus = set()
    while bits:
        cpu = bits.bit_length() - 1
        cpus.add(cpu)
        bits ^= 1 << cpu
    return cpus


def render_mask(cpus: Iterable[int]) -> str:
    """The kernel takes masks only in comma-separated groups of 32 bits."""
    digits = format(sum(1 << cpu for cpu in set(cpus)), "x")
    return ",".join(digits[max(0, end - 8) : end] for end in range(len(digits), 0, -8)[::-1])
