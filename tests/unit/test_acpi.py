"""Splitting real firmware's tables. iasl reads the result, so no parser of ours vouches for itself."""

import re
import shutil
import struct
import subprocess

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.drivers.firmware import slit, split, tables

from .machine import DATA, GIB, Machine, acpi_table, needs_data

MIB = 1 << 20
needs_iasl = pytest.mark.skipif(not shutil.which("iasl"), reason="iasl, from acpica-tools, is not installed")
# The proximity domains that have both CPUs and memory, by node.
SPLITTABLE = {
    "ampere-altra-1s": {0: 0},
    "dell-r820-4s": {0: 1, 1: 2, 2: 3, 3: 4},
    "hp-dl360g7-noslit": {0: 0, 1: 1},
    "supermicro-h8dgu-2s": {0: 0, 3: 3},
    "supermicro-x2apic-2s": {0: 0, 1: 1},
    "supermicro-x8dtt-2s": {0: 0, 1: 1},
}


def firmware(name, signature):
    path = DATA / f"acpi/{name}.{signature}"
    return path.read_bytes() if path.exists() else None


def disassemble(table, directory):
    """The header's fields, then each subtable's."""
    (directory / "table.aml").write_bytes(table)
    subprocess.run(["iasl", "-d", "table.aml"], cwd=str(directory), check=True)
    text = (directory / "table.dsl").read_text(errors="replace").partition("Raw Table Data")[0]
    assert not re.search(r"(?i)incorrect|invalid|error|\*\*\*\*", text)
    parts = re.split("Subtable Type", text)
    return [dict(re.findall(r"(?m)^(?:\[.*?\])? *(\S.*?) : (.*)$", f"Type{part}")) for part in parts]


def domain_of(entry):
    return int(entry.get("Proximity Domain Low(8)") or entry["Proximity Domain"], 16)


def cpu_domains(entries):
    ids = ((entry.get("Apic ID") or entry.get("Acpi Processor UID"), entry) for entry in entries)
    return {int(cpu, 16): domain_of(entry) for cpu, entry in ids if cpu and entry["Enabled"] == "1"}


def memory(entries, parents):
    """Start, end, domain and flags of each range, with those that touch joined."""
    ranges = []
    enabled = [entry for entry in entries if "Base Address" in entry and entry["Enabled"] == "1"]
    for entry in sorted(enabled, key=lambda entry: entry["Base Address"]):
        start, domain = int(entry["Base Address"], 16), domain_of(entry)
        end, kind = start + int(entry["Address Length"], 16), [parents.get(domain, domain), entry["Hot Pluggable"]]
        kind.append(entry["Non-Volatile"])
        if ranges and ranges[-1][1:] == [start, *kind]:
            start = ranges.pop()[0]
        ranges.append([start, end, *kind])
    return ranges


def matrix_of(header):
    return [[int(cell, 16) for cell in row.split()] for name, row in header.items() if name.startswith("Locality ")]


def assert_replaces(new, old):
    assert [new[key] for key in ("Oem ID", "Oem Table ID", "Revision")] == [
        old[key] for key in ("Oem ID", "Oem Table ID", "Revision")
    ]
    assert int(new["Oem Revision"], 16) > int(old["Oem Revision"], 16)


def assert_split(srat_data, slit_data, domains, system_bytes, directory):
    old_header, *old = disassemble(srat_data, directory)
    old_cpus = cpu_domains(old)
    system_cpus = {min(cpu for cpu in old_cpus if old_cpus[cpu] == domain) for domain in domains.values()}
    result = split.split(srat_data, slit_data, dict.fromkeys(domains, system_bytes), system_cpus, [])
    assert sum(result.srat) % 256 == sum(result.slit) % 256 == 0

    new_header, *new = disassemble(result.srat, directory)
    assert_replaces(new_header, old_header)
    # iasl shows unprintable bytes of the ids as spaces; the kernel compares them exactly.
    assert result.srat[10:24] == srat_data[10:24]
    new_cpus = cpu_domains(new)
    parents = {new_cpus[cpu]: old_cpus[cpu] for cpu in system_cpus}
    assert sorted(parents.values()) == sorted(domains.values())
    assert {cpu for cpu in new_cpus if new_cpus[cpu] in parents} == system_cpus
    assert {cpu: parents.get(domain, domain) for cpu, domain in new_cpus.items()} == old_cpus
    assert memory(new, parents) == memory(old, {})
    for twin in parents:
        own = [span for span in memory(new, {}) if span[2] == twin]
        assert system_bytes <= sum(span[1] - span[0] for span in own) < system_bytes + 128 * MIB
        assert own[-1][1] % (128 * MIB) == 0
        assert {flag for span in own for flag in span[3:]} == {"0"}
    assert [entry for entry in new if entry.get("Enabled") != "1"] == [e for e in old if e.get("Enabled") != "1"]

    (new_slit,) = disassemble(result.slit, directory)
    matrix = matrix_of(new_slit)
    assert len(matrix) == int(new_slit["Localities"], 16) == max(parents) + 1
    for a, row in enumerate(matrix):
        assert row == [other[a] for other in matrix]
        assert [b for b, cell in enumerate(row) if cell <= 10] == [a]
    for twin, parent in parents.items():
        assert matrix[twin][parent] > max(matrix[parent][other] for other in parents.values())
    if slit_data:
        (old_slit,) = disassemble(slit_data, directory)
        assert_replaces(new_slit, old_slit)
        before = matrix_of(old_slit)
        assert [row[: len(before)] for row in matrix[: len(before)]] == before


@needs_data
def test_no_table_is_left_out():
    assert {path.stem for path in DATA.glob("acpi/*.SRAT")} == {*SPLITTABLE, "qemu-arm64-memhp"}


@needs_data
@needs_iasl
@pytest.mark.parametrize("name", sorted(SPLITTABLE))
@pytest.mark.parametrize("system_mib", [512, 5000])
def test_real_tables_are_split_with_nothing_lost(name, system_mib, tmp_path):
    assert_split(firmware(name, "SRAT"), firmware(name, "SLIT"), SPLITTABLE[name], system_mib * MIB, tmp_path)


@needs_data
def test_a_node_of_128_mib_is_too_small_to_split():
    with pytest.raises(TuningError, match="node 0 has 128 MiB of RAM"):
        split.split(firmware("qemu-arm64-memhp", "SRAT"), None, {0: 64 * MIB}, {0}, [])


@needs_data
@needs_iasl
def test_hot_pluggable_and_non_volatile_ranges_pass_through(tmp_path):
    # That guest's first node, moved to where it can have 4 GiB.
    body = firmware("qemu-arm64-memhp", "SRAT")[36:]
    body = body.replace(struct.pack("<QQ", GIB, 128 * MIB), struct.pack("<QQ", 8 * GIB, 4 * GIB))
    assert_split(acpi_table(b"SRAT", body), None, {0: 0}, GIB, tmp_path)


@needs_data
def test_absent_and_non_volatile_ranges_are_never_the_systems():
    with pytest.raises(TuningError, match="node 1 has 128 MiB of RAM"):
        split.split(firmware("qemu-arm64-memhp", "SRAT"), None, {1: 512 * MIB}, set(), [])


@pytest.fixture
def srat(tmp_path):
    return (Machine(tmp_path / "node").root / "sys/firmware/acpi/tables/SRAT").read_bytes()


@needs_iasl
def test_x2apic_entries_are_split(srat, tmp_path):
    assert_split(srat, None, {0: 0, 1: 1}, GIB, tmp_path)


def test_the_pci_hole_is_not_counted_as_the_systems_memory(srat):
    nodes = split.split(srat, None, {0: 3 * GIB}, {0}, [[0, 2 * GIB], [4 * GIB, 32 * GIB]]).nodes
    assert [node.ranges for node in nodes if node.is_system] == [[[0, 5 * GIB]]]


def test_a_damaged_entry_is_refused(srat):
    with pytest.raises(TuningError, match="damaged entry"):
        split.firmware_nodes(acpi_table(b"SRAT", srat[36:] + b"\x07\x00"))


def test_a_table_at_the_highest_revision_cannot_be_replaced(srat):
    with pytest.raises(TuningError, match="highest revision"):
        split.split(srat[:24] + b"\xff" * 4 + srat[28:], None, {0: GIB}, {0}, [])


def test_a_slit_that_linux_would_ignore_gives_its_default_distances():
    table = tables.unpack(acpi_table(b"SLIT", struct.pack("<Q4B", 2, 10, 10, 10, 10)), b"SLIT")
    assert slit.distances(table, 2) == [[10, 20], [20, 10]]


@needs_data
def test_distances_come_out_as_fugakus():
    rows = re.findall(r"(?m)^ +[0-7]: (.*)$", (DATA / "numactl/fugaku-a64fx-virtual-numa.txt").read_text())
    fugaku = [[int(cell) for cell in row.split()] for row in rows]
    assert slit.widened([row[:4] for row in fugaku[:4]], {4: 0, 5: 1, 6: 2, 7: 3}) == fugaku
