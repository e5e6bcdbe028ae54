"""What one run of a probe gives."""

from typing import Dict, List, Mapping, NamedTuple, Optional

from ...common import Record, TuningError


class Measurement(NamedTuple):
    metrics: Dict[str, float]
    details: Mapping[str, object]


class ProbeSettings(Record):
    """The variables that the probes read on the node."""

    probe_timeout: int
    probe_memory: str
    probe_path: Optional[str]
    noise_seconds: float
    noise_sync_us: int
    noise_nodes: int
    benchmark_command: Optional[str]
    benchmark_score: Optional[str]
    benchmark_better: str
    benchmark_timeout: int
    energy_meter: str


class Metric(Record):
    unit: str
    better: str
    samples: List[float]


class _Energy(Record, total=False):
    """A probe with a result has one of the two, unless release 0.1.0 ran it."""

    # Energy metrics are comparable only where this is equal.
    meter: str
    why_no_energy: str


class Probe(_Energy):
    status: str
    message: str
    measured_at: str
    cpus: str
    cores: int
    # A digest of what measured. Results are comparable only where it is equal.
    program: str
    metrics: Dict[str, Metric]
    # Of the last repeat. Each probe has its own.
    details: Mapping[str, object]


class Capacity(Record):
    cpus: int
    memory_kib: int


class Timeline(Record):
    """When the probes ran, for a meter that is read from outside the node."""

    seconds: float
    # For each probe, the start and the end of each repeat within those seconds.
    spans: Dict[str, List[List[float]]]


class _OfOneBoot(Record, total=False):
    # Release 0.1.0 did not record it.
    boot_id: Optional[str]
    # The controller does not store it.
    timeline: Timeline


class Measured(_OfOneBoot):
    cpus: str
    # None where the node was too busy to be looked at.
    capacity: Optional[Capacity]
    probes: Dict[str, Probe]


class Stopped(TuningError):
    """The probe has no result, and its status says why."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status
