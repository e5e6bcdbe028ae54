"""Gather what a plan needs to know of a node's pins: from the node, from the controller's files and from the BMC."""

import os
from collections.abc import Callable

from ..module_utils.common import Json
from ..module_utils.drivers.firmware import microcode
from ..module_utils.host.tree import Host
from ..module_utils.operations.pins import PinRequest, request_for
from ..module_utils.planning.facts import Facts, PinnedBios, Pins
from ..module_utils.planning.plan import Download
from ..module_utils.values.pins import KernelPin
from .redfish.bios import RedfishBios


def gather(values: Json, facts: Facts, areas: list[str], read_node: Callable[[PinRequest], Pins]) -> Pins:
    request = request_for(values, facts, areas)
    if request is None:
        return {}
    found = read_node(request)
    pin, on_node, bios = request["microcode"], found["microcode"], found["bios"]
    if pin and pin["files"] and on_node:
        files = [on_controller(path) for path in pin["files"]]
        updates = microcode.read_updates(Host(), files, pin["signature"], on_node["platform"])
        found["microcode"] = {**on_node, **microcode.choose(updates, pin)}
    if bios and values["bmc_url"]:
        found["bios"] = _with_bmc(values, bios)
    return found


def on_controller(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _with_bmc(values: Json, on_node: PinnedBios) -> PinnedBios:
    """Another version has another registry, so the attributes wait for the pinned one."""
    bios, pin = RedfishBios(values, on_node["identity"]), values["bios"]
    has_version = pin["version"] in (None, bios.version, on_node["version"])
    compared = bios.compare(pin["attributes"] if has_version else {})
    return {**on_node, **compared, "is_redfish": True, "version": bios.version}


def without_payloads(pins: Pins) -> Pins:
    """The generation has the microcode already."""
    found = pins.get("microcode")
    return {**pins, "microcode": {**found, "update": None}} if found else pins


def kernel_sources(pin: KernelPin, suffix: str | None) -> list[Download]:
    named = {f"{place}{suffix}": package for place, package in enumerate(pin["packages"]) if "name" not in package}
    return [
        {"name": name, "url": source.get("url"), "file": source.get("file") and on_controller(source["file"])}
        for name, source in {**named, "key": pin["key"]}.items()
        if source
    ]
