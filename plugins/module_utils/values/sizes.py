"""Amounts of memory. Everything is counted in KiB, and every unit is binary, as in the kernel."""

import re
from typing import Iterable, List, Sequence

from ..common import BadValue, Record

MIB = 1024
GIB = 1024 * MIB
_UNITS = {"k": 1, "m": MIB, "g": GIB, "t": 1024 * GIB}
_NUMBER = r"([0-9]{1,15}(?:\.[0-9]{1,6})?)\s*"
_MILLION = 10**6


class Pool(Record):
    """The huge pages of one size on one NUMA node."""

    size_kib: int
    node: int
    count: int


def _millionths(number: str) -> int:
    """Exact, as a float is not. The fractions module would slow the start of every job under 'node-tuning run'."""
    whole, _point, decimals = number.partition(".")
    return int(whole + decimals.ljust(6, "0"))


def parse(text: str) -> int:
    match = re.fullmatch(_NUMBER + r"([kmgt])(?:i?b?)", text.strip().lower())
    if not match:
        raise BadValue("a size needs a number and a unit, such as 2M or 1.5G")
    return _millionths(match.group(1)) * _UNITS[match.group(2)] // _MILLION


def parse_amount(text: str, whole_kib: int) -> int:
    """Read a size, or a percentage of whole_kib."""
    if not text.strip().endswith("%"):
        try:
            return parse(text)
        except BadValue:
            raise BadValue("write a size with its unit, such as 8G, or a share, such as 10%") from None
    match = re.fullmatch(_NUMBER + "%", text.strip())
    if not match or _millionths(match.group(1)) > 100 * _MILLION:
        raise BadValue("a share is a number from 0% to 100%, such as 10% or 2.5%")
    return whole_kib * _millionths(match.group(1)) // (100 * _MILLION)


def render(kib: int) -> str:
    """The exact size as the kernel spells it: 2M, 1G, 64K."""
    for unit, factor in (("G", GIB), ("M", MIB)):
        if kib and kib % factor == 0:
            return f"{kib // factor}{unit}"
    return f"{kib}K"


def describe(kib: int) -> str:
    """A rounded size for people."""
    return f"{kib / GIB:.1f} GiB" if abs(kib) >= GIB else f"{kib // MIB} MiB"


def round_up(amount: int, step: int) -> int:
    return -(-amount // step) * step


def spread(total: int, weights: Sequence[int]) -> List[int]:
    """Divide total in proportion to weights; the first places that were rounded down get what is left over."""
    shares = [total * weight // sum(weights) for weight in weights]
    rounded_down = [place for place, weight in enumerate(weights) if total * weight % sum(weights)]
    for place in rounded_down[: total - sum(shares)]:
        shares[place] += 1
    return shares


def of_pools(pools: Iterable[Pool]) -> int:
    return sum(pool["size_kib"] * pool["count"] for pool in pools)
