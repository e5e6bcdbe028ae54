"""Busy CPUs that run well below their base frequency, and what holds them there."""

import posixpath
import time
from typing import Dict, Iterator, List, NamedTuple, Optional, Set

from ....common import PREFIX
from ....host import hardware
from ....host.topology import CPU
from ....host.tree import Host
from ....settings import checks, plain
from ....settings.table import GENERAL, WITH_VARIABLES
from ....state import presets
from ....state.live import LiveNode
from ....values.diagnosis import Cause
from .finding import Finding

# Of the base frequency. A measured clock gets more room, since wide vector instructions lower it on a healthy CPU.
_LOW_LIMIT, _LOW_CLOCK = 0.9, 0.75
# Before Linux 5.18, a reading interrupts the CPU and can take 10 ms.
_MOST_MEASURED, _READINGS, _PAUSE_S = 64, 3, 0.02
# With these, the governor powersave follows the load. With any other it holds the lowest frequency.
_SELF_GOVERNING = ("intel_pstate", "amd-pstate-epp")
# The driver rounds a percentage to a step of 100 MHz, and may show the result as scaling_max_freq.
_STEP_KHZ = 100_000
_HARDWARE = "hardware"
# By the variable that governs each, apart from the last.
_FINDINGS = {
    "max_perf_pct": Finding("clock", "A clock capped by max_perf_pct", f"Set {PREFIX}max_perf_pct: 100."),
    "max_frequency_khz": Finding(
        "clock",
        "A clock capped by scaling_max_freq",
        f"Raise {PREFIX}max_frequency_khz. A job's 'srun --cpu-freq' or a thermal daemon can also set this cap.",
    ),
    "governor": Finding(
        "clock",
        "A clock kept low by the governor",
        f"Set {PREFIX}governor: performance. If the clock stays low, the hardware holds it down.",
    ),
    _HARDWARE: Finding(
        "clock",
        "A clock held down by the hardware",
        "Check the cooling, the power supplies, and any power cap or energy profile in the BIOS or the BMC. "
        "Wide vector instructions also lower the clock, so run 'node-tuning why' again when the node is idle.",
        "ipmitool sel elist",
    ),
}


class _Limit(NamedTuple):
    khz: int
    reason: str


def _file(cpu: int, name: str) -> str:
    return f"{CPU}/cpu{cpu}/cpufreq/{name}"


def _base_khz(host: Host, highest_khz: Dict[int, int]) -> Dict[int, int]:
    """Cores may be of two kinds, so a CPU's own figure comes first, and the node's never exceeds what it can do."""
    own = {cpu: host.read_int(_file(cpu, "base_frequency")) for cpu in highest_khz}
    nominal = 0 if all(own.values()) else round((hardware.read_nominal_ghz(host) or 0) * 1e6)
    return {cpu: own[cpu] or min(nominal, highest) for cpu, highest in highest_khz.items()}


def _lowest_limit(host: Host, cpu: int, highest_khz: int, percent: Optional[int]) -> _Limit:
    governor, by_governor = host.read(_file(cpu, "scaling_governor")), None
    if governor == "userspace":
        by_governor = host.read_int(_file(cpu, "scaling_setspeed"))
    elif governor == "powersave" and host.read(_file(cpu, "scaling_driver")) not in _SELF_GOVERNING:
        by_governor = host.read_int(_file(cpu, "scaling_min_freq"))
    # The first two also lower scaling_max_freq, so they come before it.
    limits = [
        _Limit(khz, reason)
        for khz, reason in (
            (host.read_int(_file(cpu, "bios_limit")), _HARDWARE),
            (percent and highest_khz * percent // 100, "max_perf_pct"),
            (host.read_int(_file(cpu, "scaling_max_freq")) or highest_khz, "max_frequency_khz"),
            (by_governor, "governor"),
        )
        if khz
    ]
    lowest_khz = min(limit.khz for limit in limits)
    return next(limit for limit in limits if limit.khz < lowest_khz + _STEP_KHZ)


def _measured_low(host: Host, expected_khz: Dict[int, int]) -> Dict[int, int]:
    """The best of a few readings, since a job may pause. A CPU without a tick shows a stale or made-up clock."""
    ticking = sorted(set(expected_khz) - host.read_cpus(f"{CPU}/nohz_full"))
    low = dict.fromkeys(ticking[:: len(ticking) // _MOST_MEASURED + 1], 0)
    for reading in range(_READINGS):
        if reading and low:
            time.sleep(_PAUSE_S)
        now = {cpu: host.read_int(_file(cpu, "scaling_cur_freq")) for cpu in low}
        low = {cpu: max(khz, low[cpu]) for cpu, khz in now.items() if khz and khz < _LOW_CLOCK * expected_khz[cpu]}
    return low


def _who_asked(live: LiveNode, variable: str) -> str:
    """The remedy for a limit that was asked for, or nothing."""
    file = posixpath.basename(WITH_VARIABLES[variable].path)
    layer = presets.LAYER.peek(live.host)
    if layer and file in map(posixpath.basename, layer["knobs"]):
        return (
            f"Job {layer['job']} asked for this with the preset {layer['name']}, which ends with the job. "
            f"Change {PREFIX}presets if it is not meant."
        )
    sections = live.generation["sections"]
    for area in (GENERAL, "power"):
        for wanted in plain.wanted_by(area, sections.get(area, {})):
            if posixpath.basename(wanted.path) == file and _is_in_force(live.host, wanted):
                return f"The policy asks for this in {PREFIX}{wanted.variable}, so change that if it is not meant."
    return ""


def _is_in_force(host: Host, wanted: plain.Wanted) -> bool:
    return all(check.status == checks.PASS for check in plain.verify([wanted], host))


def causes(live: LiveNode, busy_cpus: Set[int]) -> Iterator[Cause]:
    host = live.host
    rated = ((cpu, host.read_int(_file(cpu, "cpuinfo_max_freq"))) for cpu in busy_cpus)
    highest = {cpu: khz for cpu, khz in rated if khz}
    base, percent = _base_khz(host, highest), host.read_int(WITH_VARIABLES["max_perf_pct"].path)
    limits = {cpu: _lowest_limit(host, cpu, khz, percent) for cpu, khz in highest.items()}
    low = {cpu: limit for cpu, limit in limits.items() if limit.khz < _LOW_LIMIT * base[cpu]}
    for cpu, khz in _measured_low(host, {cpu: min(base[cpu], limits[cpu].khz) for cpu in limits}).items():
        asks_for_full_speed = host.read(_file(cpu, "scaling_governor")) == "performance"
        low[cpu] = _Limit(khz, _HARDWARE if asks_for_full_speed else "governor")
    by_reason: Dict[str, List[int]] = {}
    for cpu in sorted(low):
        by_reason.setdefault(low[cpu].reason, []).append(cpu)
    for reason, cpus in by_reason.items():
        finding, slowest = _FINDINGS[reason], min(cpus, key=lambda cpu: low[cpu].khz)
        detail = (
            f"CPU {slowest} is busy at no more than {low[slowest].khz / 1e6:.1f} GHz, "
            f"and its base frequency is {base[slowest] / 1e6:.1f} GHz."
        )
        asked = "" if reason == _HARDWARE else _who_asked(live, reason)
        yield finding._replace(remedy=asked or finding.remedy).cause(len(cpus), detail, cpus)
