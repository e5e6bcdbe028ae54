"""What node_tuning_root takes: archives and directories as people have them, damaged ones, and sosreports."""

import gzip
import io
import json
import os
import shutil
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest

from plugins.module_utils.common import Refusal
from plugins.module_utils.host.recording import MANIFEST
from plugins.module_utils.host.tree import Host
from plugins.module_utils.operations.facts import read_facts
from plugins.plugin_utils.captures import private_copy
from tests.unit.conftest import el, node, prepared_node
from tests.unit.machine import DATA, Machine, needs_data
from tests.unit.node_steps import LOW_NOISE, PARTITIONED, only
from tests.unit.test_boot_path import converted

from .captured import plan_from, planned_from, take

__all__ = ["converted", "el", "node", "prepared_node"]
TOP = "sosreport-n17-2026-01-05-abcdefg"
VENDOR = "sys/class/dmi/id/sys_vendor"


@pytest.fixture
def report(tmp_path):
    return Machine(tmp_path / "unpacked" / TOP)


def pack(report, name="a.tar.gz", top=TOP, more=()):
    path = report.root.parents[1] / name
    with tarfile.open(path, "w:" + name.partition(".tar")[2].lstrip(".")) as archive:
        for member in more:
            archive.addfile(member, io.BytesIO(bytes(member.size)))
        archive.add(report.root, top)
    return path


def entry(name, kind=tarfile.REGTYPE, **fields):
    member = tarfile.TarInfo(name)
    member.type = kind
    for field, value in fields.items():
        setattr(member, field, value)
    return member


def link(report, path, target):
    place = report.root / path
    place.parent.mkdir(parents=True, exist_ok=True)
    place.unlink(missing_ok=True)
    place.symlink_to(target)


def refusal(root):
    with pytest.raises(Refusal, match="node_tuning_root = ") as caught:
        plan_from(root, only())
    return str(caught.value)


@pytest.mark.parametrize(
    ("name", "top"), [("a.tar.xz", TOP), ("a.tar.gz", "."), ("a.tar.bz2", f"./{TOP}"), ("a b (1).tar", TOP)]
)
def test_an_archive_gives_the_plan_of_its_directory(report, name, top):
    assert plan_from(pack(report, name, top), PARTITIONED) == plan_from(report.root, PARTITIONED)


def test_so_does_the_directory_that_it_was_unpacked_in_and_a_file_of_any_name(report):
    renamed = pack(report, "a.tar.xz").rename(report.root.parents[1] / "download.tar.gz")
    assert (
        plan_from(report.root.parent, LOW_NOISE) == plan_from(renamed, LOW_NOISE) == plan_from(report.root, LOW_NOISE)
    )


def test_a_capture_of_ours_may_be_unpacked_too(node, tmp_path):
    path = take(node, tmp_path)
    shutil.unpack_archive(path, tmp_path / "here", filter="tar")
    assert plan_from(tmp_path / "here", PARTITIONED) == plan_from(path, PARTITIONED)


@needs_data
@pytest.mark.parametrize("name", ["xeon-westmere-2s", "kunpeng920-2s", "kvm-1node"])
def test_a_real_machines_archive_has_the_facts_of_its_files(name, tmp_path):
    archive = DATA / "machines" / f"{name}.tar.gz"
    shutil.unpack_archive(archive, tmp_path, filter="tar")
    assert planned_from(archive, only()).facts == {**read_facts(Host(str(tmp_path))), "pins": {}}


def test_a_sosreport_is_read_through_its_links_and_its_commands(report):
    report.write("proc/4711/mounts", "cgroup2 /sys/fs/cgroup cgroup2 rw 0 0")
    link(report, "proc/self", "4711")
    link(report, "proc/mounts", "self/mounts")
    link(report, "uname", "sos_commands/kernel/uname_-a")
    shutil.rmtree(report.root / "sys/kernel/security", ignore_errors=True)
    report.write("sos_commands/kernel/dmesg", "[ 0.0] Kernel is locked down from EFI Secure Boot mode; see man")
    report.write("sos_commands/boot/mokutil_--sb-state", "SecureBoot enabled")
    report.write("sos_commands/boot/ls_-alZR_.sys.firmware", "/sys/firmware/:\ntotal 0\n\n/sys/firmware/efi:\ntotal 0")
    report.write("var/log/messages", "much")
    path = pack(report, "a.tar.xz", more=[entry(f"{TOP}/version.txt"), entry(f"{TOP}/version.txt")])
    kernel = planned_from(path, only()).facts["kernel"]
    assert (kernel["cgroup_version"], kernel["lockdown"]) == (2, "integrity")
    with tempfile.TemporaryDirectory() as directory:
        top = private_copy.make(path, report.root / directory)
        assert (len(os.listdir(top / "sys/firmware/efi/efivars")), (top / "var/log").exists()) == (1, False)


def test_a_sosreport_of_a_uefi_node_gives_its_boot_arguments_without_the_firmwares_variables(converted, report):
    shutil.rmtree(report.root)
    left_out = shutil.ignore_patterns("dev", "efivars", "systab", "*.efi", "vmlinuz*", "initramfs*", "centos")
    shutil.copytree(converted.root, report.root, symlinks=True, ignore=left_out)
    report.remove("sys/firmware/efi")
    report.write("sos_commands/boot/ls_-lanR_.sys.firmware", "/sys/firmware/efi:")
    assert planned_from(pack(report), only()).facts["boot"] == read_facts(converted)["boot"]


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize("way", ["absolute", "climbing", "through another link", "of a directory"])
def test_no_link_leads_to_the_controllers_files(report, tmp_path, way, is_packed):
    outside = tmp_path / "outside/sys_vendor"
    outside.parent.mkdir()
    outside.write_text("the controller's")
    if way == "of a directory":
        shutil.rmtree(report.root / "sys/class/dmi/id")
        link(report, "sys/class/dmi/id", outside.parent)
    else:
        link(report, "sys/up", "..")
        climb = {"absolute": "", "climbing": "../" * 30, "through another link": "../../../up/" + "../" * 30}[way]
        link(report, VENDOR, f"{climb}{outside}")
    assert report.read(VENDOR) == "the controller's"
    assert "sys_vendor" not in planned_from(pack(report) if is_packed else report.root, only()).facts["dmi"]


def test_an_absolute_link_leads_to_the_nodes_own_file(report):
    report.write("etc/vendor", "the node's")
    link(report, VENDOR, "/etc/vendor")
    assert planned_from(pack(report), only()).facts["dmi"]["sys_vendor"] == "the node's"


def test_nor_can_a_captured_file_name_one_of_the_controllers(report, tmp_path):
    (tmp_path / "tuned.conf").write_text("[sysctl]\nvm.swappiness=30")
    report.write("etc/tuned/active_profile", "../" * 30 + str(tmp_path))
    report.write("run/tuned/tuned.pid", 5)
    assert planned_from(report.root, only()).facts["tuned"]["overlaps"] == {}


def test_nothing_is_written_outside_and_nothing_is_left(report, tmp_path, monkeypatch):
    for name in ("outside", "temporary"):
        (tmp_path / name).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    through = [entry(f"{TOP}/out", tarfile.SYMTYPE, linkname=str(tmp_path / "outside")), entry(f"{TOP}/out/file")]
    assert plan_from(pack(report, more=[*through, entry(f"{tmp_path}/outside/file")]), only())["job_cpus"] == "0-7"
    assert "leads outside it" in refusal(pack(report, more=[entry("../../outside/file")]))
    assert os.listdir(tmp_path / "outside") + os.listdir(tmp_path / "temporary") == []


def test_a_pipe_or_a_loop_of_links_is_read_as_nothing(report):
    os.mkfifo(report.root / VENDOR)
    link(report, "sys/class/dmi/id/board_name", "board_name")
    for root in (report.root, pack(report)):
        assert {"sys_vendor", "board_name"}.isdisjoint(planned_from(root, only()).facts["dmi"])


@pytest.mark.parametrize("name", ["a.tar", "a.tar.gz", "a.tar.xz"])
def test_an_archive_that_is_cut_short_anywhere_is_refused(report, name):
    path = pack(report, name)
    data = path.read_bytes()
    whole = len(data.rstrip(b"\0")) if name == "a.tar" else len(data)
    for length in (whole // 3, whole // 1024 * 512, whole - 4):
        path.write_bytes(data[:length])
        assert "damaged or cut short" in refusal(path)


@pytest.mark.parametrize(
    ("name", "place"), [("a.tar.gz", -6), ("a.tar.xz", -6), ("a.tar.xz", 900), ("a.tar", 1536 + 150)]
)
def test_so_is_one_with_a_changed_byte_in_a_checksum_or_in_the_data(report, name, place):
    path = pack(report, name, more=[entry(f"{TOP}/{number}") for number in range(4)])
    data = bytearray(path.read_bytes())
    data[place] ^= 1
    path.write_bytes(data)
    assert "damaged or cut short" in refusal(path)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"\x8c\x0d\x04\x09\x03\x02" + bytes(600), "it is encrypted"),
        (b"-----BEGIN PGP MESSAGE-----\n", "it is encrypted"),
        (b"", "it is no tar archive"),
        (b"<html>Please log in</html>", "it is no tar archive"),
        (gzip.compress(b"a log\n" * 200), "damaged or cut short"),
    ],
)
def test_another_kind_of_file_is_told_as_such(data, words, tmp_path):
    (tmp_path / "a.tar.xz").write_bytes(data)
    assert words in refusal(tmp_path / "a.tar.xz")


def test_a_zip_file_is_to_be_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("sys/a", "")
    assert "unpack it, and name the directory" in refusal(tmp_path / "a.zip")


def test_several_nodes_or_none_are_refused(report, tmp_path):
    Machine(report.root.parent / "another")
    assert f"several nodes, such as another and {TOP}" in refusal(report.root.parent)
    assert "it has no sys or proc" in refusal(report.root / "boot")


@pytest.mark.parametrize(
    ("limit", "words"),
    [("MOST_ENTRIES", "50 entries"), ("MOST_UNPACKED", "unpacks to"), ("MOST_KEPT", "beside its logs")],
)
def test_a_huge_archive_is_refused(report, limit, words, monkeypatch):
    monkeypatch.setattr(private_copy, limit, 50)
    assert words in refusal(pack(report))


def test_a_header_is_not_believed_that_asks_for_gigabytes(tmp_path):
    (tmp_path / "a.tar").write_bytes(entry("a", tarfile.GNUTYPE_LONGNAME, size=7 << 30).tobuf())
    assert "a header is too long" in refusal(tmp_path / "a.tar")


def test_a_file_that_no_kernel_writes_is_refused_without_the_copys_path(report):
    report.write("sys/firmware/memmap/0/type", "System RAM")
    report.write("sys/firmware/memmap/0/end", "rubbish")
    assert "is not as a node writes it" in refusal(report.root)
    report.remove("sys/devices/system/cpu")
    assert ": /sys/devices/system/cpu lists no CPU" in refusal(report.root)


@pytest.mark.parametrize(
    ("change", "words"), [({"format": 2}, "it has format 2, and this release reads 1"), ({"commands": 1}, "is damaged")]
)
def test_a_capture_says_its_format(node, tmp_path, change, words):
    shutil.unpack_archive(take(node, tmp_path), tmp_path / "here", filter="tar")
    manifest = tmp_path / "here/capture-n1" / MANIFEST
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), **change}))
    assert words in refusal(tmp_path / "here")


def test_a_directory_may_link_to_a_captured_sys_and_proc_but_not_to_the_controllers(report, tmp_path):
    linked, own = tmp_path / "linked", tmp_path / "own"
    for directory, top in ((linked, report.root), (own, Path("/"))):
        directory.mkdir()
        for name in ("sys", "proc"):
            (directory / name).symlink_to(top / name)
    assert planned_from(linked, only()).facts["topology"] == planned_from(report.root, only()).facts["topology"]
    assert "it has no sys or proc" in refusal(own)
