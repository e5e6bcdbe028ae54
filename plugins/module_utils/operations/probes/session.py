"""What every probe works with: the job CPUs and nodes, the timing program, and the budgets."""

import itertools
import json
import os
import signal
import time
from typing import Dict, List, Optional, Sequence, Set

from ...common import PREFIX, Json
from ...host import cgroups, topology
from ...host.tree import Host
from ...values import cpulist, sizes
from ...values.probe_catalog import FAILED, NO_MEMORY, UNSUPPORTED
from .launcher import Launcher, Limit, Watcher
from .results import Capacity, ProbeSettings, Stopped

# As in probe.h.
_EXIT_STATUSES = {3: NO_MEMORY, 4: UNSUPPORTED}
# Where the kernel shows no caches, as on some Arm machines.
_ASSUMED_CACHE_KIB = 32 * sizes.MIB


class Session:
    def __init__(self, host: Host, program: str, cpus: str, settings: ProbeSettings) -> None:
        self.host, self.settings, self._program = host, settings, program
        self.launcher = Launcher(host)
        self.topology = topology.read_topology(host)
        if not os.access(program, os.X_OK):
            raise Stopped(FAILED, f"{program} may not run; on a noexec file system, set ansible_remote_tmp")
        self.start_clock()
        allowed = self.run("allowed")
        self._job_cpus = cpulist.parse(allowed["cpus"]) & cpulist.parse(self.topology["online_cpus"])
        self.cpus = sorted(cpulist.parse(cpus) & self._job_cpus)
        in_slice = host.read_cpus(f"{cgroups.JOBS}/cpuset.cpus.effective")
        if in_slice and not in_slice & self._job_cpus:
            raise Stopped(UNSUPPORTED, "only root can start a probe on this node's job CPUs; run with become")
        if not self.cpus:
            raise Stopped(UNSUPPORTED, f"jobs have CPUs {allowed['cpus']} now, and none of {cpus}")
        job_nodes = cpulist.parse(allowed["nodes"])
        self.memory_nodes = [n["id"] for n in self.topology["nodes"] if n["memory_kib"] and n["id"] in job_nodes]
        self.cores = self._cores_across_sockets()

    def _cores_across_sockets(self) -> List[List[int]]:
        """The chosen CPUs of each core, taking the sockets in turn."""
        sockets: Dict[int, List[List[int]]] = {}
        chosen = set(self.cpus)
        for core in self.topology["cores"]:
            if chosen.intersection(core["cpus"]):
                sockets.setdefault(core["socket"], []).append(sorted(chosen.intersection(core["cpus"])))
        return [core for turn in itertools.zip_longest(*sockets.values()) for core in turn if core]

    def start_clock(self) -> None:
        self._deadline = time.monotonic() + self.settings["probe_timeout"]

    def run(
        self, command: str, under: Sequence[str] = (), watcher: Optional[Watcher] = None, **arguments: object
    ) -> Json:
        """Run a command of the timing program, behind a wrapper such as numactl if there is one."""
        words = [f"{k}={','.join(map(str, v)) if isinstance(v, list) else v}" for k, v in arguments.items()]
        seconds = self.settings["probe_timeout"]
        limit = Limit(self._deadline - time.monotonic(), f"{PREFIX}probe_timeout, {seconds} s")
        output = self.launcher.run([*under, self._program, command, *words], limit, watcher)
        if output.status == -signal.SIGKILL:
            raise Stopped(NO_MEMORY, "it was killed, as by the OOM killer")
        if output.status:
            reason = output.error.strip()[-300:] or f"it ended with status {output.status}"
            raise Stopped(_EXIT_STATUSES.get(output.status, FAILED), reason)
        try:
            return dict(json.loads(output.text))
        except (ValueError, TypeError):
            raise Stopped(FAILED, f"the timing program printed no result; see {PREFIX}probe_program") from None

    def cache_kib(self, cpus: Set[int]) -> int:
        """The sum of the data caches that these CPUs use."""
        in_use = (
            cache["size_kib"]
            for cache in self.topology["caches"]
            for sharers in cache["shared_by"]
            if cache["type"] != "Instruction" and cpulist.parse(sharers) & cpus
        )
        return sum(in_use) or _ASSUMED_CACHE_KIB

    def spare_kib(self, node: int) -> int:
        return topology.reclaimable_kib(topology.node_or_whole_meminfo(self.host, node))

    def _within_limit(self, kib: int) -> int:
        limit = self.host.read_int(f"{cgroups.JOBS}/memory.max")
        return kib if limit is None else min(kib, limit >> 10)

    def require_memory(self, kib: int) -> None:
        spare = self._within_limit(sum(map(self.spare_kib, self.memory_nodes)))
        budget = min(spare, sizes.parse_amount(self.settings["probe_memory"], spare))
        if kib > budget:
            raise Stopped(
                NO_MEMORY,
                f"it needs {sizes.describe(kib)}, and {PREFIX}probe_memory = {self.settings['probe_memory']} allows "
                f"{sizes.describe(budget)} of the {sizes.describe(spare)} that jobs could have now",
            )

    def capacity(self) -> Capacity:
        """All that jobs have, whichever CPUs are measured. Pools are not ordinary memory."""
        pools = [pool for pool in topology.read_hugepages(self.host)["pools"] if pool["node"] in self.memory_nodes]
        total = sum(node["memory_kib"] for node in self.topology["nodes"] if node["id"] in self.memory_nodes)
        ordinary = total - sizes.of_pools(pools)
        return {"cpus": len(self._job_cpus), "memory_kib": self._within_limit(ordinary)}
