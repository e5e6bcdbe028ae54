"""Typed access to a document that may be damaged. A fault names the place."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import Any

from ...module_utils.common import BadValue, Json, TuningError
from ...module_utils.values import cpulist

# Past any real figure, and small enough that sums and products stay finite.
_LARGEST = 1e100
_NAMES = {str: "text", int: "a whole number", bool: "true or false", list: "a list", dict: "an object"}


@lru_cache(maxsize=1024)
def _cpus(text: str) -> frozenset[int]:
    return frozenset(cpulist.parse(text))


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and -_LARGEST < value < _LARGEST


def _are_numbers(values: list[Any]) -> bool:
    """The same for many, without a Python call for each."""
    return {int, float}.issuperset(map(type, values)) and all(map(_LARGEST.__gt__, map(abs, values)))


def _are_numbers_or_none(values: Iterable[Any]) -> bool:
    return _are_numbers([value for value in values if value is not None])


class Fields:
    """One JSON object. Null counts as absent."""

    def __init__(self, values: Json, place: str = "") -> None:
        self._values = values
        self._place = place

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def has(self, key: str) -> bool:
        return self._values.get(key) is not None

    def fault(self, key: str, wanted: str) -> TuningError:
        return TuningError(f"{self._place}{key} is {f'not {wanted}' if self.has(key) else 'missing'}")

    def _typed(self, key: str, kind: type, default: object = None) -> Any:
        value = self._values.get(key)
        if value is None:
            value = default
        if not isinstance(value, kind) or isinstance(value, bool):
            raise self.fault(key, _NAMES[kind])
        return value

    def _list_of(self, key: str, kind: type, default: object = None) -> list[Any]:
        values: list[Any] = self._typed(key, list, default)
        if not {kind}.issuperset(map(type, values)):
            raise self.fault(key, f"a list in which each is {_NAMES[kind]}")
        return values

    def text(self, key: str, default: str | None = None) -> str:
        value = self._values.get(key)
        return value if isinstance(value, str) else str(self._typed(key, str, default))

    def choice(self, key: str, choices: Collection[str]) -> str:
        value = self.text(key)
        if value not in choices:
            raise self.fault(key, f"one of {', '.join(choices)}")
        return value

    def flag(self, key: str) -> bool:
        value = self._values.get(key)
        if not isinstance(value, bool | None):
            raise self.fault(key, _NAMES[bool])
        return bool(value)

    def integer(self, key: str, default: int | None = None) -> int:
        value: int = self._typed(key, int, default)
        if not _is_number(value):
            raise self.fault(key, "a finite number")
        return value

    def number_or_none(self, key: str) -> float | None:
        value: float | None = self._values.get(key)
        if value is not None and not _is_number(value):
            raise self.fault(key, "a finite number")
        return value

    def cpus(self, key: str) -> frozenset[int]:
        try:
            return _cpus(self.text(key))
        except BadValue:
            raise self.fault(key, "a CPU list") from None

    def texts(self, key: str, default: list[str] | None = None) -> list[str]:
        return self._list_of(key, str, default)

    def integers(self, key: str) -> list[int]:
        return self._list_of(key, int)

    def numbers(self, key: str) -> list[float]:
        values: list[float] = self._typed(key, list)
        if not values or not _are_numbers(values):
            raise self.fault(key, "a list of finite numbers")
        return values

    def matrix(self, key: str, height: int, width: int) -> list[list[float | None]]:
        rows = self._list_of(key, list)
        is_whole = [len(row) for row in rows] == [width] * height
        if not is_whole or not _are_numbers_or_none(chain(*rows)):
            raise self.fault(key, f"a {height} by {width} matrix of finite numbers")
        return rows

    def rows_of_integers(self, key: str, width: int) -> list[list[int]]:
        rows = self._list_of(key, list)
        cells = list(chain(*rows))
        if not ({width}.issuperset(map(len, rows)) and {int}.issuperset(map(type, cells)) and _are_numbers(cells)):
            raise self.fault(key, f"a list in which each is {width} whole numbers")
        return rows

    def table(self, key: str) -> "Table":
        return Table(self._list_of(key, dict), f"{self._place}{key}")

    def part(self, key: str, default: Json | None = None) -> "Fields":
        return Fields(self._typed(key, dict, default), f"{self._place}{key}.")

    def parts(self, key: str, default: list[Json] | None = None) -> list["Fields"]:
        rows = self._list_of(key, dict, default)
        return [Fields(row, f"{self._place}{key}[{number}].") for number, row in enumerate(rows)]


class Table:
    """A list of like objects, read by column. Such lists are most of a file, and a Fields for each row is slow."""

    def __init__(self, rows: list[Json], place: str) -> None:
        self._rows = rows
        self._place = place

    def _column(self, key: str, is_right: Callable[[list[Any]], bool], wanted: str) -> list[Any]:
        values = [row.get(key) for row in self._rows]
        if not is_right(values):
            raise TuningError(f"in {self._place}, not every {key} is {wanted}")
        return values

    def of(self, key: str, kind: type) -> list[Any]:
        return self._column(key, lambda values: {kind}.issuperset(map(type, values)), _NAMES[kind])

    def numbers(self, key: str) -> list[float]:
        return self._column(key, _are_numbers, "a finite number")

    def numbers_or_none(self, key: str) -> list[float | None]:
        return self._column(key, _are_numbers_or_none, "a finite number")

    def lists(self, key: str) -> list[list[int]]:
        self.of(key, list)
        return self._column(key, lambda lists: all(lists) and _are_numbers(list(chain(*lists))), "a list of numbers")
