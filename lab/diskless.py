"""Guests with no disk, which boot a root in RAM from a directory that stands for their provisioner."""

import shutil
import subprocess
from pathlib import Path

import yaml

from .guest import EMULATION, Guest, Options
from .images import as_root

_ARGUMENTS = "rdinit=/sbin/init quiet"


def publish_kernel(root_archive: Path, served: Path) -> None:
    """As vmlinuz, with the firmware that an Arm root brings."""
    naming = ["--strip-components=2", "--transform=s/vmlinuz-.*/vmlinuz/"]
    subprocess.run(["tar", "--extract", "--file", root_archive, "--directory", served, *naming, "./boot"], check=True)


def publish_root(source: list[str], served: Path) -> None:
    """source is what bsdtar is to pack. Docker adds a marker and device files that no machine must boot with."""
    left_out = [f"--exclude={pattern}" for pattern in (".dockerenv", "dev/console", "boot/vmlinuz-*")]
    with (served / "root.img").open("wb") as packed:
        command = as_root("bsdtar", "--create", "--format=newc", "--zstd", "--file=-", *left_out, *source)
        subprocess.run(command, stdout=packed, check=True)


class Diskless(Guest):
    """Boots through the iPXE in its network card."""

    def __init__(self, name: str, served: Path, threads: int) -> None:
        super().__init__(name, threads=threads)
        self._served = served
        # A class's directory, as export_boot.yml writes it.
        self.boot_class: Path | None = None

    def _make_disk(self) -> None:
        pass

    def _boot_devices(self, network: str) -> Options:
        lines = ["#!ipxe"]
        if self.boot_class:
            shutil.copytree(self.boot_class, self._served / self.boot_class.name, dirs_exist_ok=True)
            lines.append(f"chain --autofree {self.boot_class.name}/boot.ipxe")
        lines += [f"kernel vmlinuz {_ARGUMENTS} console=ttyS0,115200 ${{node-tuning-args}}", "initrd root.img", "boot"]
        (self._served / f"{self.name}.ipxe").write_text("".join(f"{line}\n" for line in lines))
        return [("-nic", f"{network},tftp={self._served},bootfile={self.name}.ipxe"), ("-boot", "n")]


class DisklessArm(Diskless):
    """Boots through UEFI, which alone gives it ACPI. It takes Warewulf's arguments, and one initrd as xCAT does."""

    EMULATOR = "qemu-system-aarch64"

    def _processor(self) -> Options:
        firmware = str(self._served / "uefi")
        return [("-machine", "virt,gic-version=3"), ("-accel", EMULATION), ("-cpu", "cortex-a72"), ("-bios", firmware)]

    def _boot_devices(self, network: str) -> Options:
        parts, arguments = [self._served / "root.img"], [_ARGUMENTS, "console=ttyAMA0"]
        if self.boot_class:
            (profile,) = yaml.safe_load((self.boot_class / "warewulf.yml").read_text())["nodeprofiles"].values()
            arguments += profile["kernel"]["args"]
            parts.insert(0, self.boot_class / "early.cpio")
        initrd = self.directory / "initrd"
        initrd.write_bytes(b"".join(part.read_bytes() for part in parts))
        kernel = [
            ("-kernel", str(self._served / "vmlinuz")),
            ("-initrd", str(initrd)),
            ("-append", " ".join(arguments)),
        ]
        return [("-nic", network), *kernel]
