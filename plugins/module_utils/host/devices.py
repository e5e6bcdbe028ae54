"""The links that can train below their best without any error: PCIe and InfiniBand."""

from typing import Dict, List, Optional

from ..common import Record
from .tree import Host

PCI = "/sys/bus/pci/devices"
INFINIBAND = "/sys/class/infiniband"
_BRIDGE_CLASS = "0x06"
# A device with no link of its own reads 0, and one that does not answer reads all ones.
_WIDTHS = (1, 2, 4, 8, 12, 16, 32)


class PcieLink(Record):
    address: str
    id: str
    width: int
    max_width: Optional[int]


class InfinibandPort(Record):
    port: str
    state: str
    rate: Optional[str]


def read_pcie_links(host: Host) -> List[PcieLink]:
    """One for each endpoint. Its further functions, real or virtual, share the link of the first."""
    links: Dict[str, PcieLink] = {}
    for address in host.names(PCI):
        directory, slot = f"{PCI}/{address}", address.rpartition(".")[0]
        is_bridge = (host.read(f"{directory}/class") or "").startswith(_BRIDGE_CLASS)
        if slot in links or is_bridge or host.exists(f"{directory}/physfn"):
            continue
        width = host.read_int(f"{directory}/current_link_width")
        if width in _WIDTHS:
            links[slot] = {
                "address": address,
                "id": ":".join((host.read(f"{directory}/{part}") or "")[2:] for part in ("vendor", "device")),
                "width": width,
                "max_width": host.read_int(f"{directory}/max_link_width"),
            }
    return list(links.values())


def read_infiniband_ports(host: Host) -> List[InfinibandPort]:
    """Virtual functions come and go with guests, and have their parent's rate."""
    return [
        {
            "port": f"{device}/{port}",
            "state": (host.read(f"{INFINIBAND}/{device}/ports/{port}/state") or "").rpartition(" ")[2],
            "rate": host.read(f"{INFINIBAND}/{device}/ports/{port}/rate"),
        }
        for device in host.names(INFINIBAND)
        if not host.exists(f"{INFINIBAND}/{device}/device/physfn")
        for port in host.numbered(f"{INFINIBAND}/{device}/ports")
    ]
