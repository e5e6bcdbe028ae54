"""Read a BMC's meter while the probes run on its node, and give each probe its part of the readings."""

import itertools
import threading
import time
from collections.abc import Callable

from ..module_utils.common import TuningError
from ..module_utils.host.meters import NoEnergy
from ..module_utils.operations.probes import energy
from ..module_utils.operations.probes.energy import Series, Use
from ..module_utils.operations.probes.results import Measured
from ..module_utils.values.probe_catalog import OK
from .redfish.client import Refused
from .redfish.meter import RedfishMeter

_PERIOD_S = 2.0
# A BMC renews its reading only every few seconds.
_SHORTEST_RUN_S = 60
# The share of a run that must lie between its first and its last useful reading.
_LEAST_COVERED = 0.8
# Asking again could lock the account.
_LOGIN_REFUSED = (401, 403)


def _steps(series: Series, meter: str) -> Series:
    """A counter moves in steps, so it is exact only where it has just moved."""
    pairs = list(itertools.pairwise(series))
    if any(later[1] < earlier[1] for earlier, later in pairs):
        raise NoEnergy(f"{meter} ran backwards")
    return [later for earlier, later in pairs if later[1] != earlier[1]]


def use_of(meter: RedfishMeter, readings: Series, start: float, end: float, doubt_s: float) -> Use:
    """The run was from start to end, or up to doubt_s later. Only readings that are certainly within it count."""
    seconds = end - start
    energy.require_length(seconds, _SHORTEST_RUN_S, meter.name)
    within: Series = [reading for reading in readings if start + doubt_s <= reading[0] <= end]
    if not _covers(within, seconds):
        raise NoEnergy(f"{meter.name} was read during too little of the run")
    if not meter.is_counter:
        # A steady load may well give a steady reading, but not the one from before the load.
        energy.require_movement(readings, meter.name)
        energy.require_no_gap([(start, 0), *within, (end, 0)], meter.name)
        return Use(energy.mean_power(within, meter.name), seconds)
    energy.require_movement(within, meter.name)
    steps = _steps(within, meter.name)
    if not _covers(steps, seconds):
        raise NoEnergy(f"{meter.name} moved too seldom for a run of this length")
    return Use((steps[-1][1] - steps[0][1]) / (steps[-1][0] - steps[0][0]), seconds)


def _covers(series: Series, seconds: float) -> bool:
    return bool(series) and series[-1][0] - series[0][0] >= _LEAST_COVERED * seconds


class _Poller(threading.Thread):
    def __init__(self, meter: RedfishMeter) -> None:
        super().__init__(daemon=True)
        self._meter, self.has_ended = meter, threading.Event()
        self.readings: list[tuple[float, float]] = []
        self.last_fault = ""

    def run(self) -> None:
        while not self.has_ended.is_set():
            try:
                value = self._meter.read()
                self.readings.append((time.monotonic(), value))
            except TuningError as error:
                self.last_fault = str(error)
                if isinstance(error, Refused) and error.status in _LOGIN_REFUSED:
                    return
            self.has_ended.wait(_PERIOD_S)


def measure(meter: RedfishMeter, run_probes: Callable[[], Measured]) -> Measured:
    """Returns what run_probes does, with the energy added."""
    poller = _Poller(meter)
    poller.start()
    try:
        began = time.monotonic()
        measured = run_probes()
        # The node's clock is not trusted. Its probes took a known time, somewhere within the call.
        doubt_s = max(time.monotonic() - began - measured["timeline"]["seconds"], 0)
    finally:
        # A BMC that has fallen silent is not waited for.
        poller.has_ended.set()
    readings = list(poller.readings)
    for name, probe in measured["probes"].items():
        if probe["status"] == OK:
            try:
                spans = measured["timeline"]["spans"][name]
                uses = [use_of(meter, readings, began + start, began + end, doubt_s) for start, end in spans]
                energy.add_energy(name, probe, meter.name, uses)
            except NoEnergy as error:
                probe["why_no_energy"] = ". ".join(filter(None, [str(error), poller.last_fault]))
    return measured
