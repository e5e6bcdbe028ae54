"""GPUs whose memory the kernel counts as the machine's."""

from typing import Optional

from ..values.signatures import OWN_NODES, SAME_MEMORY
from .devices import PCI
from .topology import NODE
from .tree import Host

_NVIDIA, _AMD, _DISPLAY_CLASS = "0x10de", "0x1002", "0x03"
_GRACE_HOPPER, _MI300A = ("0x2342", "0x2345"), "0x74a0"


def read_coherent_gpu(host: Host, architecture: Optional[str]) -> Optional[str]:
    """HBM, CXL and persistent memory look the same as a GPU's node, so the devices have to tell."""
    if architecture == "ppc64le":
        # There only NVLink brings nodes whose memory is all movable.
        is_movable = host.read_cpus(f"{NODE}/has_memory") - host.read_cpus(f"{NODE}/has_normal_memory")
        return OWN_NODES if is_movable else None
    for directory in (f"{PCI}/{address}" for address in host.names(PCI)):
        vendor = host.read(f"{directory}/vendor")
        device = host.read(f"{directory}/device") if vendor in (_NVIDIA, _AMD) else None
        if (vendor, device) == (_AMD, _MI300A):
            return SAME_MEMORY
        is_gpu = vendor == _NVIDIA and (host.read(f"{directory}/class") or "").startswith(_DISPLAY_CLASS)
        if is_gpu and (device in _GRACE_HOPPER or architecture == "aarch64"):
            return OWN_NODES
    return None
