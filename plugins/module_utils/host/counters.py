"""What has gone wrong since the node booted: CPUs that were throttled for heat, and memory errors."""

from typing import Dict, Iterator, List, NamedTuple

from ..common import Record
from .topology import CPU, Core, Topology
from .tree import Host

EDAC = "/sys/devices/system/edac/mc"


class Tally(Record):
    count: int
    # Only the places that have any. The kernel cannot place every memory error, so these may add up to less.
    places: Dict[str, int]


class EdacModule(NamedTuple):
    directory: str
    location: str


def throttled_together(cores: List[Core]) -> Dict[str, Dict[str, List[int]]]:
    """By level and place, the CPUs that repeat the same counts, so that the first can speak for them."""
    packages: Dict[str, List[int]] = {}
    for core in cores:
        packages.setdefault(f"socket {core['socket']}", []).extend(core["cpus"])
    return {"package": packages, "core": {f"CPU {core['cpus'][0]}": core["cpus"] for core in cores}}


def throttle_file(cpu: int, level: str, counter: str) -> str:
    return f"{CPU}/cpu{cpu}/thermal_throttle/{level}_{counter}"


def read_throttling(host: Host, topology: Topology) -> Dict[str, Tally]:
    tallies = {}
    for level, groups in throttled_together(topology["cores"]).items():
        paths = {place: throttle_file(cpus[0], level, "throttle_count") for place, cpus in groups.items()}
        if paths and host.read_int(next(iter(paths.values()))) is not None:
            counts = ((place, host.read_int(path)) for place, path in paths.items())
            places = {place: count for place, count in counts if count}
            tallies[level] = Tally(count=sum(places.values()), places=places)
    return tallies


def edac_modules(host: Host) -> Iterator[EdacModule]:
    """Some drivers list ranks in place of whole modules."""
    for controller in host.numbered(EDAC, "mc"):
        for kind in ("dimm", "rank"):
            for number in host.numbered(f"{EDAC}/mc{controller}", kind):
                directory = f"{EDAC}/mc{controller}/{kind}{number}"
                location = host.read(f"{directory}/dimm_location") or f"{kind} {number}"
                yield EdacModule(directory, f"mc{controller} {location}")


def read_memory_errors(host: Host) -> Dict[str, Tally]:
    controllers, modules = host.numbered(EDAC, "mc"), list(edac_modules(host))
    tallies = {}
    for kind, name in (("uncorrected", "ue_count"), ("corrected", "ce_count")):
        totals = [host.read_int(f"{EDAC}/mc{controller}/{name}") for controller in controllers]
        if any(total is not None for total in totals):
            places: Dict[str, int] = {}
            for module in modules:
                count = host.read_int(f"{module.directory}/dimm_{name}")
                if count:
                    # The ranks of one module may have one label.
                    label = host.read(f"{module.directory}/dimm_label") or module.location
                    places[label] = places.get(label, 0) + count
            tallies[kind] = Tally(count=sum(filter(None, totals)), places=places)
    return tallies
