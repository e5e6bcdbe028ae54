"""Parsers for the variables of a search. What node_tuning_search holds is checked only by a search."""

import contextlib
import json
import re
from typing import Dict, Iterator

from ..common import PREFIX, BadValue
from ..settings.plain import MAPPINGS
from . import mappings, scalars

GOALS = ("speed", "work_per_joule", "least_energy")
MOST_RUNS = 500
runs = scalars.Between(12, MOST_RUNS)
_MOST_HOURS = 1000


def space(value: object) -> Dict[str, object]:
    if not isinstance(value, dict):
        raise BadValue("write a mapping of variables to the values to try, such as {thp: [always, never]}")
    # A policy travels as JSON, whatever slips this holds.
    return dict(json.loads(json.dumps(value, default=str), parse_constant=str))


def hours(value: object) -> float:
    match = re.fullmatch(r"([0-9]{0,4}\.?[0-9]{1,20})\s*(?:h|hours?)?", scalars.text(value).lower())
    if not match or not 0 < float(match.group(1)) <= _MOST_HOURS:
        raise BadValue(f"write a number of hours above 0 and up to {_MOST_HOURS}, such as 8 or 0.5")
    return float(match.group(1))


def searched_paths(search: Dict[str, object]) -> Iterator[str]:
    """Those under sysctl and sysfs, whose present values a search needs."""
    for variable in MAPPINGS:
        for listed in (search.get(variable), search.get(PREFIX + variable)):
            for mapping in listed if isinstance(listed, list) else [listed]:
                for name in mapping if isinstance(mapping, dict) else ():
                    with contextlib.suppress(BadValue):
                        yield mappings.path_of(variable, name)
