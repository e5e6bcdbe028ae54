"""UEFI variables, an EFI partition and udev's links, for a fake node."""

import struct
import uuid

ESP, OTHER_ESP = "0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0", "11111111-2222-3333-4444-555555555555"
MOUNTS = "/dev/sda3 / xfs rw 0 0\n/dev/sda2 /boot xfs rw 0 0\n/dev/sda1 /boot/efi vfat rw 0 0\n"
EL9_STUB = """search --no-floppy --fs-uuid --set=dev b007
set prefix=($dev)/grub2

export $prefix
configfile $prefix/grub.cfg
"""
NETWORK = struct.pack("<BBH33x", 3, 11, 37)
WHOLE_DISK = struct.pack("<BBH2x", 1, 1, 6)


def link(node, path, target):
    place = node.machine.root / path
    place.parent.mkdir(parents=True, exist_ok=True)
    if node.exists(path):
        place.unlink()
    place.symlink_to(target)


def set_variable(node, name, data):
    node.machine.write(f"sys/firmware/efi/efivars/{name}-8be4df61-93ca-11d2-aa0d-00e098032b8c", b"\7\0\0\0" + data)


def on_disk(*files, partition=ESP):
    path = struct.pack("<BBHIQQ16sBB", 4, 1, 42, 1, 2048, 204800, uuid.UUID(partition).bytes_le, 2, 2)
    for text in (f"{file}\0".encode("utf-16-le") for file in files):
        path += struct.pack("<BBH", 4, 4, 4 + len(text)) + text
    return path


def add_entry(node, number, path, is_active=True):
    path += b"\x7f\xff\4\0"
    set_variable(node, f"Boot{number:04X}", struct.pack("<IH", is_active, len(path)) + b"L\0x\0\0\0" + path + b"RC")


def start_from(node, path):
    add_entry(node, 0x1A, path)
    set_variable(node, "BootCurrent", b"\x1a\0")


def add_disks(node, mounts=MOUNTS):
    node.machine.write("proc/mounts", mounts + "cgroup2 /sys/fs/cgroup cgroup2 rw 0 0")
    names = {f"partuuid/{ESP}": "sda1", f"partuuid/{OTHER_ESP}": "sdb1", "uuid/b007": "sda2", "uuid/4007": "sda3"}
    for name, device in names.items():
        link(node, f"dev/disk/by-{name}", f"../../{device}")


def add_vendor(node, vendor, config):
    node.machine.write("sys/firmware/efi/systab", "")
    node.machine.write(f"boot/efi/EFI/{vendor}/shimx64.efi", "shim")
    node.machine.write(f"boot/efi/EFI/{vendor}/grub.cfg", config)


def read_menu_from(node, vendor):
    """As EL8 does on UEFI."""
    node.grub.config = node.machine.root / "boot/efi/EFI" / vendor / "grub.cfg"
    node.grub.environment_file = node.grub.config.with_name("grubenv")
