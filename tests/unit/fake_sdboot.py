"""systemd-boot 257, bootctl and kernel-install over a fake node. It shares no code with the loader under test."""

import re
from collections import namedtuple
from fnmatch import fnmatchcase

from plugins.module_utils.host.tree import Output
from plugins.module_utils.operations import cli

from .el_node import add_kernel_files
from .fake_grub import Loaded
from .fake_kernel import FakeKernel
from .machine import RELEASE, SITE_ARGUMENTS

# It begins with a letter before n, so that a plain "node-tuning-ID.conf" would sort above its entries.
TOKEN = "a123456789abcdef0000000000000001"
FIRST, OLDER, NEWER = RELEASE, "6.9.0-lab", "6.12.10-lab"
ESP_UUID, EFIVARS = "5d1c8f0e-aaaa-4bbb-8ccc-000000000001", "sys/firmware/efi/efivars"
_TYPES = {"sda2": "c12a7328-f81f-11d2-ba4b-00a0c93ec93b", "sda3": "bc13c2ff-59e6-4262-a352-b275fd6f7172"}
Offer = namedtuple("Offer", "id is_bad partition keys initrds options")


def variable_path(name):
    return f"{EFIVARS}/{name}-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"


def _version(text):
    parts = re.findall(r"[0-9]+|[a-z]+|[-.]", text)
    return [(3, int(part)) if part.isdigit() else (2, part) if part.isalpha() else (1, part) for part in parts]


class FakeSystemdBoot:
    def __init__(self, machine, esp, xbootldr):
        self.machine, self.esp, self.home = machine, esp, xbootldr or esp
        self.partition = self.home

    def get(self, name):
        path = self.machine.root / variable_path(name)
        return path.read_bytes()[4:].decode("utf-16-le").rstrip("\0") if path.exists() else None

    def set(self, name, value):
        if value:
            self.machine.write(variable_path(name), b"\7\0\0\0" + f"{value}\0".encode("utf-16-le"))
        elif self.get(name):
            self.machine.remove(variable_path(name))

    def file(self, path):
        return self.machine.root / self.partition / path.lstrip("/")

    def _offers(self):
        for partition in {self.esp, self.home}:
            for path in (self.machine.root / partition).glob("loader/entries/[!.]*.conf"):
                pairs = [line.split(None, 1) for line in path.read_text().splitlines() if len(line.split()) > 1]
                initrds, options = ([value for key, value in pairs if key == name] for name in ("initrd", "options"))
                name = re.sub(r"\+[0-9-]+\.conf$", ".conf", path.name.lower())
                if (self.machine.root / partition / dict(pairs)["linux"].lstrip("/")).exists():
                    yield Offer(name, "+0" in path.name, partition, dict(pairs), initrds, " ".join(options).split())

    def _menu(self):
        menu = sorted(self._offers(), key=lambda offer: _version(offer.id), reverse=True)
        menu.sort(key=lambda offer: _version(offer.keys["version"] if "sort-key" in offer.keys else ""), reverse=True)
        return sorted(menu, key=lambda offer: (offer.is_bad, offer.keys.get("sort-key", "~")))

    def boot(self, chosen=None):
        menu, once, default = self._menu(), self.get("LoaderEntryOneShot"), self.get("LoaderEntryDefault")
        configured = dict(re.findall(r"(?m)^(\w+) +(\S+)", self.machine.read(f"{self.esp}/loader/loader.conf")))
        wishes = [chosen, once, default, configured.get("default"), "*"]
        wishes = [self.get("LoaderEntryLastBooted") if wish == "@saved" else wish for wish in wishes]
        offer = next(offer for wish in wishes if wish for offer in menu if fnmatchcase(offer.id, wish.lower()))
        self.set("LoaderEntryOneShot", None)
        if offer.id != once:
            self.set("LoaderEntryLastBooted", offer.id if (default or configured.get("default")) == "@saved" else None)
        self.set("LoaderInfo", "systemd-boot 257.13-1~deb13u1")
        self.set("LoaderDevicePartUUID", ESP_UUID.upper())
        self.set("LoaderEntries", "\0".join([*(each.id for each in menu), "auto-reboot-to-firmware-setup"]))
        self.set("LoaderEntrySelected", offer.id)
        self.partition = offer.partition
        assert all(self.file(name).exists() for name in offer.initrds), "systemd-boot gives up, and nothing boots"
        kernel = f"/vmlinuz-{self.file(offer.keys['linux']).read_text().strip()}"
        return Loaded(offer.keys.get("title"), [], kernel, offer.options, offer.initrds)


class SystemdBootNode(FakeKernel):
    def _start_kernel(self, loaded):
        super()._start_kernel(loaded)
        initrds = ["initrd=" + name.replace("/", "\\") for name in loaded.initrds]
        self.machine.write("proc/cmdline", " ".join([*initrds, *loaded.arguments]))
        for device, kind in _TYPES.items():
            self.machine.write(f"sys/class/block/{device}/dev", f"8:{device[-1]}")
            properties = {"UUID": ESP_UUID if device == "sda2" else "0-3", "TYPE": kind, "DISK": "8:0"}
            lines = [f"E:ID_PART_ENTRY_{name}={value}" for name, value in properties.items()]
            self.machine.write(f"run/udev/data/b8:{device[-1]}", "\n".join(lines))


def _bootctl(node, argv, stdin):
    node.grub.set({"set-default": "LoaderEntryDefault", "set-oneshot": "LoaderEntryOneShot"}[argv[1]], argv[2])
    return Output(0, "")


def _dd(node, argv, stdin):
    operands = dict(word.split("=") for word in argv[1:])
    assert not node.exists(operands["of"]), "efivarfs has made it immutable"
    node.machine.write(operands["of"], node.read_bytes(operands["if"]))
    return Output(0, "")


def _succeed(node, argv, stdin):
    return Output(0, "init")


def entry_path(node, release, counter=""):
    return f"{node.grub.home}/loader/entries/{TOKEN}-{release}{counter}.conf"


def _run_hook(node, *options):
    if node.exists("/var/lib/node-tuning"):
        assert cli.main(["refresh-menu", *options], node) == 0


def install_kernel(node, release, counter="", in_boot=True, sort_key="debian"):
    """As a package does. Debian's leave their files in /boot too, and EL's do not."""
    add_kernel_files(node, release)
    node.machine.write(f"boot/initrd.img-{release}", "init")
    for name in () if in_boot else ("vmlinuz", "initrd.img"):
        node.machine.remove(f"boot/{name}-{release}")
    directory = f"/{TOKEN}/{release}"
    node.machine.write(f"{node.grub.home}{directory}/linux", release)
    node.machine.write(f"{node.grub.home}{directory}/initrd.img-{release}", "init")
    running = [word for word in node.read("/proc/cmdline").split() if not word.startswith(("BOOT_IMAGE=", "initrd="))]
    options = node.read("/etc/kernel/cmdline") or " ".join(running)
    options += "" if "systemd.machine_id=" in options else f" systemd.machine_id={TOKEN}"
    lines = [
        "# Boot Loader Specification type#1 entry",
        "title      Debian GNU/Linux 13 (trixie)",
        f"version    {release}",
        f"machine-id {TOKEN}",
        *([f"sort-key   {sort_key}"] if sort_key else []),
        f"options    {options}",
        f"linux      {directory}/linux",
        f"initrd     {directory}/initrd.img-{release}",
    ]
    node.machine.write(entry_path(node, release, counter), "\n".join(lines))
    _run_hook(node)


def remove_kernel(node, release):
    node.machine.remove(f"boot/vmlinuz-{release}")
    node.machine.remove(entry_path(node, release))
    _run_hook(node, "--without", release)
    node.machine.remove(f"{node.grub.home}/{TOKEN}/{release}")


def use_systemd_boot(node, esp="boot/efi", xbootldr=None, **kernel):
    """The node's grub.cfg stays behind. The loader takes GRUB's place as node.grub."""
    node.__class__, node.grub = SystemdBootNode, FakeSystemdBoot(node.machine, esp, xbootldr)
    node.programs.update(bootctl=_bootctl, dd=_dd, chattr=_succeed, lsinitramfs=_succeed)
    mounts = [f"/dev/{device} /{path} vfat rw 0 0" for device, path in (("sda2", esp), ("sda3", xbootldr)) if path]
    node.machine.write("proc/mounts", "\n".join([node.read("/proc/mounts"), *mounts]))
    node.machine.write("proc/cmdline", SITE_ARGUMENTS)
    node.machine.write(f"{esp}/loader/loader.conf", f"#timeout 3\ndefault {TOKEN}-*")
    install_kernel(node, FIRST, **kernel)
    node.reboot()
