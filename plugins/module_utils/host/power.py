"""What the CPUs offer for frequency, idle states and SMT."""

from typing import List, Optional

from ..common import Record
from .topology import CPU, online_cpus
from .tree import Host


class PowerControls(Record):
    governors: List[str]
    has_idle: bool
    smt_control: Optional[str]


def read_power(host: Host) -> PowerControls:
    first = f"{CPU}/cpu{min(online_cpus(host))}"
    return {
        "governors": (host.read(f"{first}/cpufreq/scaling_available_governors") or "").split(),
        "has_idle": bool(host.numbered(f"{first}/cpuidle", "state")),
        "smt_control": host.read(f"{CPU}/smt/control"),
    }
