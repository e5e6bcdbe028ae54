"""The space of a search whose site names none: the table's ranges, as far as they can matter on this node."""

from ...module_utils.settings.table import RANGES, SEARCH_RANGES, WITH_VARIABLES
from .levels import Today
from .request import Asked

_CLOCK_STEP_KHZ = 100_000
_LOWEST = {highest: lowest for lowest, highest in RANGES}


def _number(today: Today, name: str) -> int | None:
    """None also where the CPUs differ."""
    found = today.in_file(WITH_VARIABLES[name].path)
    return int(found) if found and found.isdecimal() else None


def _values(today: Today, name: str) -> list[int | str]:
    values, power = list(SEARCH_RANGES[name]), today.facts["power"]
    if name == "governor":
        return [value for value in values if value in power["governors"]]
    if name == "idle_latency_us":
        return values if power["has_idle"] else []
    if name == "smt":
        cores = today.plan["generation"]["physical"]["topology"]["cores"]
        return values if any(len(core["cpus"]) > 1 for core in cores) else []
    if today.in_file(WITH_VARIABLES[name].path) is None:
        return []
    if name in ("zone_reclaim", "numa_balancing") and len(today.facts["topology"]["nodes"]) < 2:
        return []
    if name in _LOWEST:
        highest, lowest = _number(today, name), _number(today, _LOWEST[name]) or 0
        numbers = [_share_of(highest or 0, value) if isinstance(value, str) else value for value in values]
        return [number for number in numbers if number and number >= lowest]
    return values


def _share_of(clock_khz: int, share: str) -> int:
    return round(clock_khz * int(share.removesuffix("%")) / 100 / _CLOCK_STEP_KHZ) * _CLOCK_STEP_KHZ


def default_request(today: Today) -> tuple[list[Asked], list[str]]:
    """With a sentence on what the node lacks."""
    ranges = {name: _values(today, name) for name in SEARCH_RANGES}
    # Both limit the same clock.
    del ranges["max_frequency_khz" if ranges["max_perf_pct"] else "max_perf_pct"]
    lacking = ", ".join(name for name, values in ranges.items() if not values)
    left_out = [f"These settings are not searched, because this hardware lacks them or has no use for them: {lacking}."]
    return [Asked(name, list(values)) for name, values in ranges.items() if values], left_out if lacking else []
