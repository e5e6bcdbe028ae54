"""The probes' names and their metrics. A metric's full name is PROBE.METRIC."""

from typing import Dict, Tuple

HIGHER, LOWER = "higher", "lower"
# The unit, and which way is better.
METRICS: Dict[str, Dict[str, Tuple[str, str]]] = {
    # First, before the other probes have churned the memory.
    "fragmentation": {"contiguous_share": ("share", HIGHER)},
    "noise": {
        "longest_us": ("us", LOWER),
        "rate": ("share", LOWER),
        "p99_us": ("us", LOWER),
        "slowdown": ("share", LOWER),
        "ticks_per_s": ("/s", LOWER),
        "interrupts_per_s": ("/s", LOWER),
        "preemptions_per_s": ("/s", LOWER),
    },
    "numa": {
        "local_ns": ("ns", LOWER),
        "remote_ns": ("ns", LOWER),
        "local_mb_s": ("MB/s", HIGHER),
        "remote_mb_s": ("MB/s", HIGHER),
    },
    "bandwidth": {"triad_mb_s": ("MB/s", HIGHER)},
    "hugepages": {f"{kind}_per_us": ("writes/us", HIGHER) for kind in ("base", "thp", "hugetlb")},
    "syscalls": {f"{call}_ns": ("ns", LOWER) for call in ("null", "read", "write", "pipe", "fault")},
    "messaging": {f"{way}_mb_s": ("MB/s", HIGHER) for way in ("two_copy", "single_copy")},
    "throughput": {"compute": ("rounds/us", HIGHER), "tlb": ("loads/us", HIGHER)},
    "accounting": {"faults": ("faults", LOWER)},
    "io": {"write_mb_s": ("MB/s", HIGHER), "read_mb_s": ("MB/s", HIGHER), "creates_per_s": ("/s", HIGHER)},
    # The site says which way its score is better.
    "site": {"score": ("score", HIGHER)},
}
# Every probe has these too, where a meter could be read.
_ENERGY = {"joules": ("J", LOWER), "watts": ("W", LOWER)}
_SITE_ENERGY = {**_ENERGY, "work_per_joule": ("speed/W", HIGHER)}
ANY_METER, RAPL, HWMON, BMC, NO_METER = METERS = ("auto", "rapl", "hwmon", "bmc", "none")
# These run only where the site has set this variable.
NEEDS_VARIABLE = {"io": "probe_path", "site": "benchmark_command"}
OK, BUSY, TIMEOUT, NO_MEMORY, UNSUPPORTED, FAILED = "ok", "busy", "timeout", "no_memory", "unsupported", "failed"
CHECK_MODE_RESULT = {"skipped": True, "msg": "Probes load the node, so check mode leaves them out."}


def energy_metrics(probe: str) -> Dict[str, Tuple[str, str]]:
    return _SITE_ENERGY if probe == "site" else _ENERGY


def is_energy(full_name: str) -> bool:
    return full_name.partition(".")[2] in _SITE_ENERGY


METRIC_NAMES = [
    *(f"{probe}.{metric}" for probe, metrics in METRICS.items() for metric in metrics),
    *(f"{probe}.{metric}" for probe in METRICS for metric in energy_metrics(probe)),
]
