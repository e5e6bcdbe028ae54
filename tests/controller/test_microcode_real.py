"""Early initrds from the vendors' own files, as Debian ships them, read back by other code."""

import re
import struct
import subprocess

import pytest

from lab.images import vendors_microcode
from plugins.module_utils.common import TuningError
from plugins.module_utils.drivers.boot import cpio
from plugins.module_utils.drivers.firmware.microcode import read_updates
from plugins.module_utils.host.tree import Host
from plugins.module_utils.operations.pins import read_pins
from plugins.module_utils.operations.plan import make_plan
from plugins.module_utils.policy.slips import resolve_as_typed
from plugins.module_utils.policy.variables import resolve
from plugins.module_utils.state.generation import early_files
from plugins.module_utils.values import signatures
from plugins.plugin_utils import pin_facts
from tests.unit.machine import Machine
from tests.unit.planned import facts_of


@pytest.fixture(scope="module")
def firmware():
    return vendors_microcode()


def iucode_tool(*arguments):
    """Each update's signature and revision."""
    listing = subprocess.run(
        ["/usr/sbin/iucode_tool", "-L", *arguments], capture_output=True, text=True, check=True
    ).stdout
    return [(int(cpuid, 16), int(revision, 16)) for cpuid, revision in re.findall(r"sig (\w+),.* rev (\w+)", listing)]


def initrd_for(directory, vendor, cpuid, revision, files):
    machine, signature = Machine(directory / "node"), signatures.from_cpuid(cpuid)
    facts = facts_of(machine)
    facts["cpu"].update(signature._asdict(), vendor=vendor, microcode=["0x1"])
    policy = resolve(
        {"profile": "none", "microcode": {"signature": cpuid, "revision": revision, "files": [str(files)]}}
    )
    facts["pins"] = pin_facts.gather(
        policy.values, facts, [], lambda request: read_pins(Host(str(machine.root)), request)
    )
    path = directory / "early.cpio"
    path.write_bytes(cpio.archive(early_files(make_plan(policy, facts)["generation"]["sections"])))
    return path


def member(path, name):
    argv = ["cpio", "--quiet", "--extract", "--to-stdout", "--file", path, f"kernel/x86/microcode/{name}.bin"]
    return subprocess.run(argv, capture_output=True, check=True).stdout


@pytest.mark.parametrize("name", ["06-3f-02", "06-55-07", "06-6a-06"])
def test_intels_initrd_holds_just_the_pinned_revision(firmware, tmp_path, name):
    directory = firmware / "intel-ucode"
    ((cpuid, revision),) = iucode_tool("-tb", next(directory.glob(f"{name}*")))
    path = initrd_for(tmp_path, "GenuineIntel", cpuid, revision, directory)
    assert iucode_tool("-tr", path) == [(cpuid, revision)]
    assert path.read_bytes().index(member(path, "GenuineIntel")) % 16 == 0


def test_every_intel_update_is_found_where_iucode_tool_finds_it(firmware):
    """Also by the extended signatures, through which one update serves several CPUs."""
    for path in sorted((firmware / "intel-ucode").iterdir()):
        signature = signatures.parse(path.name[:8])
        expected = {revision for cpuid, revision in iucode_tool("-tb", path) if cpuid == signature.cpuid}
        assert set(read_updates(Host(), [str(path)], str(signature), None)) == expected != set(), path.name


def amd_patches(firmware):
    """Each one's CPU, revision and bytes."""
    for path in sorted((firmware / "amd-ucode").glob("*.bin")):
        data = path.read_bytes()
        table_size = struct.unpack_from("<I", data, 8)[0]
        cpus = {entry[3]: entry[0] for entry in struct.iter_unpack("<IIIHH", data[12 : 12 + table_size])}
        place = 12 + table_size
        while place < len(data) and data[place] == 1:
            size = struct.unpack_from("<I", data, place + 4)[0]
            patch, place = data[place + 8 : place + 8 + size], place + 8 + size
            yield cpus[int.from_bytes(patch[24:26], "little")], int.from_bytes(patch[4:8], "little"), patch


def test_amds_initrd_holds_one_container_with_just_the_pinned_patch(firmware, tmp_path):
    patches = list(amd_patches(firmware))
    assert {0x100F22, 0x830F10, 0xA00F11} <= {cpuid for cpuid, _, _ in patches}
    for cpuid, revision, patch in patches:
        container = member(
            initrd_for(tmp_path, "AuthenticAMD", cpuid, revision, firmware / "amd-ucode"), "AuthenticAMD"
        )
        table = struct.pack("<I8x2s2x16x", cpuid, patch[24:26])
        assert container == struct.pack("<III32sII", 0x00414D44, 0, 32, table, 1, len(patch)) + patch


def test_no_vendors_revision_is_taken_for_a_slip(firmware):
    revisions = {revision for _, revision in iucode_tool(firmware / "intel-ucode")}
    revisions |= {revision for _, revision, _ in amd_patches(firmware)}
    assert len(revisions) > 100
    for revision in revisions:
        policy = resolve_as_typed({"microcode": {"signature": "06-55-07", "revision": revision}})
        assert policy.values["microcode"][0]["revision"] == revision


def test_a_file_that_is_not_there_is_named(tmp_path):
    with pytest.raises(TuningError, match=r"/none\.bin is of no use as microcode: No such file"):
        initrd_for(tmp_path, "GenuineIntel", 0x306F2, 0x3A, tmp_path / "none.bin")
