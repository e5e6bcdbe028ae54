"""The NUMA nodes that Linux makes of an SRAT and numa=fake, and what numactl says of them."""

import struct

SRAT = "sys/firmware/acpi/tables/SRAT"


def early_files(image):
    """The members of an uncompressed cpio, as the kernel finds them before it unpacks anything."""
    files, place = {}, 0
    while image[place : place + 6] == b"070701":
        size, name_size = (int(image[place + start : place + start + 8], 16) for start in (54, 94))
        start = (place + 110 + name_size + 3) & ~3
        files[image[place + 110 : place + 109 + name_size].decode().rstrip("\0")] = image[start : start + size]
        place = (start + size + 3) & ~3
    return files


def overrides(table, firmware_table):
    revision, firmware_revision = (struct.unpack_from("<I", each, 24) for each in (table, firmware_table))
    return sum(table) % 256 == 0 and table[10:24] == firmware_table[10:24] and revision > firmware_revision


def nodes_of(srat):
    """As Machine.set_nodes takes them. Domains are numbered as they first appear, CPU entries first."""
    cpus, spans, rest = {}, {}, srat[48:]
    while rest:
        if rest[0] == 2:
            domain, cpu = struct.unpack_from("<II", rest, 4)
            cpus.setdefault(domain, []).append(cpu)
        else:
            domain, start, length = struct.unpack_from("<I2xQQ", rest, 2)
            spans.setdefault(domain, []).append((start, length))
        rest = rest[rest[1] :]
    return [
        (cpus.get(domain, []), sum(length for _, length in spans[domain]) * 63 >> 16, min(spans[domain])[0])
        for domain in {**cpus, **spans}
    ]


def emulated(nodes, size):
    """The kernel takes a slice from each physical node in turn, and the last one gets what is left."""
    slice_kib = int(size[:-1]) << {"M": 10, "G": 20}[size[-1]]
    count = nodes[0][1] // slice_kib
    return [
        (cpus, slice_kib if turn < count - 1 else kib - turn * slice_kib, start + (turn * slice_kib << 10))
        for turn in range(count)
        for cpus, kib, start in nodes
    ]


def spaced(numbers):
    return "".join(f" {number}" for number in sorted(numbers))


def numactl_hardware(nodes):
    lines = [f"available: {len(nodes)} nodes (0-{len(nodes) - 1})"]
    for node, (cpus, kib, _) in enumerate(nodes):
        lines += [f"node {node} cpus:{spaced(cpus)}", f"node {node} size: {kib >> 10} MB", f"node {node} free: 1 MB"]
    return "\n".join(lines) + "\n"


def numactl_show(cpus, nodes):
    return f"policy: default\npreferred node: current\nphyscpubind:{spaced(cpus)} \nmembind:{spaced(nodes)} \n"
