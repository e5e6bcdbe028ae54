"""Whether JSON from a file has the shape that a record declares."""

from typing import Any, Dict, List, Union


def fits(value: object, kind: Any) -> bool:
    """Keys that the record does not name are allowed, since a later release may add some."""
    origin, parts = getattr(kind, "__origin__", None), getattr(kind, "__args__", [])
    if origin is Union:
        return any(fits(value, part) for part in parts)
    # Python 3.6 gives List where later releases give list.
    if origin in (list, List):
        return isinstance(value, list) and all(fits(item, parts[0]) for item in value)
    if origin in (dict, Dict):
        return isinstance(value, dict) and all(fits(item, parts[1]) for item in value.values())
    if hasattr(kind, "__total__"):
        return isinstance(value, dict) and all(
            fits(value[name], field) if name in value else not record.__total__
            for record in kind.__mro__
            if hasattr(record, "__total__")
            for name, field in record.__annotations__.items()
        )
    return isinstance(value, kind) if kind in (str, int, bool, type(None)) else True
