"""Capture a node: read it as every kind of policy would, and keep whatever was read. It changes nothing."""

import base64
import contextlib
from typing import Dict, Optional, Sequence

from ..common import Record, TuningError
from ..drivers.bios import in_band
from ..drivers.schedulers import drain
from ..drivers.tuned.reading import read_for_capture
from ..host import kernel_files
from ..host.recording import Recorder
from ..host.tree import Host
from ..planning.facts import Facts
from ..policy import pins
from ..settings import files
from ..state.files import SchedulerSettings
from ..values import digests, signatures
from .facts import read_facts
from .pins import read_pins

# What a later policy may name. A wider net would do harm: a look into fs/binfmt_misc mounts it, two old sysctls
# under neigh log a warning, and a read of some files in /sys blocks, or makes a device.
_SYSCTLS = (
    "*/*",
    "[!f]*/*/*",
    "fs/[!b]*/*",
    "net/*/*/*",
    "net/*/conf/*/*",
    "net/*/neigh/*/[!br]*",
    "net/*/neigh/*/*_ms",
)
_MEMORY = ("transparent_hugepage/*", "transparent_hugepage/*/*", "ksm/*", "lru_gen/*", "numa/*", "swap/*")
_SETTINGS = (
    *(f"/proc/sys/{pattern}" for pattern in _SYSCTLS),
    *(f"/sys/kernel/mm/{pattern}" for pattern in _MEMORY),
    "/sys/block/*/queue/*",
)
# These two are no part of a plan, and follow the clock and the reader.
_PASSING = ("state.holder", "installed.python")
_NO_SUCH_KERNEL = "0.0.0"


class Captured(Record):
    # In base64.
    archive: str
    digests: Dict[str, str]


def capture(node: Host, folder: str, scheduler: Optional[SchedulerSettings], settings: Sequence[str]) -> Captured:
    """scheduler and settings are those of the site's present policy, which may go beyond what is always read."""
    host = Recorder(node)
    facts = read_facts(host, scheduler, settings)
    if host.is_booted:
        for name in ("auto", "none", *facts["services"]["schedulers"]):
            for given in (scheduler or drain.AUTOMATIC, drain.AUTOMATIC):
                drain.read_state(host, {**given, "scheduler": name}, with_offer=True)
    readings = files.read_settings(host, _SETTINGS)
    # A pattern with too many matches has only a problem.
    whole = [path for path, reading in readings.items() if reading["now"] is not None or not reading["problem"]]
    _read_for_pins(host, facts)
    _read_bios_attributes(host)
    read_for_capture(host)
    archive = host.pack(folder, sorted({*whole, *facts["settings"]}))
    return {"archive": base64.b64encode(archive).decode(), "digests": digests_of(facts)}


def digests_of(facts: Facts) -> Dict[str, str]:
    """By which the controller tells that the archive gives the same facts as the node."""
    parts: Dict[str, object] = {}
    for name, part in facts.items():
        if name in ("state", "installed") and isinstance(part, dict):
            parts.update({f"{name}.{key}": value for key, value in part.items()})
        else:
            parts[name] = part
    return {name: digests.of(part) for name, part in parts.items() if name not in _PASSING}


def _read_for_pins(host: Host, facts: Facts) -> None:
    """What the node would refuse to a pin, the capture will refuse too."""
    for release in (*kernel_files.installed(host), pins.NEWEST, _NO_SUCH_KERNEL):
        with contextlib.suppress(TuningError):
            pin = pins.kernel(release)
            if pin:
                pin["required_modules"] = sorted(kernel_files.loadable_modules(host, release) or ["any"])
            read_pins(host, {"kernel": pin, "microcode": None, "bios": None, "has_bmc": False})
    signature = signatures.of(facts["cpu"])
    for microcode in pins.microcode([{"signature": str(signature), "revision": 1}] if signature else []):
        with contextlib.suppress(TuningError):
            read_pins(host, {"kernel": None, "microcode": microcode, "bios": None, "has_bmc": False})
    read_pins(host, {"kernel": None, "microcode": None, "bios": pins.bios({"version": "1"}), "has_bmc": True})


def _read_bios_attributes(host: Host) -> None:
    """Not those that hold free text, as an iSCSI secret does."""
    for directory in (f"{in_band.CLASS}/{driver}/attributes" for driver in host.names(in_band.CLASS)[:1]):
        in_band.awaits_reboot(host)
        for name in host.names(directory):
            if host.read(f"{directory}/{name}/type") != "string":
                with contextlib.suppress(TuningError):
                    in_band.read(host, {name: ""})
