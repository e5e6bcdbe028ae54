"""The node's own energy meter: RAPL, or a hwmon device that is known to measure the processors or the whole node."""

import re
from typing import Dict, List, NamedTuple, Optional

from ..common import PREFIX, Json, TuningError
from ..values.probe_catalog import ANY_METER, BMC, HWMON, RAPL
from .hardware import read_identity
from .tree import Host

_POWERCAP, _HWMON = "/sys/class/powercap", "/sys/class/hwmon"
# A power meter trails the load by the time that it averages over, so a run must last many times as long.
_AVERAGES_IN_A_RUN, _SHORTEST_RUN_S, _ASSUMED_AVERAGE_MS = 10, 10, 6000


class NoEnergy(TuningError):
    """There is no energy figure, and the message says why. Everything else that was measured stands."""


class Sensor(NamedTuple):
    path: str
    # Where a counter starts again from zero, in microjoules.
    wraps_at: Optional[int] = None


class Meter(NamedTuple):
    # It says what is counted. Figures are comparable only where it is equal.
    name: str
    sensors: List[Sensor]
    # Counters give microjoules, and the others microwatts.
    is_counter: bool = True
    shortest_run_s: float = 0


def read_number(host: Host, path: str) -> int:
    number = host.read_int(path)
    if number is None:
        raise NoEnergy(f"{path} cannot be read")
    return number


def _zones_in(host: Host, parent: str) -> List[str]:
    """The kernel numbers them in hexadecimal."""
    return [name for name in host.names(_POWERCAP) if re.fullmatch(f"{parent}:[0-9a-f]+", name)]


def _rapl(host: Host) -> Meter:
    """core and uncore are parts of a package, psys contains it, and intel-rapl-mmio shows it a second time."""
    # Linux 6.10 and 6.11 can give each die of an AMD package a zone, and every one counts the whole package.
    is_by_socket = bool(re.search("AuthenticAMD|HygonGenuine", host.read("/proc/cpuinfo") or ""))
    packages: Dict[str, str] = {}
    memory: List[str] = []
    for zone in _zones_in(host, "intel-rapl"):
        match = re.fullmatch(r"(package-[0-9]+)(-die-[0-9]+)?", host.read(f"{_POWERCAP}/{zone}/name") or "")
        if match and packages.setdefault(match.group(1 if is_by_socket else 0), zone) == zone:
            memory += [part for part in _zones_in(host, zone) if host.read(f"{_POWERCAP}/{part}/name") == "dram"]
    if not packages:
        raise NoEnergy("the kernel shows no RAPL counter")
    sensors = [
        Sensor(f"{_POWERCAP}/{zone}/energy_uj", read_number(host, f"{_POWERCAP}/{zone}/max_energy_range_uj"))
        for zone in [*packages.values(), *memory]
    ]
    return Meter(f"{RAPL}:package+dram" if memory else f"{RAPL}:package", sensors)


def _devices(host: Host, driver: str) -> List[str]:
    """Older drivers keep their files in the parent device."""
    homes = ([f"{_HWMON}/{name}", f"{_HWMON}/{name}/device"] for name in host.names(_HWMON))
    named = ([path for path in paths if host.read(f"{path}/name") == driver] for paths in homes)
    return [paths[0] for paths in named if paths]


def _hwmon(host: Host) -> Meter:
    """Any other driver's sensor may be that of a GPU, a disk or one of several power supplies."""
    sockets = [
        Sensor(f"{device}/energy{number}_input")
        for device in _devices(host, "amd_energy")
        for number in host.numbered(device, "energy", "_label")
        if (host.read(f"{device}/energy{number}_label") or "").startswith("Esocket")
    ]
    if sockets:
        return Meter(f"{HWMON}:amd_energy", sockets)
    devices = [path for path in _devices(host, "power_meter") if not host.read_int(f"{path}/power1_is_battery")]
    if not devices:
        raise NoEnergy("hwmon has no meter of the whole node or its processors")
    if len(devices) > 1:
        raise NoEnergy(f"hwmon has {len(devices)} ACPI power meters, which may overlap")
    average_s = (host.read_int(f"{devices[0]}/power1_average_interval") or _ASSUMED_AVERAGE_MS) / 1000
    shortest_s = max(_SHORTEST_RUN_S, _AVERAGES_IN_A_RUN * average_s)
    return Meter(f"{HWMON}:power_meter", [Sensor(f"{devices[0]}/power1_average")], False, shortest_s)


def _readable(host: Host, meter: Meter) -> Meter:
    for sensor in meter.sensors:
        if host.read_int(sensor.path) is None:
            advice = " (only root may read it, so run with become)" if meter.is_counter else ""
            raise NoEnergy(f"{sensor.path} cannot be read{advice}")
    return meter


def find(host: Host, wanted: str) -> Meter:
    if wanted == BMC:
        raise NoEnergy(f"{PREFIX}energy_meter is bmc, which needs {PREFIX}bmc_url and is not read in an audit")
    reasons = []
    for kind, look in ((RAPL, _rapl), (HWMON, _hwmon)):
        if wanted in (ANY_METER, kind):
            try:
                return _readable(host, look(host))
            except NoEnergy as error:
                reasons.append(str(error))
    raise NoEnergy("; ".join(reasons) or f"{PREFIX}energy_meter is {wanted}")


def describe(host: Host, wanted: str) -> Json:
    """For the controller, which may go on to ask the BMC."""
    identity = read_identity(host)
    try:
        return {"meter": find(host, wanted).name, "reason": "", "identity": identity}
    except NoEnergy as error:
        return {"meter": None, "reason": str(error), "identity": identity}
