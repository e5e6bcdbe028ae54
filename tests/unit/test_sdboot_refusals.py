"""Which menu systemd-boot really reads, and what is refused when it cannot be told or copied."""

import os
import re
from types import SimpleNamespace

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.drivers.boot.sdboot_menu import version_order
from plugins.module_utils.operations.facts import read_facts

from .fake_sdboot import (
    EFIVARS,
    ESP_UUID,
    FIRST,
    NEWER,
    OLDER,
    TOKEN,
    entry_path,
    install_kernel,
    use_systemd_boot,
)
from .node_steps import blockers_of_a_reboot, only, plan, tune

AUDIT = only(kernel_args=["audit=0"])
ENTRY = f"boot/efi/loader/entries/{TOKEN}-{FIRST}.conf"


@pytest.fixture
def debian(prepared_node):
    return prepared_node(use_systemd_boot)


def edit(path, old, new):
    def change(node):
        assert old in node.machine.read(path)
        node.machine.write(path, node.machine.read(path).replace(old, new))

    return change


def variable(name, value):
    return lambda node: node.grub.set(name, value)


def add_unified_image(node):
    node.machine.write(f"boot/efi/EFI/Linux/{TOKEN}-{NEWER}+3.efi", "MZ")


def hide_the_variables(node):
    node.machine.remove(EFIVARS)
    node.machine.write("boot/efi/EFI/systemd/systemd-bootx64.efi", "MZ")


def use_up_the_attempts(node):
    os.rename(node.path(ENTRY), node.path(entry_path(node, FIRST, "+0-3")))


def mount_an_xbootldr(node):
    node.machine.write("proc/mounts", node.read("/proc/mounts") + "\n/dev/sda3 /boot ext4 rw 0 0")


def install_where_the_firmware_cannot_read(node):
    mount_an_xbootldr(node)
    node.grub.home = "boot"
    install_kernel(node, NEWER)


REFUSED = {
    "is a unified kernel image": add_unified_image,
    "or another EFI program": edit(ENTRY, "linux      ", "efi "),
    "has initrd= among its options": edit(ENTRY, "initrd     ", "options initrd="),
    "which is missing": edit(ENTRY, "initrd.img", "gone.img"),
    "has taken over a tuned boot's arguments": edit(ENTRY, " ro ", " node_tuning.generation=0123456789 "),
    "has no entry with a kernel": edit(ENTRY, "title ", "architecture aa64\ntitle "),
    "has used up its boot attempts": use_up_the_attempts,
    f"PARTUUID {ESP_UUID}, which udev shows at none of": edit("proc/mounts", "/dev/sda2", "/dev/sdb2"),
    "has not said which partition": variable("LoaderDevicePartUUID", None),
    "started 'elsewhere.conf', which is no entry in /boot/efi": variable("LoaderEntrySelected", "elsewhere.conf"),
    "systemd-boot 249, and 252 or later is needed": variable("LoaderInfo", "systemd-boot 249.11-0ubuntu3"),
    "is not on the XBOOTLDR partition": mount_an_xbootldr,
    "may be unable to read that partition": install_where_the_firmware_cannot_read,
    "/boot/efi is mounted read-only": edit("proc/mounts", "vfat rw", "vfat ro"),
    "efivars is mounted read-only": edit("proc/mounts", "cgroup2 /", f"efivarfs /{EFIVARS} efivarfs ro 0 0\ncgroup2 /"),
    "bootctl is not installed": lambda node: node.programs.pop("bootctl"),
    "what boots the node cannot be told": hide_the_variables,
    "every boot waits for a key": edit("boot/efi/loader/loader.conf", "#timeout 3", "timeout menu-force"),
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_reboot_is_refused_by_name_and_a_plan_without_one_is_not(debian, words):
    assert blockers_of_a_reboot(debian, AUDIT) == ""
    REFUSED[words](debian)
    assert words in blockers_of_a_reboot(debian, AUDIT)
    assert plan(debian, only(swappiness=1))["blockers"] == []


def test_a_full_partition_blocks_the_first_entry_and_not_the_rollback(debian, monkeypatch):
    full = SimpleNamespace(f_bavail=10, f_frsize=4096)
    with monkeypatch.context() as patch:
        patch.setattr(os, "statvfs", lambda path: full)
        assert "/boot/efi has 0 MiB free" in blockers_of_a_reboot(debian, AUDIT)
    tune(debian, AUDIT)
    monkeypatch.setattr(os, "statvfs", lambda path: full)
    assert blockers_of_a_reboot(debian, only()) == ""


def test_a_kernel_that_fits_in_boot_and_not_on_the_efi_partition_is_refused(debian, monkeypatch):
    monkeypatch.setattr(
        os, "statvfs", lambda path: SimpleNamespace(f_bavail=1 if "/efi" in path else 10**9, f_frsize=1)
    )
    assert f"no room to install kernel {NEWER}" in blockers_of_a_reboot(debian, only(kernel=NEWER))


def test_a_unified_image_below_the_default_is_no_obstacle(debian):
    add_unified_image(debian)
    debian.grub.set("LoaderEntries", f"{TOKEN}-{FIRST}.conf\0{TOKEN}-{NEWER}.efi")
    assert blockers_of_a_reboot(debian, AUDIT) == ""


def test_an_idle_automount_is_mounted_by_the_read(debian):
    mounts, names = debian.read("/proc/mounts"), debian.names
    idle = mounts.replace("/dev/sda2 /boot/efi vfat", "systemd-1 /boot/efi autofs")

    def mounting(directory):
        if directory.startswith("/boot/efi"):
            debian.machine.write("proc/mounts", f"{idle}\n/dev/sda2 /boot/efi vfat rw 0 0")
        return names(directory)

    debian.machine.write("proc/mounts", idle)
    debian.names = mounting
    assert read_facts(debian)["boot"]["problem"] is None


def test_a_mirrored_efi_partition_is_found_by_its_half(debian):
    edit("proc/mounts", "/dev/sda2", "/dev/md0")(debian)
    debian.machine.write("sys/class/block/md0/slaves/sda2", "")
    assert read_facts(debian)["boot"]["problem"] is None


def test_grub_that_names_itself_in_the_loaders_variable_is_still_grub(debian):
    debian.grub.set("LoaderInfo", "GRUB 2.12")
    assert read_facts(debian)["boot"]["loader"] == "grub2"


def test_files_from_a_windows_editor_read_alike(debian):
    install_kernel(debian, OLDER)
    debian.machine.write("boot/efi/loader/loader.conf", f'default a\r\n  default\t"*-{OLDER}.CONF" \r\n'.encode())
    path = entry_path(debian, OLDER)
    arguments = read_facts(debian)["boot"]["site_args"]
    debian.machine.write(path, debian.machine.read(path).replace("/", "\\").replace("\n", " \r\n").encode())
    boot = read_facts(debian)["boot"]
    assert (boot["problem"], boot["kernel_release"], boot["site_args"]) == (None, OLDER, arguments)


def test_versions_rank_as_systemd_ranks_them():
    ranked = ["_-node", "a", "6.9", "6.12~rc1", "6.12", "6.12-9", "6.12-10", "6.12^1", "6.12.1", "6.12a", "6.12+1"]
    assert sorted(set(ranked), key=version_order) == ranked


def test_the_command_line_keeps_room_for_the_names_of_the_initrds(debian, node):
    def excess(host):
        with pytest.raises(TuningError) as refusal:
            plan(host, only(kernel_args=["a" * 3000]))
        return int(re.search("is ([0-9]+) bytes past", str(refusal.value)).group(1))

    assert excess(debian) - excess(node) > len(f"initrd=/{TOKEN}/{FIRST}/initrd.img-{FIRST}")
