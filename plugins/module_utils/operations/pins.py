"""A second read of a node, for what only its pins make worth the time. It changes nothing."""

from typing import Optional, Sequence

from ..common import Json, Record
from ..drivers.bios import in_band, settings
from ..drivers.firmware.microcode import pin_for, read_pinned_microcode
from ..drivers.packages.registry import find_manager
from ..host import hardware
from ..host.tree import Host
from ..planning.facts import Facts, PinnedBios, Pins
from ..policy.pins import NEWEST
from ..state import bios_attempt
from ..values.pins import BiosPin, KernelPin, MicrocodePin
from .pinned_kernel import read_pinned_kernel


class PinRequest(Record):
    kernel: Optional[KernelPin]
    microcode: Optional[MicrocodePin]
    bios: Optional[BiosPin]
    has_bmc: bool


def request_for(values: Json, facts: Facts, areas: Optional[Sequence[str]]) -> Optional[PinRequest]:
    """None for a node without pins, which costs no further call. Every area is planned for the pinned kernel."""
    request: PinRequest = {
        "kernel": values["kernel"],
        "microcode": pin_for(values["microcode"], facts["cpu"]) if not areas or "microcode" in areas else None,
        "bios": values["bios"] if not areas or "bios" in areas else None,
        "has_bmc": bool(values["bmc_url"]),
    }
    return request if request["kernel"] or request["microcode"] or request["bios"] else None


def read_pins(host: Host, request: PinRequest) -> Pins:
    kernel_pin, microcode_pin, manager = request["kernel"], request["microcode"], find_manager(host)
    needs_locks = (kernel_pin and kernel_pin["release"] != NEWEST) or (
        microcode_pin and not microcode_pin["is_minimum"]
    )
    return {
        "kernel": read_pinned_kernel(host, kernel_pin) if kernel_pin else None,
        "microcode": read_pinned_microcode(host, microcode_pin) if microcode_pin else None,
        "bios": _read_bios(host, request["bios"], request["has_bmc"]) if request["bios"] else None,
        "package_suffix": manager.suffix if manager else None,
        "missing_lock_tool": manager.missing_lock_tool() if manager and needs_locks else None,
    }


def _read_bios(host: Host, pin: BiosPin, has_bmc: bool) -> PinnedBios:
    version = hardware.read_dmi(host).get("bios_version")
    is_in_band = pin["attributes"] and not has_bmc and not host.is_capture and pin["version"] in (None, version)
    return {
        **(
            in_band.read(host, pin["attributes"]) if is_in_band else settings.compare({}, settings.Bios({}, {}, {}, []))
        ),
        "is_redfish": False,
        "version": version,
        "messages": [],
        "identity": hardware.read_identity(host) if has_bmc else {},
        "last_attempt": bios_attempt.of_an_earlier_boot(host),
    }
