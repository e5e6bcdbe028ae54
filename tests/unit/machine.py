"""A made-up x86 node, written out as the sys, proc and boot that its kernel would show."""

import shutil
import struct
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the captures of real machines are not beside the checkout")

RELEASE = "6.12.0-lab"
SITE_ARGUMENTS = "root=UUID=1234 ro console=tty0 console=ttyS1,115200"
CPU, NODE = "sys/devices/system/cpu", "sys/devices/system/node"
GIB = 1 << 30
OPTIONS = (
    "CROSS_MEMORY_ATTACH "
    "NO_HZ_FULL CPU_ISOLATION NUMA NUMA_EMU ACPI_TABLE_UPGRADE HUGETLBFS TRANSPARENT_HUGEPAGE CPUSETS MEMCG HOTPLUG_SMT"
)


def _listed(numbers):
    return ",".join(map(str, sorted(numbers)))


def _mask(cpus):
    return format(sum(1 << cpu for cpu in cpus), "x")


def acpi_table(signature, body):
    table = bytearray(
        struct.pack("<4sIBB6s8sI4sI", signature, 36 + len(body), 3, 0, b"LAB   ", b"LABTABLE", 1, b"LAB ", 1)
    )
    table += body
    table[9] = -sum(table) % 256
    return bytes(table)


class Machine:
    """One NUMA node on each socket. A core's threads have consecutive numbers, and a CPU's APIC id is its number."""

    def __init__(self, root, sockets=2, cores=2, threads=2, node_gib=16, interleaved_in_one_socket=False):
        self.root = Path(str(root))
        per_socket = cores * threads
        self.cpus = list(range(sockets * per_socket))
        self.sockets = [self.cpus[first : first + per_socket] for first in range(0, len(self.cpus), per_socket)]
        self._write_cpus(threads)
        if interleaved_in_one_socket:
            self.sockets = [self.cpus[first::sockets] for first in range(sockets)]
            for cpu in self.cpus:
                self.write(f"{CPU}/cpu{cpu}/topology/physical_package_id", 0)
                self.write(f"{CPU}/cpu{cpu}/cache/index3/shared_cpu_map", _mask(self.cpus))
        # The kernel keeps one part in 64 for itself.
        self.set_nodes([(cpus, node_gib * 63 << 14, s * node_gib * GIB) for s, cpus in enumerate(self.sockets)])
        self._write_firmware(node_gib * GIB)
        self._write_system()

    def write(self, path, content):
        target = self.root / path.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())

    def read(self, path):
        return (self.root / path.lstrip("/")).read_text().strip()

    def remove(self, path):
        target = self.root / path.lstrip("/")
        shutil.rmtree(str(target)) if target.is_dir() else target.unlink()

    def set_kernel_options(self, without=(), release=RELEASE):
        lines = [f"# CONFIG_{name} is not set" if name in without else f"CONFIG_{name}=y" for name in OPTIONS.split()]
        self.write(f"boot/config-{release}", "\n".join([*lines, "CONFIG_NODES_SHIFT=10"]))

    def set_nodes(self, nodes):
        """nodes lists each one's CPUs, KiB of memory and lowest address."""
        shutil.rmtree(str(self.root / NODE), ignore_errors=True)
        for node, (cpus, kib, _) in enumerate(nodes):
            directory = f"{NODE}/node{node}"
            self.write(f"{directory}/cpumap", _mask(cpus))
            self.write(f"{directory}/meminfo", f"Node {node} MemTotal: {kib} kB\nNode {node} MemFree: {kib} kB")
            self.write(f"{directory}/distance", " ".join("10" if n == node else "21" for n in range(len(nodes))))
            for size in (2048, 1048576):
                for name in ("nr_hugepages", "surplus_hugepages"):
                    self.write(f"{directory}/hugepages/hugepages-{size}kB/{name}", 0)
        self.write(f"{NODE}/possible", _listed(range(len(nodes))))
        total = sum(kib for _, kib, _ in nodes)
        self.write("proc/meminfo", f"MemTotal: {total} kB\nMemAvailable: {total} kB")
        zones = [f"Node {n}, zone Normal\n  start_pfn: {start >> 12}" for n, (_, kib, start) in enumerate(nodes) if kib]
        self.write("proc/zoneinfo", "\n".join(zones))

    def _write_cpus(self, threads):
        blocks = []
        for socket, cpus in enumerate(self.sockets):
            for cpu in cpus:
                directory, first = f"{CPU}/cpu{cpu}", cpu - cpu % threads
                self.write(f"{directory}/topology/core_cpus", _mask(range(first, first + threads)))
                self.write(f"{directory}/topology/physical_package_id", socket)
                for name, value in (
                    ("level", 3),
                    ("type", "Unified"),
                    ("size", "16384K"),
                    ("shared_cpu_map", _mask(cpus)),
                ):
                    self.write(f"{directory}/cache/index3/{name}", value)
                blocks.append(
                    f"processor\t: {cpu}\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\n"
                    f"stepping\t: 7\nmicrocode\t: 0x3c\napicid\t\t: {cpu}\n"
                )
        self.write("proc/cpuinfo", "\n".join(blocks))
        for name in ("online", "present"):
            self.write(f"{CPU}/{name}", _listed(self.cpus))
        self.write(f"{CPU}/smt/control", "on" if threads > 1 else "notsupported")
        self.write(f"{CPU}/smt/active", int(threads > 1))

    def _write_firmware(self, node_bytes):
        count, entries = len(self.sockets), struct.pack("<I8x", 1)
        for domain, cpus in enumerate(self.sockets):
            entries += b"".join(struct.pack("<BB2xIII8x", 2, 24, domain, cpu, 1) for cpu in cpus)
            entries += struct.pack("<BBI2xQQ4xI8x", 1, 40, domain, domain * node_bytes, node_bytes, 1)
        distances = bytes(10 if a == b else 21 for a in range(count) for b in range(count))
        self.write("sys/firmware/acpi/tables/SRAT", acpi_table(b"SRAT", entries))
        self.write("sys/firmware/acpi/tables/SLIT", acpi_table(b"SLIT", struct.pack("<Q", count) + distances))
        for name, value in (("start", "0x0"), ("end", hex(count * node_bytes - 1)), ("type", "System RAM")):
            self.write(f"sys/firmware/memmap/0/{name}", value)
        self.write("sys/class/dmi/id/product_name", "Lab")
        self.write("sys/class/dmi/id/bios_version", "1.0")

    def _write_system(self):
        self.set_kernel_options()
        self.write("boot/grub/grub.cfg", (Path(__file__).parent / "fixtures/debian-grub.cfg").read_bytes())
        self.write("proc/cmdline", f"BOOT_IMAGE=/boot/vmlinuz-{RELEASE} {SITE_ARGUMENTS}")
        self.write("proc/sys/kernel/osrelease", RELEASE)
        self.write("proc/sys/kernel/random/boot_id", "boot-1")
        self.write("proc/mounts", "/dev/sda1 / ext4 rw 0 0\ncgroup2 /sys/fs/cgroup cgroup2 rw 0 0")
        self.write("sys/fs/cgroup/cgroup.controllers", "cpuset memory hugetlb")
        self.write("sys/kernel/cgroup/features", "nsdelegate\nmemory_hugetlb_accounting")
        self.write("sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never")
        self.write("sys/kernel/mm/transparent_hugepage/defrag", "always defer defer+madvise [madvise] never")
        for size in (2048, 1048576):
            self.write(f"sys/kernel/mm/hugepages/hugepages-{size}kB/nr_overcommit_hugepages", 0)
