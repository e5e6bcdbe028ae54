"""Gather what a plan needs to know of a node's pins: from the node, from the controller's files and from the BMC."""

import os
from collections.abc import Callable

from ..module_utils.common import Json
from ..module_utils.drivers.firmware import microcode
from ..module_utils.host.tree import Host
from ..module_utils.operations.pins import request_for
from .redfish.bios import RedfishBios


def gather(values: Json, facts: Json, areas: list[str], read_node: Callable[[Json], Json]) -> Json:
    request = request_for(values, facts, areas)
    if request is None:
        return {}
    found = read_node(request)
    if request["microcode"] and request["microcode"]["files"]:
        pin = request["microcode"]
        updates = microcode.read_updates(
            Host(), [on_controller(path) for path in pin["files"]], pin["signature"], found["microcode"]["platform"]
        )
        found["microcode"].update(microcode.choose(updates, pin))
    if request["bios"] and values["bmc_url"]:
        found["bios"].update(_from_bmc(values, found["bios"]))
    return found


def on_controller(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _from_bmc(values: Json, on_node: Json) -> Json:
    """Another version has another registry, so the attributes wait for the pinned one."""
    bios, pin = RedfishBios(values, on_node["identity"]), values["bios"]
    has_version = pin["version"] in (None, bios.version, on_node["version"])
    return {**bios.compare(pin["attributes"] if has_version else {}), "is_redfish": True, "version": bios.version}


def without_payloads(pins: Json) -> Json:
    """The generation has the microcode already."""
    return {**pins, "microcode": {**pins["microcode"], "update": None}} if pins.get("microcode") else pins


def kernel_sources(pin: Json, suffix: str | None) -> list[Json]:
    """What the kernel role fetches, each under the name by which the node looks for it."""
    named = {f"{place}{suffix}": package for place, package in enumerate(pin["packages"]) if "name" not in package}
    return [
        {"name": name, "url": source.get("url"), "file": source.get("file") and on_controller(source["file"])}
        for name, source in {**named, "key": pin["key"]}.items()
        if source
    ]
