"""The times that the probe lost on one CPU, less those in which the trace shows something else running."""

from typing import Iterator, Sequence

# Getting into the kernel and back, and refilling the caches, is outside every event. In multiples of the shortest
# gap that the probe notices.
_OVERHEAD_IN_GAPS = 10


class Gaps:
    def __init__(self, bounds_us: Sequence[int], shortest_us: int) -> None:
        """The bounds are the start and the end of each gap in turn."""
        self._bounds, self._overhead_us = bounds_us, _OVERHEAD_IN_GAPS * shortest_us
        self._next = 0
        # Of the gap at _next. None is no event, which differs from one that took no time that the clock shows.
        self._covered_us = -1
        self.count = self.stolen_us = self.longest_us = 0

    def _before(self, time_us: int) -> Iterator[int]:
        while self._next < len(self._bounds) and self._bounds[self._next + 1] < time_us:
            yield self._bounds[self._next + 1] - self._bounds[self._next]
            self._next, self._covered_us = self._next + 2, -1

    def settle(self, time_us: int) -> None:
        """Judge the gaps that ended before this."""
        for length in self._before(time_us):
            left = length - max(self._covered_us, 0)
            if self._covered_us < 0 or left > self._overhead_us:
                self.count, self.stolen_us = self.count + 1, self.stolen_us + left
                self.longest_us = max(self.longest_us, left)

    def cover(self, from_us: int, until_us: int) -> None:
        """Calls come in order of time, and do not overlap."""
        # What starts in a gap's last microsecond and goes on is part of the next gap.
        self.settle(from_us + 1 if until_us > from_us + 1 else from_us)
        if self._next < len(self._bounds) and self._bounds[self._next] <= until_us:
            start, end = self._bounds[self._next : self._next + 2]
            self._covered_us = max(self._covered_us, 0) + min(end, until_us) - max(start, from_us)
