"""What one run of a probe gives."""

from typing import Dict, NamedTuple

from ...common import Json, TuningError


class Measurement(NamedTuple):
    metrics: Dict[str, float]
    details: Json


class Stopped(TuningError):
    """The probe has no result, and its status says why."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status
