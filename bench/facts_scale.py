"""Time one read of the facts on made-up nodes of 800 and 8,192 CPUs: python -m bench.facts_scale"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from plugins.module_utils.host.tree import Host
from plugins.module_utils.operations.facts import read_facts
from plugins.module_utils.values import cpulist
from tests.unit.machine import CPU, Machine

from .playbook_cost import judge

SMALL, LARGE = 800, 8_192
SOCKETS, THREADS = 8, 2
ROUNDS = 15
MOST_GROWTH = 12


def write_node(root: Path, cpus: int) -> Host:
    """Each core has a cache of its own, and each CPU a governor and an interrupt that may fire anywhere."""
    machine = Machine(root, sockets=SOCKETS, cores=cpus // SOCKETS // THREADS, threads=THREADS)
    zeros = cpulist.render_mask(range(cpus)).replace("f", "0")
    for cpu in range(cpus):
        first, directory = cpu - cpu % THREADS, f"{CPU}/cpu{cpu}"
        digits = cpulist.render_mask(range(first, first + THREADS))
        # The kernel writes every mask at the machine's full width.
        mask = zeros[: len(zeros) - len(digits)] + digits
        machine.write(f"{directory}/topology/core_cpus", mask)
        for name, value in (("level", 2), ("type", "Unified"), ("size", "1024K"), ("shared_cpu_map", mask)):
            machine.write(f"{directory}/cache/index2/{name}", value)
        machine.write(f"{directory}/cpufreq/scaling_governor", "performance")
        machine.write(f"proc/irq/{cpu}/smp_affinity_list", f"0-{cpus - 1}")
        machine.write(f"sys/kernel/irq/{cpu}/actions", f"eth0-{cpu}")
    return Host(str(root))


def cpu_seconds(host: Host, cpus: int) -> float:
    start = time.process_time()
    facts = read_facts(host)
    spent = time.process_time() - start
    if (len(facts["topology"]["cores"]) * THREADS, facts["movable_interrupts"]) != (cpus, cpus):
        sys.exit(f"the facts do not show all {cpus} CPUs and interrupts")
    return spent


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        hosts = {cpus: write_node(Path(name, str(cpus)), cpus) for cpus in (SMALL, LARGE)}
        rounds = [[cpu_seconds(host, cpus) for cpus, host in hosts.items()] for _ in range(ROUNDS)]
    small, large = map(statistics.median, zip(*rounds, strict=True))
    print(f"{SMALL} CPUs: {small:.3f} CPU s; {LARGE} CPUs: {large:.3f} CPU s")
    return judge((f"times the cost of {SMALL} CPUs", large / small, MOST_GROWTH))


if __name__ == "__main__":
    sys.exit(main())
