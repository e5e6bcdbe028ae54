"""Read the node's meter while a probe runs, and turn the readings into the probe's energy metrics."""

import contextlib
import os
import threading
import time
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence, Tuple

from ...host import meters
from ...host.meters import Meter, NoEnergy, Sensor
from ...host.tree import Host
from ...values.probe_catalog import HIGHER, energy_metrics
from .results import Probe

_PERIOD_S = 1.0
# RAPL's smaller counters hold 65 kJ. To wrap twice in this time, one package would have to draw over 2 kW.
_LONGEST_GAP_S = 30
# A counter that falls has wrapped only if no more than this power can have taken it round.
_MOST_MICROWATTS = 2000e6
# A counter that works moves every millisecond.
_LONGEST_STANDSTILL_S = 5
# The time in seconds, and what a sensor showed then.
Series = Sequence[Tuple[float, float]]


class Use(NamedTuple):
    """Of one run."""

    watts: float
    seconds: float


def require_length(seconds: float, shortest_s: float, meter: str) -> None:
    if seconds < shortest_s:
        raise NoEnergy(f"{meter} is too coarse for a run of less than {shortest_s:.0f} s")


def require_no_gap(series: Series, meter: str) -> None:
    if any(later[0] - earlier[0] > _LONGEST_GAP_S for earlier, later in zip(series, series[1:])):
        raise NoEnergy(f"{meter} went unread for more than {_LONGEST_GAP_S} s")


def require_movement(series: Series, meter: str) -> None:
    if len({value for _time, value in series}) == 1:
        raise NoEnergy(f"{meter} stood still")


def mean_power(series: Series, meter: str) -> float:
    """By time, since the readings need not be evenly spaced."""
    if min(value for _time, value in series) <= 0:
        raise NoEnergy(f"{meter} showed no power")
    area = sum((end - start) * (first + second) / 2 for (start, first), (end, second) in zip(series, series[1:]))
    return area / (series[-1][0] - series[0][0])


def _counted(series: Series, sensor: Sensor) -> float:
    total, moved_at = 0.0, series[0][0]
    for (then, earlier), (now, later) in zip(series, series[1:]):
        if later != earlier:
            moved_at = now
        elif now - moved_at > _LONGEST_STANDSTILL_S:
            raise NoEnergy(f"{sensor.path} stood still")
        step = later - earlier
        if step < 0:
            step += sensor.wraps_at or 0
            if earlier > (sensor.wraps_at or 0) or step > _MOST_MICROWATTS * max(now - then, _PERIOD_S):
                raise NoEnergy(f"{sensor.path} ran backwards")
        total += step
    return total


def use_of(meter: Meter, readings: Sequence[Series]) -> Use:
    """readings has a series for each sensor, from the start of the run to its end."""
    seconds = readings[0][-1][0] - readings[0][0][0]
    require_length(seconds, meter.shortest_run_s, meter.name)
    microwatts = 0.0
    for sensor, series in zip(meter.sensors, readings):
        require_no_gap(series, meter.name)
        require_movement(series, sensor.path)
        microwatts += _counted(series, sensor) / seconds if meter.is_counter else mean_power(series, sensor.path)
    return Use(microwatts / 1e6, seconds)


def add_energy(name: str, probe: Probe, meter: str, uses: Sequence[Use]) -> None:
    """uses has one item for each repeat."""
    samples = {"joules": [use.watts * use.seconds for use in uses], "watts": [use.watts for use in uses]}
    if name == "site":
        score = probe["metrics"]["score"]
        speeds = [value if score["better"] == HIGHER else 1 / value for value in score["samples"]]
        samples["work_per_joule"] = [speed / use.watts for speed, use in zip(speeds, uses)]
    for metric, (unit, better) in energy_metrics(name).items():
        probe["metrics"][metric] = {"unit": unit, "better": better, "samples": samples[metric]}
    probe["meter"] = meter
    probe.pop("why_no_energy", None)


class _Sampler:
    """Reads a meter at the start of a run, at its end and, unless it is to be quiet, in between."""

    def __init__(self, host: Host, meter: Meter) -> None:
        self._host, self._meter = host, meter
        self._readings: List[List[Tuple[float, float]]] = [[] for _sensor in meter.sensors]
        self._fault: Optional[NoEnergy] = None

    def _read(self) -> None:
        now = time.monotonic()
        try:
            for sensor, series in zip(self._meter.sensors, self._readings):
                series.append((now, meters.read_number(self._host, sensor.path)))
        except NoEnergy as error:
            self._fault = error

    def _read_until(self, has_ended: threading.Event, measured_cpus: Sequence[int]) -> None:
        # This moves the calling thread alone. It fails where every CPU is measured.
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, os.sched_getaffinity(0) - set(measured_cpus))
        while not self._fault and not has_ended.wait(_PERIOD_S):
            self._read()

    @contextlib.contextmanager
    def reading(self, measured_cpus: Sequence[int], is_quiet: bool) -> Iterator[None]:
        has_ended = threading.Event()
        thread = threading.Thread(target=self._read_until, args=(has_ended, measured_cpus), daemon=True)
        self._read()
        if not is_quiet:
            thread.start()
        try:
            yield
        finally:
            has_ended.set()
            if not is_quiet:
                thread.join()
        self._read()

    def use(self) -> Use:
        if self._fault:
            raise self._fault
        return use_of(self._meter, self._readings)


class Recorder:
    """The time and the energy of every run of every probe."""

    def __init__(self, host: Host, wanted: str) -> None:
        self._host, self._began = host, time.monotonic()
        self._uses: Dict[str, List[Use]] = {}
        self._faults: Dict[str, str] = {}
        self._meter: Optional[Meter] = None
        self._why_no_meter = ""
        # The start and the end of each run, in seconds since the recorder was made.
        self.spans: Dict[str, List[List[float]]] = {}
        try:
            self._meter = meters.find(host, wanted)
        except NoEnergy as error:
            self._why_no_meter = str(error)

    def elapsed(self) -> float:
        return time.monotonic() - self._began

    @contextlib.contextmanager
    def run_of(self, name: str, measured_cpus: Sequence[int]) -> Iterator[None]:
        start = self.elapsed()
        if self._meter is None:
            yield
        else:
            yield from self._metered(name, self._meter, measured_cpus)
        self.spans.setdefault(name, []).append([start, self.elapsed()])

    def _metered(self, name: str, meter: Meter, measured_cpus: Sequence[int]) -> Iterator[None]:
        # Whichever CPU asks, the kernel interrupts one in each package to read RAPL. That would count as noise.
        is_quiet, sampler = name == "noise", _Sampler(self._host, meter)
        start = time.monotonic()
        with sampler.reading(measured_cpus, is_quiet):
            yield
        try:
            if is_quiet and (not meter.is_counter or time.monotonic() - start > _LONGEST_GAP_S):
                raise NoEnergy(f"{meter.name} would have to be read during the run, and that would add noise")
            self._uses.setdefault(name, []).append(sampler.use())
        except NoEnergy as error:
            self._faults.setdefault(name, str(error))

    def add_to(self, name: str, probe: Probe) -> None:
        if self._meter is None or name in self._faults:
            probe["why_no_energy"] = self._faults.get(name, self._why_no_meter)
        else:
            add_energy(name, probe, self._meter.name, self._uses[name])
