"""CPUs and GPUs that slow themselves down for heat or power."""

from typing import Dict, Iterator, List, NamedTuple, Set

from ....common import PREFIX
from ....drivers import nvidia
from ....host import counters, topology
from ....host.power import POWERCAP
from ....host.tree import Host
from ....settings.checks import listing
from ....values.diagnosis import Cause
from .finding import Finding

_HEAT = Finding(
    "throttling",
    "CPUs throttled for heat",
    "Check the fans, the heat sinks and the temperature of the air or water that comes in. "
    f"Until that is mended, {PREFIX}boost: false makes less heat.",
)
_POWER = Finding(
    "throttling",
    "CPUs throttled at a power limit",
    "Raise the power limit in the BIOS or the BMC, and check the power supplies. "
    f"If the limit is meant, {PREFIX}boost: false gives a steadier clock.",
    f"grep . {POWERCAP}/intel-rapl:*/constraint_*_power_limit_uw",
)
_COUNTS = {_HEAT: "throttle_count", _POWER: "power_limit_count"}
# The kernel times only the throttling for heat.
_TIME_MS = "throttle_total_time_ms"
_GPU_REMEDY = "Check the GPU's cooling and power cables, and the node's power supplies. 'nvidia-smi -q' tells more."


class _Place(NamedTuple):
    level: str
    name: str
    cpus: List[int]


class CpuThrottling:
    def __init__(self, host: Host, cpus: Set[int]) -> None:
        self._host = host
        levels = counters.throttled_together(topology.read_cores(host, cpus))
        self._places = [_Place(level, *each) for level, places in levels.items() for each in places.items()]
        names = (*_COUNTS.values(), _TIME_MS)
        paths = (counters.throttle_file(place.cpus[0], place.level, name) for place in self._places for name in names)
        counts = ((path, host.read_int(path)) for path in paths)
        self._before = {path: count for path, count in counts if count is not None}

    def _rise(self, place: _Place, counter: str) -> int:
        path = counters.throttle_file(place.cpus[0], place.level, counter)
        return max(0, (self._host.read_int(path) or 0) - self._before[path]) if path in self._before else 0

    def causes(self, seconds: float) -> Iterator[Cause]:
        for finding, counter in _COUNTS.items():
            counts: Dict[str, int] = {}
            throttled_us: Dict[int, int] = {}
            for place in self._places:
                count = self._rise(place, counter)
                # An episode is counted when it starts, and all its time is added when it ends.
                time_us = min(1000 * self._rise(place, _TIME_MS), round(seconds * 1e6)) if finding is _HEAT else 0
                if count or time_us:
                    counts[place.name] = count or 1
                    # A hot core throttles its package too, so the two times overlap.
                    throttled_us.update({cpu: max(time_us, throttled_us.get(cpu, 0)) for cpu in place.cpus})
            if counts:
                detail = f"It happened on {listing(list(counts))}."
                yield finding.cause(sum(counts.values()), detail, throttled_us, sum(throttled_us.values()))


def of_gpus(host: Host) -> Iterator[Cause]:
    gpus = nvidia.throttled_gpus(host)
    for reason in sorted(set(gpus.values())):
        addresses = [address for address in gpus if gpus[address] == reason]
        finding = Finding(
            "throttling", f"GPUs throttled by {reason}", _GPU_REMEDY, "nvidia-smi -q -d PERFORMANCE,TEMPERATURE,POWER"
        )
        yield finding.cause(len(addresses), f"NVIDIA's driver reports it for {listing(addresses)}.")
