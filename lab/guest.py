"""One QEMU guest, on an overlay of the base disk. It has two sockets of two cores, with two threads by default."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import yaml

from . import pcie
from .images import FLAVOURS, LAB, SSH_KEY, guest_image

GUESTS = LAB.parent / ".lab"
NODE_MEMORY_MIB, STEPPING = 3072, 1
# On a loaded machine an emulated guest can be silent for a minute, and boot several times slower than usual.
ANSWER_TIMEOUT_S, BOOT_TIMEOUT_S = 120, 900
_ALIVE_INTERVAL_S = 10
EMULATION = "tcg,thread=multi"
# The code and the variables of each UEFI. Those of Secure Boot hold Microsoft's keys.
_OVMF = {
    "uefi": ("/usr/share/OVMF/OVMF_CODE_4M.fd", "/usr/share/OVMF/OVMF_VARS_4M.fd"),
    "secure_boot": ("/usr/share/OVMF/OVMF_CODE_4M.ms.fd", "/usr/share/OVMF/OVMF_VARS_4M.ms.fd"),
}
FIRMWARES = ("bios", *_OVMF)
Options = list[tuple[str, str]]
# Now and then an emulated CPU stops taking interrupts early in a boot, tuned or not. The kernel then says this.
_STALL = b"Possible timer handling issue on cpu"
# While the kernel rewrites its code, an emulated CPU may keep its translation of a breakpoint that is gone from memory.
_STALE_CODE = b"Oops: int3"
# With two users each, these tracepoints need no rewriting for a third.
_HOLD_TRACEPOINTS = """cd /sys/kernel/tracing/instances; mkdir lab1 lab2
for instance in lab1 lab2; do
    echo 0 > $instance/tracing_on
    for event in $instance/events/{sched/sched_{switch,waking,process_fork},timer/{*_expire_e*,tick_stop}} \\
        $instance/events/{irq,irq_vectors,csd,ipi,nmi,tlb,workqueue,cgroup/cgroup_attach_task}; do
        echo 1 > $event/enable
    done
done"""
SSH_OPTIONS = (
    "StrictHostKeyChecking=no",
    "UserKnownHostsFile=/dev/null",
    "IdentitiesOnly=yes",
    "LogLevel=ERROR",
    f"ConnectTimeout={ANSWER_TIMEOUT_S}",
    # A connection opened during shutdown would otherwise hang for ever.
    f"ServerAliveInterval={_ALIVE_INTERVAL_S}",
    f"ServerAliveCountMax={ANSWER_TIMEOUT_S // _ALIVE_INTERVAL_S}",
)
SSH_FLAGS = [f"-o{option}" for option in SSH_OPTIONS]


class LabError(Exception):
    pass


class Guest:
    EMULATOR = "qemu-system-x86_64"

    def __init__(
        self,
        name: str,
        flavour: str = FLAVOURS[0],
        threads: int = 2,
        more_options: Sequence[tuple[str, str]] = (),
        firmware: str = FIRMWARES[0],
        has_pcie: bool = False,
    ) -> None:
        self.name, self._flavour, self._threads, self._more_options = name, flavour, threads, more_options
        self._firmware, self._has_pcie = firmware, has_pcie
        self.directory = GUESTS / name
        self.console = self.directory / "console.log"
        # Where the console is kept once the guest is gone.
        self._last_console = GUESTS / f"{name}.log"
        self._disk = self.directory / "disk.qcow2"
        self._pid_file = self.directory / "qemu.pid"
        self._port_file = self.directory / "port"
        # There in a guest with PCIe devices, so that whoever starts it again gives it the same.
        self._pcie_mark = self.directory / "pcie"
        self._monitor = self.directory / "qmp"
        self._node_memory_mib, self._stepping = NODE_MEMORY_MIB, STEPPING

    @property
    def port(self) -> int:
        return int(self._port_file.read_text())

    def pid(self) -> int | None:
        """The emulator's process id, if that process is still this guest."""
        try:
            pid = int(self._pid_file.read_text())
            return pid if bytes(self._pid_file) in Path(f"/proc/{pid}/cmdline").read_bytes() else None
        except (OSError, ValueError):
            return None

    def start(self, node_memory_mib: int = NODE_MEMORY_MIB, stepping: int = STEPPING) -> None:
        """Boot, making the disk if there is none, and wait for the end of the boot."""
        self._node_memory_mib, self._stepping = node_memory_mib, stepping
        self.power_on()
        self.wait_for_boot()

    def power_on(self) -> None:
        if not self._port_file.exists():
            self._create()
        if self.pid() is None:
            print(f"lab: booting {self.name}; its console is {self.console}", flush=True)
            with self.console.open("a") as log:
                emulator = subprocess.Popen(
                    self._qemu_command(self._node_memory_mib),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            while self.pid() is None and emulator.poll() is None:
                time.sleep(0.1)

    def power_off(self) -> None:
        """Cut the power."""
        pid = self.pid()
        if pid is not None:
            os.kill(pid, signal.SIGTERM)
        while self.pid() is not None:
            time.sleep(0.2)

    def destroy(self) -> None:
        self.power_off()
        if self.console.exists():
            self.console.replace(self._last_console)
        if self.directory.exists():
            shutil.rmtree(self.directory)

    def has_stalled(self) -> bool:
        """Whether the guest that was last destroyed met one of the emulator's faults."""
        console = self._last_console.read_bytes() if self._last_console.exists() else b""
        return _STALL in console or _STALE_CODE in console

    def crashes_in_stale_code(self) -> int:
        return self.console.read_bytes().count(_STALE_CODE)

    def hold_tracepoints(self) -> None:
        """Until the next boot, so that the risk of stale code is taken once, and while the guest is idle."""
        self.ssh("sudo bash -e", _HOLD_TRACEPOINTS).check_returncode()

    def reboot(self, command: str = "systemctl reboot") -> None:
        before = self.boot_id()
        self.ssh("sudo sh", command)
        self.wait_for_boot(other_than=before)

    def tell_emulator(self, command: str, arguments: dict[str, object]) -> None:
        """One command of QEMU's machine protocol, such as blockdev-add. Only a guest with PCIe devices listens."""
        with socket.socket(socket.AF_UNIX) as monitor:
            monitor.settimeout(ANSWER_TIMEOUT_S)
            monitor.connect(str(self._monitor))
            with monitor.makefile("rw") as stream:
                for request in ({"execute": "qmp_capabilities"}, {"execute": command, "arguments": arguments}):
                    print(json.dumps(request), file=stream, flush=True)
                    # The greeting and events come between the answers.
                    answer = next(each for each in map(json.loads, stream) if {"return", "error"} & set(each))
                    if "error" in answer:
                        raise LabError(f"QEMU refused {command}: {answer['error']['desc']}")

    def plug_in(self, driver: str, **properties: object) -> None:
        """Put a device into the empty port while the guest runs. It is gone after a power cut."""
        self.tell_emulator("device_add", {"driver": driver, "id": "plugged", "bus": pcie.SPARE_PORT, **properties})

    def unplug(self) -> None:
        """Ask the guest to give that device up, which takes it some seconds."""
        self.tell_emulator("device_del", {"id": "plugged"})

    def reset_at_stalls(self, is_done: Callable[[], bool]) -> bool:
        """Watch boots that someone else waits for. Returns whether the emulator stalled in one."""
        read_from, has_stalled = self.console.stat().st_size, False
        while not is_done():
            time.sleep(1)
            if _STALL in self.console.read_bytes()[read_from:]:
                print(f"lab: the emulator has stalled; resetting {self.name}", flush=True)
                self.tell_emulator("system_reset", {})
                read_from, has_stalled = self.console.stat().st_size, True
        return has_stalled

    def boot_id(self) -> str:
        return self.ssh("cat /proc/sys/kernel/random/boot_id").stdout.strip()

    def ssh_command(self) -> list[str]:
        return ["ssh", *SSH_FLAGS, "-i", str(SSH_KEY), "-p", str(self.port), "admin@127.0.0.1"]

    def ssh(self, command: str, given: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run([*self.ssh_command(), command], input=given, capture_output=True, text=True, check=False)

    def connection(self) -> dict[str, object]:
        return {
            "ansible_host": "127.0.0.1",
            "ansible_port": self.port,
            "ansible_user": "admin",
            "ansible_ssh_private_key_file": str(SSH_KEY),
            "ansible_ssh_common_args": " ".join(SSH_FLAGS),
            # Ansible waits this long for sudo too.
            "ansible_ssh_timeout": ANSWER_TIMEOUT_S,
            "node_tuning_reboot_timeout": BOOT_TIMEOUT_S,
            "ansible_python_interpreter": "/usr/bin/python3",
        }

    def write_inventory(self, path: Path) -> None:
        path.write_text(yaml.safe_dump({"lab": {"hosts": {"worker": self.connection()}}}))

    def _create(self) -> None:
        self.directory.mkdir(parents=True, exist_ok=True)
        self._make_disk()
        # Named for the firmware, so that whoever starts the guest again finds out which it has.
        for copy, original in zip(self._flash(self._firmware), _OVMF.get(self._firmware, ()), strict=False):
            shutil.copyfile(original, copy)
        if self._has_pcie:
            self._pcie_mark.touch()
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self._port_file.write_text(str(probe.getsockname()[1]))

    def _make_disk(self) -> None:
        image = guest_image(self._flavour)
        subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", "-F", "qcow2", "-b", image, self._disk], check=True)

    def _flash(self, firmware: str) -> list[Path]:
        return [self.directory / f"{firmware}.{part}" for part in ("code", "variables")]

    def _processor(self) -> Options:
        flash = [path for firmware in _OVMF for path in self._flash(firmware) if path.exists()]
        is_secure = flash == self._flash("secure_boot")
        return [
            # Each device that is left out saves the guest a driver to load.
            ("-machine", f"q35,smm={'on' if is_secure else 'off'},sata=off,smbus=off,i8042=off"),
            *(("-drive", f"if=pflash,format=raw,file={path}") for path in flash),
            *([("-global", "driver=cfi.pflash01,property=secure,value=on")] if is_secure else []),
            # /dev/kvm can exist and still not boot a guest, so it is used only on request.
            ("-accel", os.environ.get("LAB_ACCEL", EMULATION)),
            ("-cpu", f"Westmere,+pdpe1gb,stepping={self._stepping}"),
        ]

    def _boot_devices(self, network: str) -> Options:
        if not self._pcie_mark.exists():
            return [("-drive", f"file={self._disk},if=virtio"), ("-nic", network)]
        # Among several buses and drives, QEMU and the firmware must be told which are meant.
        disk = ("-device", "virtio-blk-pci,drive=root,bus=pcie.0,bootindex=0")
        return [("-drive", f"file={self._disk},if=none,id=root"), disk, ("-nic", network)]

    def _qemu_command(self, node_memory_mib: int) -> list[str]:
        per_socket = 2 * self._threads
        options = [
            *self._processor(),
            ("-smp", f"sockets=2,cores=2,threads={self._threads}"),
            ("-m", f"{2 * node_memory_mib}M"),
            *self._boot_devices(f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{self.port}-:22"),
            ("-serial", "stdio"),
            ("-display", "none"),
            ("-pidfile", str(self._pid_file)),
        ]
        for node in (0, 1):
            cpus = f"{per_socket * node}-{per_socket * (node + 1) - 1}"
            options += [
                ("-object", f"memory-backend-ram,id=ram{node},size={node_memory_mib}M"),
                ("-numa", f"node,nodeid={node},memdev=ram{node},cpus={cpus}"),
            ]
        options += [("-numa", "dist,src=0,dst=1,val=21"), *self._more_options]
        if self._pcie_mark.exists():
            options += [*pcie.options(), ("-qmp", f"unix:{self._monitor},server=on,wait=off")]
        return [self.EMULATOR, "-nodefaults", *(word for option in options for word in option)]

    def wait_for_boot(self, other_than: str = "") -> None:
        deadline, read_from = time.monotonic() + BOOT_TIMEOUT_S, self.console.stat().st_size
        while time.monotonic() < deadline and self.pid() is not None:
            if _STALL in self.console.read_bytes()[read_from:]:
                print(f"lab: the emulator has stalled; restarting {self.name}", flush=True)
                self.power_off()
                read_from = self.console.stat().st_size
                self.power_on()
            if self.boot_id() not in ("", other_than):
                self.ssh("systemctl is-system-running --wait")
                return
            time.sleep(2)
        ending = self.console.read_text(errors="replace")[-3000:]
        raise LabError(f"{self.name} did not boot; its console ends with:\n{ending}")
