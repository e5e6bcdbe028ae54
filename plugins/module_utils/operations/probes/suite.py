"""Run probes by turns, and gather their repeats."""

import hashlib
from typing import Callable, Dict, List, Sequence

from ...common import Json, timestamp
from ...host.tree import Host
from ...values import cpulist
from ...values.probe_catalog import BUSY, METRICS, OK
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
from .results import Measurement, Stopped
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


def run_probes(host: Host, program: str, names: Sequence[str], cpus: str, repeats: int, settings: Json) -> Json:
    runs: Dict[str, List[Measurement]] = {name: [] for name in PROBES if name in names}
    stops: Dict[str, Stopped] = {}
    found: Json = {"cpus": cpus, "capacity": None}
    cores = 0
    try:
        idleness.require_no_jobs(host)
        session = Session(host, program, cpus, settings)
        found, cores = {"cpus": cpulist.render(session.cpus), "capacity": session.capacity()}, len(session.cores)
        idleness.require_calm(host, session.cpus)
        _repeat(session, repeats, runs, stops)
    except Stopped as stop:
        stops = dict.fromkeys(runs, stop)

    shared = {"cpus": found["cpus"], "cores": cores, "measured_at": timestamp()}
    probes, program_digest = {}, _digest(host.read_bytes(program) or b"")
    for name, measurements in runs.items():
        probes[name] = {**shared, "program": _digest(site.identity(settings)) if name == "site" else program_digest}
        if name in stops:
            probes[name].update(status=stops[name].status, message=str(stops[name]), metrics={}, details={})
        else:
            metrics = _samples(name, measurements, settings)
            probes[name].update(status=OK, message="", metrics=metrics, details=measurements[-1].details)
    return {**found, "probes": probes}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _repeat(session: Session, repeats: int, runs: Dict[str, List[Measurement]], stops: Dict[str, Stopped]) -> None:
    """By turns, so that a passing disturbance widens every interval and does not shift one mean."""
    for name in list(runs) * repeats:
        if name not in stops:
            session.start_clock()
            try:
                runs[name].append(PROBES[name](session))
            except Stopped as stop:
                stops[name] = stop
            try:
                idleness.require_no_jobs(session.host)
            except Stopped:
                raise Stopped(BUSY, "a job started while the probes ran; drain the node first") from None


def _samples(name: str, measurements: List[Measurement], settings: Json) -> Json:
    return {
        metric: {
            "unit": unit,
            "better": settings["benchmark_better"] if name == "site" else better,
            "samples": [measurement.metrics[metric] for measurement in measurements],
        }
        for metric, (unit, better) in METRICS[name].items()
        if all(metric in measurement.metrics for measurement in measurements)
    }
