"""PCIe and InfiniBand links that trained low, or lose data."""

import re
import shlex
from typing import Dict, Iterator

from ....common import PREFIX
from ....host import data_path, devices
from ....host.tree import Host
from ....settings.checks import listing
from ....state.live import LiveNode
from ....values.diagnosis import Cause
from .finding import Finding

# The kernel does not tell what a port could do, so only what a link falls back to counts. 2X is HDR100 or NDR200.
_FALLBACK_RATE = re.compile(r"\((1X( [DQFEH]DR(10)?)?|[0-9]+X( SDR)?)\)")
# By counter, the least rise that is a fault.
_ERRORS = {"link_downed": 1, "link_error_recovery": 1, "symbol_error": 10, "port_rcv_errors": 10}
_PCIE = Finding(
    "link",
    "A narrow or slow PCIe link",
    "An idle GPU may narrow its link, so check a GPU again under load. Otherwise reseat the card or its riser. "
    f"If the slot is wired like that, list the address in {PREFIX}exempt_links, which needs {PREFIX}gpu_and_fabric.",
)
_CABLE = "Reseat or replace the cable, and compare both ends with 'iblinkinfo'."
_LOW_RATE = Finding("link", "A narrow or slow InfiniBand link", _CABLE, "iblinkinfo")
_FAULTY = Finding("link", "Errors on an InfiniBand link", _CABLE, "iblinkinfo")


def of_pcie(live: LiveNode) -> Iterator[Cause]:
    exempt = live.generation["sections"].get("gpu_and_fabric", {}).get("exempt_links", [])
    found = devices.degraded_links(devices.read_devices(live.host))
    faults = {address: fault for address, fault in found.items() if not data_path.matches([address], exempt)}
    if faults:
        detail = f"Both ends allow more, but {listing(list(faults.values()))}."
        yield _PCIE._replace(command=f"lspci -vv -s {shlex.quote(min(faults))}").cause(len(faults), detail)


class InfinibandPorts:
    def __init__(self, host: Host) -> None:
        self._host = host
        # An Ethernet port's width and speed are made up to match its rate.
        self._rates = {
            port["port"]: port["rate"] or ""
            for port in devices.read_infiniband_ports(host)
            if port["state"] == "ACTIVE"
            and host.read(f"{devices.port_directory(port['port'])}/link_layer") == "InfiniBand"
        }
        self._before = {port: self._errors(port) for port in self._rates}

    def _errors(self, port: str) -> Dict[str, int]:
        counts = ((name, self._host.read_int(f"{devices.port_directory(port)}/counters/{name}")) for name in _ERRORS)
        return {name: count for name, count in counts if count is not None}

    def causes(self) -> Iterator[Cause]:
        low = [f"{port} runs at {rate}" for port, rate in self._rates.items() if _FALLBACK_RATE.search(rate)]
        if low:
            yield _LOW_RATE.cause(len(low), f"Port {listing(low)}.")
        rises = {
            f"{name} of {port}": count - before[name]
            for port, before in self._before.items()
            for name, count in self._errors(port).items()
            if count - before.get(name, count) >= _ERRORS[name]
        }
        if rises:
            yield _FAULTY.cause(sum(rises.values()), f"These counters rose: {listing(list(rises))}.")
