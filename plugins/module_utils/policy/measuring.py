"""Parsers for the variables of the probes and the gate."""

import re

from ..common import BOOLEANS, BadValue
from . import scalars

_LONGEST_NOISE_S = 3600
_MOST_REPEATS = 100


noise_seconds = scalars.Between(1, _LONGEST_NOISE_S)
repeats = scalars.Between(1, _MOST_REPEATS)
# One run has no spread to judge by.
gate_repeats = scalars.Between(2, _MOST_REPEATS)


def share(value: object) -> float:
    """A bare number is refused: 0.05 and 5 could both mean 5%."""
    match = re.fullmatch(r"([0-9]{1,2}(?:\.[0-9]{1,6})?)\s*%", scalars.text(value))
    if not match:
        raise BadValue("write a share below 100% with its sign, such as 5% or 2.5%")
    return float(match.group(1)) / 100


def score_pattern(value: object) -> str:
    try:
        groups = re.compile(scalars.text(value)).groups
    except (re.error, RecursionError, OverflowError) as error:
        raise BadValue(f"this is not a regular expression: {error}") from None
    if groups != 1:
        raise BadValue("put one pair of parentheses around the score, as in 'Final score: ([0-9.]+)'")
    return scalars.text(value)


def reason(value: object) -> str:
    if str(value).strip().lower() in BOOLEANS:
        raise BadValue("this goes on the record, so write the reason in words; or leave it unset")
    return scalars.text(value)
