"""What slows a node outright, without taking a CPU from a job."""

from typing import List, Set

from ...drivers.schedulers import job_cgroups
from ...host import activity
from ...host.tree import Host
from ...state.live import LiveNode
from ...values.diagnosis import Cause
from .slow import clock, job_limits, job_memory, links, memory_stalls, throttling


class Watch:
    """Make it before the trace starts, and ask for the causes while the CPUs are still busy."""

    def __init__(self, host: Host, live: LiveNode, cpus: Set[int]) -> None:
        self._host, self._live = host, live
        self._jobs = job_cgroups.running_on(host, cpus)
        self._ports = links.InfinibandPorts(host)
        self._throttling = throttling.CpuThrottling(host, cpus)
        self._limits = job_limits.JobLimits(host, self._jobs)
        self._vmstat = activity.read_vmstat(host)

    def causes(self, seconds: float, busy_cpus: Set[int]) -> List[Cause]:
        """What passes is read first, and what can take long is read last."""
        return [
            *memory_stalls.causes(self._vmstat, activity.read_vmstat(self._host), seconds),
            *self._limits.causes(seconds),
            *self._throttling.causes(seconds),
            *clock.causes(self._live, busy_cpus),
            *job_memory.causes(self._live, self._jobs),
            *self._ports.causes(),
            *links.of_pcie(self._live),
            *throttling.of_gpus(self._host),
        ]
