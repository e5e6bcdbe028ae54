"""Parsers for a rollout's caps, budget and waits."""

import re
from typing import Dict, Union

from ..common import BadValue
from . import scalars

Amount = Union[int, str]
_UNITS_S = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_LONGEST_WAIT_S = 90 * _UNITS_S["d"]


def count_or_share(value: object) -> Amount:
    """A share stays text until the fleet's size is known."""
    share = re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]{1,4})?) ?%", scalars.text(value))
    if share and float(share.group(1)) <= 100:
        return share.group(1) + "%"
    if not re.fullmatch(r"[0-9]{1,9}", scalars.text(value)):
        raise BadValue("write a number of nodes, or a share up to 100%, such as 5%")
    return int(scalars.text(value))


def cap(value: object) -> Amount:
    amount = count_or_share(value)
    if not float(str(amount).rstrip("%")):
        raise BadValue("no node could ever be drained; write 1 or more, and leave nodes out with --limit")
    return amount


def caps_by_group(value: object) -> Dict[str, Amount]:
    if not isinstance(value, dict) or len(value) > scalars.MAX_ITEMS:
        raise BadValue("write a mapping of groups to caps, such as {rack*: 2, 'partition:gpu': 25%}")
    return {scalars.text(pattern): cap(amount) for pattern, amount in value.items()}


def of_nodes(amount: Amount, nodes: int) -> int:
    return amount if isinstance(amount, int) else int(float(amount.rstrip("%")) * nodes / 100)


def duration(value: object) -> int:
    match = re.fullmatch(r"([0-9]{1,9}) ?([a-z]*)", scalars.text(value).lower())
    if not match or match.group(2) not in _UNITS_S or int(match.group(1)) * _UNITS_S[match.group(2)] > _LONGEST_WAIT_S:
        raise BadValue("write seconds, or a whole number with m, h or d, such as 48h; the most is 90d")
    return int(match.group(1)) * _UNITS_S[match.group(2)]
