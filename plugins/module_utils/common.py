"""The error types, and the few names that every package shares."""

import time
from typing import Any, Dict

Json = Dict[str, Any]
PREFIX = "node_tuning_"
JOBS_SLICE = "jobs.slice"
RUN = "/run/node-tuning"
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
        shown = repr(value)
        if len(shown) > 120:
            shown = shown[:117] + "..."
        super().__init__(f"{PREFIX}{variable} = {shown}: {reason}")
