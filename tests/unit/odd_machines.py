"""Made-up machines in the shapes of real ones that are not two equal sockets."""

import struct

from plugins.module_utils.values import cpulist

from .machine import CPU, GIB, NODE, Machine, acpi_table
from .planned import KIB_PER_GIB

HOT_PLUGGABLE = 3


def add_pci_device(machine, vendor, device, kind="0x030200"):
    for name, value in (("vendor", vendor), ("device", device), ("class", kind)):
        machine.write(f"sys/bus/pci/devices/0009:01:00.0/{name}", value)


def set_nodes_in_gib(machine, nodes):
    machine.set_nodes([(cpus, int(gib * KIB_PER_GIB), 0) for cpus, gib in nodes])


def set_srat(machine, ranges, flags=1):
    """A domain for each socket. ranges lists the domain, the start and the size of each, in GiB."""
    body = struct.pack("<I8x", 1)
    for domain, cpus in enumerate(machine.sockets):
        body += b"".join(struct.pack("<BB2xIII8x", 2, 24, domain, cpu, 1) for cpu in cpus)
    for domain, start, size in ranges:
        body += struct.pack("<BBI2xQQ4xI8x", 1, 40, domain, start * GIB, size * GIB, flags)
    machine.write("sys/firmware/acpi/tables/SRAT", acpi_table(b"SRAT", body))


def take_offline(machine, cpus):
    machine.write(f"{CPU}/online", cpulist.render(set(machine.cpus) - set(cpus)))


def make_arm(machine, thp_kib):
    machine.write("proc/cpuinfo", "\n".join(f"processor: {cpu}\nCPU implementer: 0x41\n" for cpu in machine.cpus))
    machine.write("sys/kernel/mm/transparent_hugepage/hpage_pmd_size", thp_kib << 10)


def grace_hopper(root, gpu="0x2342"):
    machine = Machine(root, sockets=1, cores=8, threads=1, node_gib=488)
    set_nodes_in_gib(machine, [(machine.cpus, 480), ([], 95), ([], 0)])
    make_arm(machine, 524288)
    add_pci_device(machine, "0x10de", gpu)
    return machine


def a64fx(root):
    """Two assistant cores on small NUMA nodes of their own, and four groups of twelve."""
    machine = Machine(root, sockets=1, cores=50, threads=1)
    groups = [range(first, first + 12) for first in range(2, 50, 12)]
    set_nodes_in_gib(machine, [([0], 0.7), ([1], 0.7), *((cpus, 7) for cpus in groups)])
    for socket, cpus in [(1, [1]), *enumerate(groups)]:
        for cpu in cpus:
            machine.write(f"{CPU}/cpu{cpu}/topology/physical_package_id", socket)
    return machine


def add_memory_only_nodes(machine):
    """Nodes 2 and 3, as HBM in flat mode or CXL memory is."""
    set_nodes_in_gib(machine, [*((cpus, 15.75) for cpus in machine.sockets), ([], 8), ([], 8)])
    machine.write(f"{NODE}/has_memory", "0-3")
    machine.write(f"{NODE}/has_normal_memory", "0-1")
