"""Which grub.cfg and grubenv are taken for live, judged by the ones that the fake GRUB reads."""

import shutil

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.drivers.boot import grub_path
from plugins.module_utils.drivers.boot.registry import find_loader
from plugins.module_utils.host.tree import Host
from plugins.module_utils.operations import lifecycle
from plugins.module_utils.state import history
from plugins.module_utils.state.changes import Changes

from . import efi_node
from .checkpoint import snapshot
from .efi_node import EL9_STUB, MOUNTS, OTHER_ESP, add_disks, add_vendor, link, on_disk, start_from
from .el_node import FIRST, NEWER, install_kernel, running
from .node_steps import blockers_of_a_reboot, booted_arguments, not_passing, only, plan, tune

AUDIT, QUIET = only(kernel_args=["audit=0"]), only(kernel_args=["quiet"])
ALMA, CENTOS = on_disk(r"\EFI\almalinux\shimx64.efi"), on_disk(r"\EFI\centos\shimx64.efi")
IN_BOOT = ("/boot/grub2/grub.cfg", "/boot/grub2", None, False)


@pytest.fixture
def converted(el):
    """EL9 on UEFI that was CentOS 8 once."""
    add_disks(el)
    add_vendor(el, "centos", el.grub.config.read_bytes())
    add_vendor(el, "almalinux", EL9_STUB)
    start_from(el, ALMA)
    return el


def assert_tunes(node):
    tune(node, AUDIT)
    node.reboot()
    assert "audit=0" in booted_arguments(node).split()


def test_a_leftover_vendor_folder_stays_as_it_is(converted):
    before = snapshot(converted, "/boot/efi")
    assert_tunes(converted)
    assert snapshot(converted, "/boot/efi") == before


def test_a_kernel_that_is_not_yet_proven_does_not_boot_despite_a_leftover_folder(converted):
    lifecycle.hold_running_kernel(Changes(converted), NEWER)
    install_kernel(converted, NEWER)
    converted.reboot()
    assert running(converted) == FIRST


@pytest.mark.parametrize(
    "path",
    [on_disk(r"\efi\ALMALINUX\SHIMX64.EFI"), on_disk("EFI", "almalinux\\", r"\grubx64.efi")],
    ids=["case", "parts"],
)
def test_the_firmwares_path_is_read_as_the_firmware_does(converted, path):
    start_from(converted, path)
    assert grub_path.find(converted) == IN_BOOT


def test_the_firmwares_entry_counts_for_more_than_the_link(converted):
    link(converted, "etc/grub2-efi.cfg", "../boot/grub2/grub.cfg")
    start_from(converted, CENTOS)
    efi_node.read_menu_from(converted, "centos")
    assert_tunes(converted)


@pytest.mark.parametrize("path", [efi_node.NETWORK, efi_node.WHOLE_DISK, b"\4\4\xff"], ids=["network", "disk", "torn"])
@pytest.mark.parametrize("target", ["../boot/grub2/grub.cfg", "/boot/efi/EFI/almalinux/grub.cfg"])
def test_the_link_decides_where_the_firmware_names_no_folder(converted, path, target):
    start_from(converted, path)
    assert "it may be /boot/efi/EFI/centos/grub.cfg or /boot/grub2/grub.cfg" in plan(converted, AUDIT)["blockers"][0]
    link(converted, "etc/grub2-efi.cfg", target)
    assert grub_path.find(converted) == IN_BOOT


@pytest.mark.parametrize("path", [efi_node.WHOLE_DISK, on_disk(), on_disk(r"\EFI\BOOT\BOOTX64.EFI")])
def test_the_removable_path_is_followed_unless_its_shim_hands_over(converted, path):
    start_from(converted, path)
    add_vendor(converted, "BOOT", EL9_STUB)
    assert grub_path.find(converted) == IN_BOOT
    converted.machine.write("boot/efi/EFI/BOOT/fbx64.efi", "fallback")
    link(converted, "etc/grub2-efi.cfg", "../boot/efi/EFI/centos/grub.cfg")
    assert grub_path.find(converted).menu == "/boot/efi/EFI/centos/grub.cfg"


@pytest.mark.parametrize("lacking", [["dev"], ["dev", "proc/mounts"], ["sys/firmware/efi/efivars"], ["boot/efi"]])
def test_a_capture_that_lacks_something_gives_the_same_path(converted, lacking):
    link(converted, "etc/grub2-efi.cfg", "/boot/grub2/grub.cfg")
    for path in lacking:
        converted.machine.remove(path)
    assert grub_path.find(Host(converted.root)) == IN_BOOT


ONE_DISK = "/dev/sda3 / ext4 rw 0 0\n/dev/sda1 /boot/efi vfat rw 0 0\n"


@pytest.mark.parametrize(
    ("stub", "mounts"),
    [
        ("search.fs_uuid b007 root hd0,gpt2 \nset prefix=($root)'/grub'\nconfigfile $prefix/grub.cfg", MOUNTS),
        ("search.fs_uuid 4007 root\r\nset prefix=($root)'/boot/grub'\r\nconfigfile $prefix/grub.cfg\r\n", ONE_DISK),
        (
            "search.fs_uuid 4007 root\nset prefix=($root)'/@/boot/grub'\nconfigfile $prefix/grub.cfg",
            ONE_DISK.replace("ext4 rw", "btrfs rw,subvol=/@"),
        ),
        (
            'set btrfs_relative_path="yes"\nsearch --fs-uuid --set=root 4007\nset prefix=(${root})/boot/grub\n'
            'source "${prefix}/grub.cfg"',
            ONE_DISK.replace("ext4 rw", "btrfs rw,subvol=/@/.snapshots/1/snapshot"),
        ),
        (EL9_STUB.replace("--fs-uuid", "--root-dev-only --fs-uuid").replace("grub2", "grub"), MOUNTS),
        ("search --label --set root BOOT; prefix=($root)/grub # was /boot/grub; configfile /x\nnormal", MOUNTS),
        (EL9_STUB.replace("b007", "4007").replace("grub2", "boot/grub"), ONE_DISK.replace("sda3", "root")),
    ],
    ids=["debian", "ubuntu", "subvolume", "sles", "el10", "label", "no-initramfs"],
)
def test_each_distributions_stub_is_followed(node, stub, mounts):
    add_disks(node, mounts)
    add_vendor(node, "centos", node.grub.config.read_bytes())
    add_vendor(node, "almalinux", stub)
    start_from(node, ALMA)
    assert grub_path.find(node) == ("/boot/grub/grub.cfg", "/boot/grub", None, False)


def test_a_grub_with_no_stub_reads_boot(converted):
    converted.machine.remove("boot/efi/EFI/almalinux/grub.cfg")
    assert grub_path.find(converted) == IN_BOOT


@pytest.mark.parametrize("has_dead_menu", [False, True])
@pytest.mark.parametrize("uses_bls", [False, True])
def test_el8_on_uefi_has_its_menu_on_the_efi_partition(el, uses_bls, has_dead_menu):
    config = el.grub.config.read_text()
    entry = f"menuentry 'EL' {{\n\tlinux /vmlinuz-{FIRST} ro\n\tinitrd /initramfs-{FIRST}.img\n}}"
    add_disks(el)
    add_vendor(el, "almalinux", config if uses_bls else config.replace("insmod blscfg\nblscfg", entry))
    start_from(el, ALMA)
    if not has_dead_menu:
        el.grub.config.unlink()
    link(el, "boot/grub2/grubenv", "../efi/EFI/almalinux/grubenv")
    efi_node.read_menu_from(el, "almalinux")
    assert_tunes(el)
    assert el.read("/boot/grub2/grub.cfg") == (config.strip() if has_dead_menu else None)


def test_a_bios_boot_ignores_the_efi_partition(converted):
    converted.machine.remove("sys/firmware/efi")
    converted.machine.remove("boot/efi/EFI/almalinux")
    assert_tunes(converted)


def test_of_two_folders_in_boot_a_bios_reads_the_one_with_grubs_modules(node):
    node.machine.write("boot/grub2/grub.cfg", node.grub.config.read_bytes())
    for folder in ("grub", "grub2"):
        node.machine.write(f"boot/{folder}/i386-pc/core.img", "")
    assert "it may be /boot/grub/grub.cfg or /boot/grub2/grub.cfg" in plan(node, AUDIT)["blockers"][0]
    node.machine.remove("boot/grub2/i386-pc")
    assert_tunes(node)


def stub(text):
    return lambda node: add_vendor(node, "almalinux", text)


def put_centos_first(node, is_active=True):
    efi_node.add_entry(node, 1, efi_node.NETWORK)
    efi_node.add_entry(node, 2, CENTOS, is_active)
    efi_node.set_variable(node, "BootOrder", b"\1\0\2\0\x1a\0")


DOUBTS = {
    "is neither GRUB nor shim": lambda node: start_from(node, on_disk(r"\EFI\refind\refind_x64.efi")),
    "/EFI/gone/shimx64.efi, which is not in /boot/efi": lambda node: start_from(
        node, on_disk(r"\EFI\gone\shimx64.efi")
    ),
    "is on /dev/sdb1, which is not mounted": lambda node: start_from(
        node, on_disk(r"\EFI\almalinux\shimx64.efi", partition=OTHER_ESP)
    ),
    "no disk has the UUID dead": stub(EL9_STUB.replace("b007", "dead")),
    # The old /boot of the root file system, which the mounted one hides.
    "leads to no menu": stub(EL9_STUB.replace("b007", "4007").replace("/grub2", "/boot/grub2")),
    "almalinux/grub.cfg leads to no menu": stub("configfile $prefix/grub.cfg"),
    "leads to /boot/efi/EFI/centos/grub.cfg or /boot/grub2": stub(
        f"if [ -f /old ]; then configfile /EFI/centos/grub.cfg; fi\n{EL9_STUB}"
    ),
    "BootNext names Boot0003": lambda node: efi_node.set_variable(node, "BootNext", b"\3\0"),
    "Boot0002 is ahead of it and leads to /boot/efi/EFI/centos": put_centos_first,
}


@pytest.mark.parametrize("reason", DOUBTS)
def test_a_path_that_cannot_be_told_blocks_a_trial_and_nothing_else(converted, reason):
    DOUBTS[reason](converted)
    assert reason in plan(converted, AUDIT)["blockers"][0]
    assert plan(converted, only(swappiness=5))["blockers"] == []
    with pytest.raises(TuningError, match=reason):
        find_loader(converted).arm(Changes(converted), "base")


@pytest.mark.parametrize("reason", DOUBTS)
def test_a_node_that_runs_our_entry_has_proved_its_path(converted, reason):
    tune(converted, AUDIT)
    DOUBTS[reason](converted)
    assert not_passing(converted) == {}
    assert blockers_of_a_reboot(converted, AUDIT, swappiness=5) == blockers_of_a_reboot(converted, only()) == ""
    tune(converted, only())
    assert "audit=0" not in booted_arguments(converted)


@pytest.mark.parametrize("reason", DOUBTS)
def test_a_tuned_node_whose_next_boot_is_in_doubt_reboots_only_to_go_back(converted, reason):
    for policy in (QUIET, AUDIT):
        tune(converted, policy)
        history.settle(Changes(converted), policy)
    DOUBTS[reason](converted)
    assert reason in blockers_of_a_reboot(converted, only(kernel_args=["audit=1"]))
    back = plan(converted, {**QUIET, "reboot": True})
    assert (back["blockers"], reason in " ".join(back["warnings"])) == ([], True)


def test_a_dead_menu_that_has_our_entry_too_does_not_stop_a_rollback(converted):
    """grub2-mkconfig is often run for both files."""
    tune(converted, AUDIT)
    add_vendor(converted, "centos", converted.grub.config.read_bytes())
    efi_node.set_variable(converted, "BootNext", b"\3\0")
    tune(converted, only())
    assert "audit=0" not in booted_arguments(converted)


def test_entries_that_the_firmware_passes_over_do_not_count(converted):
    put_centos_first(converted, is_active=False)
    assert grub_path.find(converted) == IN_BOOT
    put_centos_first(converted)
    converted.machine.remove("boot/efi/EFI/centos/shimx64.efi")
    assert grub_path.find(converted) == IN_BOOT


def test_a_second_efi_partition_is_read_where_it_is_mounted_or_mirrored(converted):
    start_from(converted, on_disk(r"\EFI\almalinux\shimx64.efi", partition=OTHER_ESP))
    add_disks(converted, f"{MOUNTS}/dev/sdb1 /boot/efi2 vfat rw 0 0\n")
    converted.machine.write("boot/efi2/EFI/almalinux/grub.cfg", converted.grub.config.read_bytes())
    assert grub_path.find(converted).menu == "/boot/efi2/EFI/almalinux/grub.cfg"
    add_disks(converted, MOUNTS.replace("sda1", "md0"))
    converted.machine.write("sys/class/block/md0/slaves/sdb1", "")
    assert grub_path.find(converted) == IN_BOOT


def test_a_stub_that_keeps_its_prefix_has_grubenv_beside_itself(node):
    add_disks(node)
    add_vendor(node, "almalinux", "search.fs_uuid b007 root\nconfigfile /grub/grub.cfg")
    node.grub.environment_file = node.machine.root / "boot/efi/EFI/almalinux/grubenv"
    assert_tunes(node)


def test_a_menu_that_loads_one_grubenv_and_saves_another_would_repeat_the_trial(converted):
    add_vendor(converted, "almalinux", "search --fs-uuid --set=dev b007\nconfigfile ($dev)/grub2/grub.cfg")
    config = converted.grub.config
    config.write_text(config.read_text().replace("  load_env", "  load_env -f ${config_directory}/grubenv"))
    assert "but clears it in /boot/efi/EFI/almalinux" in blockers_of_a_reboot(converted, AUDIT)


@pytest.mark.parametrize(
    ("place", "target"),
    [
        ("efi/EFI/centos", "../efi/EFI/centos/grubenv"),
        ("efi/EFI/centos", "/boot/efi/EFI/centos/grubenv"),
        ("", "/boot/grubenv"),
    ],
)
@pytest.mark.parametrize("is_uefi", [False, True])
def test_a_grubenv_link_that_grub_cannot_follow_is_refused(converted, is_uefi, place, target):
    if not is_uefi:
        converted.machine.remove("sys/firmware/efi")
    kept = converted.machine.root / "boot" / place / "grubenv"
    converted.grub.environment_file.rename(kept)
    link(converted, "boot/grub2/grubenv", target)
    assert "which GRUB cannot follow" in plan(converted, AUDIT)["blockers"][0]
    converted.grub.environment_file.unlink()
    shutil.copy(str(kept), str(converted.grub.environment_file))
    assert_tunes(converted)


def test_a_grubenv_link_within_boot_is_followed_unless_it_dangles(el):
    link(el, "boot/grub2/grubenv", "../efi/EFI/centos/grubenv")
    assert "which is missing" in plan(el, AUDIT)["blockers"][0]
    el.machine.write("boot/efi/EFI/centos/grubenv", el.grub.heading.ljust(1024, "#").encode())
    assert_tunes(el)
