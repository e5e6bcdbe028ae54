"""Run probes in rotation, and gather their repeats."""

import hashlib
from typing import Callable, Dict, List, Sequence

from ...common import timestamp
from ...host import kernel
from ...host.tree import Host
from ...values import cpulist
from ...values.probe_catalog import ANY_METER, BUSY, METRICS, OK
from . import (
    accounting,
    bandwidth,
    fragmentation,
    hugepages,
    idleness,
    kernel_costs,
    messaging,
    noise,
    numa,
    site,
    throughput,
)
from .energy import Recorder
from .results import Measured, Measurement, Metric, Probe, ProbeSettings, Stopped
from .session import Session

PROBES: Dict[str, Callable[[Session], Measurement]] = {
    "fragmentation": fragmentation.measure,
    "noise": noise.measure,
    "numa": numa.measure,
    "bandwidth": bandwidth.measure,
    "hugepages": hugepages.measure,
    "syscalls": kernel_costs.measure_calls,
    "messaging": messaging.measure,
    "throughput": throughput.measure,
    "accounting": accounting.measure,
    "io": kernel_costs.measure_io,
    "site": site.measure,
}


def run_probes(
    host: Host, program: str, names: Sequence[str], cpus: str, repeats: int, settings: ProbeSettings
) -> Measured:
    # Settings that were written for release 0.1.0 name no meter.
    recorder = Recorder(host, settings.get("energy_meter", ANY_METER))
    runs: Dict[str, List[Measurement]] = {name: [] for name in PROBES if name in names}
    stops: Dict[str, Stopped] = {}
    capacity, cores = None, 0
    try:
        idleness.require_no_jobs(host)
        session = Session(host, program, cpus, settings)
        cpus, capacity, cores = cpulist.render(session.cpus), session.capacity(), len(session.cores)
        idleness.require_calm(host, session.cpus)
        _repeat(session, recorder, repeats, runs, stops)
    except Stopped as stop:
        stops = dict.fromkeys(runs, stop)

    probes: Dict[str, Probe] = {}
    now, program_digest = timestamp(), _digest(host.read_bytes(program) or b"")
    for name, measurements in runs.items():
        stopped = stops.get(name)
        probes[name] = {
            "status": stopped.status if stopped else OK,
            "message": str(stopped or ""),
            "measured_at": now,
            "cpus": cpus,
            "cores": cores,
            "program": _digest(site.identity(settings)) if name == "site" else program_digest,
            "metrics": {} if stopped else _samples(name, measurements, settings),
            "details": {} if stopped else measurements[-1].details,
        }
        if not stopped:
            recorder.add_to(name, probes[name])
    return {
        "cpus": cpus,
        "capacity": capacity,
        "probes": probes,
        "boot_id": kernel.boot_id(host),
        "timeline": {"seconds": recorder.elapsed(), "spans": recorder.spans},
    }


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _repeat(
    session: Session, recorder: Recorder, repeats: int, runs: Dict[str, List[Measurement]], stops: Dict[str, Stopped]
) -> None:
    """In rotation, so that a passing disturbance widens every interval and does not shift one mean."""
    for name in list(runs) * repeats:
        if name not in stops:
            session.start_clock()
            try:
                with recorder.run_of(name, session.cpus):
                    runs[name].append(PROBES[name](session))
            except Stopped as stop:
                stops[name] = stop
            try:
                idleness.require_no_jobs(session.host)
            except Stopped:
                raise Stopped(BUSY, "a job started while the probes ran; drain the node first") from None


def _samples(name: str, measurements: List[Measurement], settings: ProbeSettings) -> Dict[str, Metric]:
    return {
        metric: {
            "unit": unit,
            "better": settings["benchmark_better"] if name == "site" else better,
            "samples": [measurement.metrics[metric] for measurement in measurements],
        }
        for metric, (unit, better) in METRICS[name].items()
        if all(metric in measurement.metrics for measurement in measurements)
    }
