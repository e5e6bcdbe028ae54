"""The times at which a rollout may start a reboot, as a site writes them."""

import datetime
import re
from typing import FrozenSet, List, NamedTuple, Optional

from ..common import BadValue
from . import scalars

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_MINUTES, _SHORTEST_MINUTES, _MOST_WINDOWS = 24 * 60, 10, 100
_EXAMPLE = "write days or a date, hours, and perhaps a time zone, as in 'Mon-Fri 08:00-17:00 Europe/Berlin'"
_FORM = re.compile(
    r"(?:(?P<date>[0-9]{4}-[0-9]{2}-[0-9]{2})|(?P<days>[A-Za-z]{3,9}(?:[,-][A-Za-z]{3,9})*)(?![A-Za-z/]))? ?"
    r"(?:(?P<first>[0-9]{1,2}:[0-9]{2})-(?P<last>[0-9]{1,2}:[0-9]{2}))? ?(?P<zone>UTC|[A-Za-z]+(?:/[\w+-]+)+)?"
)


class Window(NamedTuple):
    # It opens on this date, or else on these days of the week, of which Monday is 0.
    date: Optional[datetime.date]
    days: FrozenSet[int]
    # In minutes from the start of that day, so it may close on the next.
    opens: int
    closes: int
    # None for the controller's.
    zone: Optional[str]


def _day(word: str) -> int:
    named = [number for number, name in enumerate(_DAYS) if name.startswith(word.lower())]
    if not named:
        raise BadValue(f"{word!r} is not a day of the week; {_EXAMPLE}")
    return named[0]


def _days(text: str) -> FrozenSet[int]:
    ranges = [[_day(word) for word in part.split("-")] for part in text.split(",")]
    return frozenset((ends[0] + step) % 7 for ends in ranges for step in range((ends[-1] - ends[0]) % 7 + 1))


def _minutes(text: str) -> int:
    hours, minutes = map(int, text.split(":"))
    if minutes > 59 or hours * 60 + minutes > _DAY_MINUTES:
        raise BadValue(f"{text} is not a time of day")
    return hours * 60 + minutes


def parse(text: str) -> Window:
    match = _FORM.fullmatch(re.sub(r" ?, ?", ",", re.sub(r" ?[-\u2013] ?", "-", " ".join(text.split()))))
    if not match or not any(match.group("date", "days", "first")):
        raise BadValue(f"{text[:60]!r} will not do; {_EXAMPLE}")
    opens, closes = _minutes(match.group("first") or "0:00"), _minutes(match.group("last") or "24:00")
    closes += _DAY_MINUTES if closes < opens else 0
    if closes - opens < _SHORTEST_MINUTES:
        raise BadValue(f"{text!r} is shorter than {_SHORTEST_MINUTES} minutes; for a whole day, leave the hours out")
    try:
        date = datetime.date(*map(int, match.group("date").split("-"))) if match.group("date") else None
    except ValueError:
        raise BadValue(f"{match.group('date')} is not a date") from None
    return Window(date, _days(match.group("days") or "Mon-Sun"), opens, closes, match.group("zone"))


def windows(value: object) -> List[str]:
    """A list, or one text with semicolons between them. They stay text, since a policy goes through JSON."""
    texts = [part.strip() for item in scalars.items(value) for part in scalars.text(item).split(";") if part.strip()]
    if len(texts) > _MOST_WINDOWS:
        raise BadValue(f"this has more than {_MOST_WINDOWS} windows")
    for text in texts:
        parse(text)
    return texts
