"""A second read of a node, for what only its pins make worth the time. It changes nothing."""

from typing import Optional, Sequence

from ..common import Json
from ..drivers.bios import in_band, settings
from ..drivers.firmware.microcode import pin_for, read_pinned_microcode
from ..drivers.packages.registry import find_manager
from ..host import hardware
from ..host.tree import Host
from ..policy.pins import NEWEST
from ..state import bios_attempt
from .pinned_kernel import read_pinned_kernel


def request_for(values: Json, facts: Json, areas: Optional[Sequence[str]]) -> Optional[Json]:
    """None for a node without pins, which costs no further call. Every area is planned for the pinned kernel."""
    pins = {"microcode": pin_for(values["microcode"], facts["cpu"]), "bios": values["bios"]}
    request = {
        "kernel": values["kernel"],
        **{name: pin if not areas or name in areas else None for name, pin in pins.items()},
    }
    return {**request, "has_bmc": bool(values["bmc_url"])} if any(request.values()) else None


def read_pins(host: Host, request: Json) -> Json:
    """request has the node's kernel, microcode and bios pins, each possibly None, and whether it has_bmc."""
    kernel_pin, microcode_pin, manager = request["kernel"], request["microcode"], find_manager(host)
    needs_locks = (kernel_pin and kernel_pin["release"] != NEWEST) or (
        microcode_pin and not microcode_pin["is_minimum"]
    )
    return {
        "kernel": kernel_pin and read_pinned_kernel(host, kernel_pin),
        "microcode": microcode_pin and read_pinned_microcode(host, microcode_pin),
        "bios": request["bios"] and _read_bios(host, request["bios"], request["has_bmc"]),
        "package_suffix": manager and manager.suffix,
        "missing_lock_tool": manager.missing_lock_tool() if manager and needs_locks else None,
    }


def _read_bios(host: Host, pin: Json, has_bmc: bool) -> Json:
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
