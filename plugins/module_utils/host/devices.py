"""GPUs, network cards and NVMe drives: where each sits, and its link, which can train low without any error."""

import re
from typing import Dict, Iterable, Iterator, List, Optional, Tuple

from ..common import Record
from . import pcie
from .pcie import PCI, Link
from .tree import Host

INFINIBAND, NET = "/sys/class/infiniband", "/sys/class/net"
GPU, FABRIC, NETWORK, NVME = "gpu", "fabric", "network", "nvme"
NVIDIA, AMD, MELLANOX = "10de", "1002", "15b3"
_BRIDGE_CLASS = "0x06"
# Each is a pattern for "class vendor:device", and the first that matches counts. No driver is needed for these, so they
# are the same early in a boot. AMD's ES1000 is a server's console.
_KINDS = (
    (GPU, f"03.... {NVIDIA}:....|(03..|1200).. {AMD}:(?!515e)....|0380.. 8086:....|1200.. 1da3:...."),
    # InfiniBand and Omni-Path by class, and then ConnectX, Slingshot and EFA, which pass for Ethernet.
    (FABRIC, f"(0207|0208|0c06).. .*|02.... ({MELLANOX}:....|17db:0501|1590:0371|1d0f:efa.)"),
    (NETWORK, "0200.. .*"),
    (NVME, "010802 .*"),
)
_IOMMU_MODES = {"identity": "passthrough", "DMA": "translated", "DMA-FQ": "translated"}


class Device(Record):
    address: str
    kind: str
    id: str
    # Such as ib0, mlx5_0 and nvme0.
    names: List[str]
    # True also of an Ethernet card whose driver offers RoCE or iWARP.
    has_rdma: bool
    # As the running kernel numbers them. None where the firmware does not say.
    numa_node: Optional[int]
    # The bridges above it, from the root port down.
    path: List[str]
    link: Optional[Link]
    switch_links: List[Link]
    # "off", "passthrough" or "translated". None where the kernel does not say, or a guest owns the device.
    iommu: Optional[str]
    # The ports of its path on which ACS redirects. None where only root could tell.
    acs_ports: Optional[List[str]]


class PcieLink(Record):
    address: str
    id: str
    width: int
    max_width: Optional[int]


class InfinibandPort(Record):
    port: str
    state: str
    rate: Optional[str]


def _read_id(host: Host, address: str) -> str:
    return ":".join((host.read(f"{PCI}/{address}/{part}") or "")[2:] for part in ("vendor", "device"))


def read_kinds(host: Host) -> Iterator[Tuple[str, str]]:
    """Each device's address and kind, without virtual functions."""
    for address in host.names(PCI):
        code = (host.read(f"{PCI}/{address}/class") or "")[2:]
        # A large node has hundreds of bridges and counters, whose ids need not be read.
        if code.startswith(("01", "02", "03", "0c06", "12")) and not host.exists(f"{PCI}/{address}/physfn"):
            identity = f"{code} {_read_id(host, address)}"
            kind = next((kind for kind, pattern in _KINDS if re.fullmatch(pattern, identity)), None)
            if kind:
                yield address, kind


def read_numa_node(host: Host, address: str) -> Optional[int]:
    node = host.read_int(f"{PCI}/{address}/numa_node")
    return None if node == -1 else node


def _read_iommu(host: Host, address: str) -> Optional[str]:
    group = f"{PCI}/{address}/iommu_group"
    if host.exists(group):
        return _IOMMU_MODES.get(host.read(f"{group}/type") or "")
    # A capture may lack the link as it lacks the rest.
    return "off" if host.exists(f"{PCI}/{address}/numa_node") else None


def read_names(host: Host, address: str) -> Dict[str, List[str]]:
    """What its drivers call it, by their kind."""
    return {part: host.names(f"{PCI}/{address}/{part}") for part in ("net", "infiniband", "cxi", "nvme")}


def read_devices(host: Host) -> List[Device]:
    devices: List[Device] = []
    redirects: Dict[str, Optional[bool]] = {}
    for address, kind in read_kinds(host):
        path = pcie.read_path(host, address)
        redirects.update({port: pcie.redirects(host, port) for port in path if port not in redirects})
        names = read_names(host, address)
        is_known = all(redirects[port] is not None for port in path)
        devices.append(
            {
                "address": address,
                "kind": kind,
                "id": _read_id(host, address),
                "names": [name for part in names.values() for name in part],
                "has_rdma": kind == FABRIC or bool(names["infiniband"]),
                "numa_node": read_numa_node(host, address),
                "path": path,
                "link": pcie.read_link(host, address, path[-1] if path else None),
                "switch_links": pcie.read_switch_links(host, path),
                "iommu": _read_iommu(host, address),
                "acs_ports": [port for port in path if redirects[port]] if is_known else None,
            }
        )
    return devices


def made_by(vendor: str, kind: str, devices: Iterable[Device]) -> List[Device]:
    return [device for device in devices if device["kind"] == kind and device["id"].startswith(vendor)]


def describe(device: Device) -> str:
    name = "GPU" if device["kind"] == GPU else "".join(device["names"][:1])
    return f"{name} at {device['address']}" if name else device["address"]


def degraded_links(devices: Iterable[Device]) -> Dict[str, str]:
    """A phrase for each, by the address of its lower end. An idle GPU slows its link, and its own switch's."""
    found = {}
    for device in devices:
        for link in filter(None, [*device["switch_links"], device["link"]]):
            fault = pcie.shortfall(link, may_slow_down=device["kind"] == GPU)
            if fault:
                subject = describe(device) if link is device["link"] else f"the switch at {link['address']}"
                found[link["address"]] = f"{subject} runs at {fault}"
    return found


def read_pcie_links(host: Host) -> List[PcieLink]:
    """One for each endpoint. Its further functions, real or virtual, share the link of the first."""
    links: Dict[str, PcieLink] = {}
    for address in host.names(PCI):
        directory, slot = f"{PCI}/{address}", address.rpartition(".")[0]
        is_bridge = (host.read(f"{directory}/class") or "").startswith(_BRIDGE_CLASS)
        if slot in links or is_bridge or host.exists(f"{directory}/physfn"):
            continue
        width = pcie.read_width(host, address, "current")
        if width:
            links[slot] = {
                "address": address,
                "id": _read_id(host, address),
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


def port_directory(port: str) -> str:
    """Of a port such as mlx5_0/1."""
    return f"{INFINIBAND}/{port.replace('/', '/ports/')}"


def network_cards(host: Host) -> List[str]:
    """No bridge, bond or other interface that is only software."""
    return [name for name in host.names(NET) if host.exists(f"{NET}/{name}/device")]
