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


class Metric(Record):
    unit: str
    better: str
    samples: List[float]


class Probe(Record):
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


class _OfOneBoot(Record, total=False):
    # Release 0.1.0 did not record it.
    boot_id: Optional[str]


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
