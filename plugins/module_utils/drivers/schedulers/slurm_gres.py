"""The cores that Slurm ties to each GPU. From 24.11 a node is refused unless they are whole sockets."""

import re
from typing import List, Set, Tuple

from ...values import cpulist
from .scheduler import Gres, Offer, Share
from .slurm_ids import cores_in_order


def _as_configured(row: Gres) -> Gres:
    """In gres.conf, File lists devices. A MIG instance is one device with several files."""
    files = row.get("File", "")
    is_one_device = "," in files and (row.get("Count") == "1" or "nvidia-cap" in files)
    return {
        "MultipleFiles" if key == "File" and is_one_device else key: value
        for key, value in row.items()
        if key in ("Name", "Type", "File", "Cores", "Links") or (key == "Count" and value != "1")
    }


def parse(log: str) -> List[Gres]:
    """From what 'slurmd -G' logs. A resource that names no cores fits any layout."""
    rows = (dict(re.findall(r"(\w+)=(\S*)", line)) for line in re.findall(r"Gres (Name=.*)", log))
    return [_as_configured(row) for row in rows if re.fullmatch("[0-9,-]+", row.get("Cores", ""))]


def is_detected(log: str) -> bool:
    """Detected cores follow the NUMA nodes. The node's own line in gres.conf outranks the global one."""
    modes = re.findall(r"node-local AutoDetect=(\w+)", log) or re.findall(r"Global AutoDetect=(\w+)", log)
    return bool(modes) and modes[0] not in ("off", "unset")


def _whole_sockets(cores: Set[int], per_socket: int) -> Set[int]:
    return {core // per_socket * per_socket + place for core in cores for place in range(per_socket)}


def _will_be_divided(share: Share, cores: Set[int]) -> bool:
    first_cpus = {cpu for index, cpu in enumerate(cores_in_order(share.topology, share.numa_cpus)) if index in cores}
    return bool(first_cpus & share.housekeeping and first_cpus & share.jobs)


def terms(share: Share, offer: Offer) -> Tuple[List[Tuple[str, str]], List[str]]:
    """The lines for gres.conf, and what is wrong without them."""
    per_socket, devices = offer.get("CoresPerSocket", 0), offer.get("gres", [])
    if not (per_socket and share.has_virtual_numa):
        return [], []
    tied = [cpulist.parse(device["Cores"]) for device in devices]
    is_foreseen = offer.get("detects_gres") and share.divides_numa_cpus and not share.is_running
    if all(
        cores == _whole_sockets(cores, per_socket) and not (is_foreseen and _will_be_divided(share, cores))
        for cores in tied
    ):
        return [], []
    lines = []
    for device, cores in zip(devices, tied):
        fields = {**device, "Cores": cpulist.render(_whole_sockets(cores, per_socket))}
        words = [f"{key}={value}" for key, value in fields.items() if value != "(null)"]
        lines.append(("gres.conf", " ".join([f"NodeName={share.node}", "AutoDetect=off", *words])))
    return lines, ["with virtual NUMA, a GPU's cores are only a part of a socket, and Slurm would refuse the node"]
