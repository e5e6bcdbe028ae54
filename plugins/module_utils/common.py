"""The error types, and the few names that every package shares."""

import time
from typing import TYPE_CHECKING, Any, Dict

Json = Dict[str, Any]

if TYPE_CHECKING:
    from typing import TypedDict as Record
else:

    class Record:
        """Python 3.6 has no TypedDict. Such a record is a plain dict, so it goes to JSON and back as it is."""

        def __init_subclass__(cls, total: bool = True) -> None:
            cls.__total__ = total

        def __new__(cls, **fields: object) -> Dict[str, object]:
            return fields


__all__ = ["Record"]
PREFIX = "node_tuning_"
JOBS_SLICE = "jobs.slice"
RUN = "/run/node-tuning"
STATE = "/var/lib/node-tuning"
# Where 'node-tuning run' asks to enter the jobs' slice.
SOCKET = f"{RUN}/admit.sock"
# There on a node that offers presets. The site's prolog and epilog look for it.
PRESETS = f"{RUN}/presets.json"
BOOLEANS = {**dict.fromkeys(("true", "yes", "on", "1"), True), **dict.fromkeys(("false", "no", "off", "0"), False)}


def timestamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


class TuningError(Exception):
    """A fault whose message is written for an administrator."""


class BadValue(TuningError):
    """A value that does not parse. The caller knows which variable held it."""


class Refusal(TuningError):
    """A variable whose value cannot work."""

    def __init__(self, variable: str, value: object, reason: str) -> None:
        self.reason, shown = reason, repr(value)
        if len(shown) > 120:
            shown = shown[:117] + "..."
        super().__init__(f"{PREFIX}{variable} = {shown}: {reason}")
