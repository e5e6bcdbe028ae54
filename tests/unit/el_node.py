"""A fake node that boots BLS entries, with its kernels on a /boot of their own."""

from pathlib import Path

from plugins.module_utils.host.tree import Output
from plugins.module_utils.operations import cli

from .fake_grub import FakeGrub
from .machine import SITE_ARGUMENTS

MACHINE_ID = "0123456789abcdef0000000000000001"
FIRST, OLDER, NEWER = (f"5.14.0-427.{build}.1.el9_4.x86_64" for build in (42, 13, 117))


def use_bls(node):
    node.machine.remove("boot/grub")
    node.grub = FakeGrub(node.machine, "grub2")
    node.grub.partition = node.machine.root / "boot"
    node.machine.write("boot/grub2/grub.cfg", (Path(__file__).parent / "fixtures/el-grub.cfg").read_bytes())
    node.programs.update(dracut=_dracut, lsinitrd=_lsinitrd)


def _dracut(node, argv, stdin):
    node.machine.write(argv[-2], "init")
    return Output(0, "")


def _lsinitrd(node, argv, stdin):
    return Output(0, node.read(argv[1]))


def add_kernel_files(node, release, modules=(), without=()):
    node.machine.write(f"boot/vmlinuz-{release}", "image")
    node.machine.set_kernel_options(without, release)
    node.machine.write(f"lib/modules/{release}/modules.dep", "\n".join(f"extra/{name}.ko.xz:" for name in modules))
    for name in modules:
        node.machine.write(f"lib/modules/{release}/extra/{name}.ko.xz", "module")


def install_kernel(node, release, **files):
    """As a package does: the last one installed becomes the default, and then the hooks run."""
    add_kernel_files(node, release, **files)
    node.machine.write(f"boot/initramfs-{release}.img", "init")
    running = node.read("/proc/cmdline").partition(" ")[2]
    options = node.read("/etc/kernel/cmdline") or (running if node.exists("/boot/loader") else SITE_ARGUMENTS)
    lines = [
        f"title EL ({release})",
        f"linux /vmlinuz-{release}",
        f"initrd /initramfs-{release}.img",
        f"options {options}",
    ]
    node.machine.write(f"boot/loader/entries/{MACHINE_ID}-{release}.conf", "\n".join(lines))
    node.grub.store("saved_entry", f"{MACHINE_ID}-{release}")
    assert cli.main(["refresh-menu"], node) == 0


def make_el(node):
    use_bls(node)
    install_kernel(node, FIRST)
    node.reboot()


def running(node):
    return node.read("/proc/sys/kernel/osrelease")
