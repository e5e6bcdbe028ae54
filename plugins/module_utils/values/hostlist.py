"""Host names with ranges, as in n[001-120,200]."""

import itertools
import re
from typing import Dict, Iterable, List, Tuple

from ..common import BadValue

_MOST_HOSTS = 1 << 20


def _numbers(ranges: str) -> List[str]:
    numbers: List[str] = []
    for part in ranges.split(","):
        match = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", part)
        first, last = (int(match.group(1)), int(match.group(2) or match.group(1))) if match else (1, 0)
        if not match or not 0 <= last - first < _MOST_HOSTS:
            raise BadValue(f"{part[:60]!r} is not a range of hosts")
        numbers += [str(number).zfill(len(match.group(1))) for number in range(first, last + 1)]
    return numbers


def parse(text: str) -> List[str]:
    hosts: List[str] = []
    for word in re.findall(r"(?:[^,\[\s]|\[[^\]]*\])+", text):
        pieces = [_numbers(piece) if place % 2 else [piece] for place, piece in enumerate(re.split(r"[\[\]]", word))]
        hosts += map("".join, itertools.islice(itertools.product(*pieces), _MOST_HOSTS + 1))
        if len(hosts) > _MOST_HOSTS:
            raise BadValue(f"this names more than {_MOST_HOSTS} hosts")
    return hosts


def _ranges(numbers: List[str]) -> str:
    runs: List[List[str]] = []
    for number in sorted(numbers, key=lambda each: (len(each), each)):
        if runs and number == str(int(runs[-1][1]) + 1).zfill(len(runs[-1][0])):
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ",".join(first if first == last else f"{first}-{last}" for first, last in runs)


def render(hosts: Iterable[str]) -> str:
    """Only a number at the end becomes a range, since older schedulers take nothing after one."""
    groups: Dict[Tuple[str, bool], List[str]] = {}
    for host in set(hosts):
        stem = host.rstrip("0123456789")
        groups.setdefault((stem, stem != host), []).append(host[len(stem) :])
    return ",".join(
        f"{stem}[{_ranges(numbers)}]" if len(numbers) > 1 else stem + numbers[0]
        for (stem, _has_number), numbers in sorted(groups.items())
    )
