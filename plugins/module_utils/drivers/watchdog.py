"""The hardware watchdog, which resets the machine unless it is fed."""

import contextlib
import fcntl
import os
import struct
from typing import Optional

from ..host import systemd
from ..host.tree import Host

TIMEOUT_S, FEEDING_INTERVAL_S = 120, 5
_CLASS = "/sys/class/watchdog"
_WDIOC_SETTIMEOUT = 0xC0045706
# These open the device late in the boot, and would find it taken.
_SITE_FEEDERS = ("watchdog.service", "sbd.service", "wdmd.service", "watchdog-mux.service")
# Intel's AMT only raises an alert.
_NO_RESET = "iamt_wdt"


class Watchdog:
    """Opening the device starts it."""

    def __init__(self, host: Host, name: str) -> None:
        self.name, self._original_timeout_s = name, host.read_int(f"{_CLASS}/{name}/timeout") or 0
        self._device = os.open(host.path(f"/dev/{name}"), os.O_WRONLY)
        self._set_timeout(TIMEOUT_S)

    def _set_timeout(self, seconds: int) -> None:
        # Some chips have a fixed or a shorter one.
        with contextlib.suppress(OSError):
            fcntl.ioctl(self._device, _WDIOC_SETTIMEOUT, struct.pack("i", seconds))

    def feed(self) -> None:
        os.write(self._device, b".")

    def stop(self) -> None:
        self._set_timeout(self._original_timeout_s)
        os.write(self._device, b"V")
        os.close(self._device)


def _is_usable(host: Host, name: str) -> bool:
    """One with nowayout could never be stopped again, and an active one is already fed by someone else."""
    directory = f"{_CLASS}/{name}"
    return (
        host.read(f"{directory}/nowayout") == "0"
        and host.read(f"{directory}/state") == "inactive"
        and host.read(f"{directory}/identity") != _NO_RESET
        and (host.read_int(f"{directory}/timeout") or 0) >= 3 * FEEDING_INTERVAL_S
    )


def start(host: Host) -> Optional[Watchdog]:
    names = [name for name in host.names(_CLASS) if _is_usable(host, name)]
    if not names or not host.is_booted or any(systemd.is_enabled(host, unit) for unit in _SITE_FEEDERS):
        return None
    for name in names:
        with contextlib.suppress(OSError):
            return Watchdog(host, name)
    return None
