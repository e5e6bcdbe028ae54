"""What takes a CPU without the kernel seeing it: the firmware's interrupts, and a hypervisor."""

from typing import Optional, Set

from ...host import activity, msr, topology
from ...host.tree import Host


class Counters:
    def __init__(self, host: Host, cpus: Set[int]) -> None:
        self._host, self._cpus = host, cpus
        # An SMI stops every CPU, so one that runs no job can tell.
        self._witness = min(topology.online_cpus(host) - cpus or cpus)
        self._smis = msr.read_smi_count(host, self._witness)
        self._steal_s = activity.cpu_seconds(host, cpus, activity.STEAL_TIME)

    def smi_count(self) -> Optional[int]:
        now = msr.read_smi_count(self._host, self._witness)
        return None if now is None or self._smis is None else (now - self._smis) % msr.SMI_COUNT_WRAPS_AT

    def steal_us(self) -> Optional[int]:
        """Summed over the CPUs. The total falls if one goes offline, or the guest moves to another host."""
        now = activity.cpu_seconds(self._host, self._cpus, activity.STEAL_TIME)
        if now is None or self._steal_s is None or now < self._steal_s:
            return None
        return round((now - self._steal_s) * 1e6)
