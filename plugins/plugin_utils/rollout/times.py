"""When a reboot may start, and times in words."""

import datetime
import math
import time
import zoneinfo

from ...module_utils.common import Refusal
from ...module_utils.policy import windows

# A change is not begun this close to the end of a window, since its reboot comes some minutes in.
_LEAD_S = 300
_DAY_S = 86400


def _zone(window: windows.Window) -> datetime.tzinfo | None:
    try:
        return zoneinfo.ZoneInfo(window.zone) if window.zone else None
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise Refusal("reboot_windows", window.zone, "the controller knows no such time zone") from None


class Calendar:
    def __init__(self, texts: list[str]) -> None:
        self._windows = [(window, _zone(window)) for window in map(windows.parse, texts)]
        self._by_day: dict[int, list[tuple[float, float]]] = {}

    def _spans(self, at: float) -> list[tuple[float, float]]:
        """The times that are open in the coming week, and on any date, with those that touch joined."""
        day = int(at // _DAY_S)
        if day not in self._by_day:
            days = [datetime.date(1970, 1, 1) + datetime.timedelta(day + step) for step in range(-2, 10)]
            joined: list[tuple[float, float]] = []
            for opens, closes in sorted(
                _span(window, zone, date)
                for window, zone in self._windows
                for date in ([window.date] if window.date else days)
                if date.weekday() in window.days
            ):
                touches = joined and opens <= joined[-1][1]
                joined.append((joined[-1][0], max(closes, joined.pop()[1])) if touches else (opens, closes))
            self._by_day[day] = joined
        return self._by_day[day]

    def next_start(self, at: float, lead_s: float = _LEAD_S) -> float:
        """The first time from this one on that leaves lead_s of a window. Infinite if there is none."""
        if not self._windows or at == math.inf:
            return at
        return next((max(at, opens) for opens, closes in self._spans(at) if at + lead_s < closes), math.inf)

    def after_open_seconds(self, at: float, seconds: float) -> float:
        """When windows will have been open for so long."""
        while self._windows and (at := self.next_start(at)) < math.inf:
            closes = next(closes for _opens, closes in self._spans(at) if at < closes)
            if at + seconds <= closes:
                break
            at, seconds = closes, seconds - (closes - at)
        return at + seconds


def _span(window: windows.Window, zone: datetime.tzinfo | None, date: datetime.date) -> tuple[float, float]:
    """By the clock on the wall, also on the days that it changes."""
    midnight = datetime.datetime.combine(date, datetime.time(), zone)
    opens, closes = (midnight + datetime.timedelta(minutes=each) for each in (window.opens, window.closes))
    return opens.timestamp(), closes.timestamp()


def moment(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(at))


def duration(seconds: float) -> str:
    for unit, length in (("days", _DAY_S), ("hours", 3600)):
        if seconds >= 2 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds / 60:.0f} minutes" if seconds >= 90 else f"{max(seconds, 0):.0f} seconds"
