"""NVIDIA's driver: persistence mode, throttling, and the module by which a fabric card reaches a GPU's memory."""

import posixpath
import re
from typing import Dict

from ..common import RUN
from ..host import gpus, kernel, systemd
from ..host.tree import Host, Output
from ..settings import checks
from ..settings.claims import HEADER, Claims

# It has a file for each GPU whose persistence mode is ours, and not the site's or nvidia-persistenced's.
_OURS = f"{RUN}/persistence"
_DAEMON = "nvidia-persistenced.service"
# NVML's bits, the most telling first. The power cap is left out, since a healthy GPU under load runs at it.
_THROTTLED_BY = ((0x20 | 0x40, "heat"), (0x80, "the power supply"), (0x08, "the hardware"))
_PERSISTENT = checks.Rule(
    "gpu_and_fabric.persistence",
    "Every GPU stays initialised between jobs",
    "A GPU is not in persistence mode, so each job waits for it to start",
)
_PEER_MEMORY = checks.Rule(
    "gpu_and_fabric.peer_memory",
    "The fabric cards can reach the GPUs' memory",
    "The fabric cards cannot reach the GPUs' memory, so transfers go through the node's",
    "Install NVIDIA's open kernel modules on Linux 5.12 or later, or build its driver after installing OFED.",
)


def _ask(host: Host, field: str = "persistence_mode") -> Output:
    """Without the driver nothing is asked, since nvidia-smi would load it ahead of its turn in a boot."""
    query = ("nvidia-smi", f"--query-gpu=pci.bus_id,{field}", "--format=csv,noheader")
    return host.run(query) if kernel.is_loaded(host, "nvidia") else Output(0, "")


def _modes(answer: Output) -> Dict[str, str]:
    """By address, as nvidia-smi writes it."""
    return dict(re.findall(r"(?m)^([0-9A-Fa-f:.]+), (.+)$", answer.text))


def _has_daemon(host: Host) -> bool:
    return systemd.is_enabled(host, _DAEMON) or systemd.is_active(host, _DAEMON)


def _without_gpu(rule: checks.Rule, wanted: str) -> checks.Check:
    rule = rule._replace(wrong="No GPU uses NVIDIA's driver", hint="")
    return rule.result(checks.UNSUPPORTED, wanted, "only cards for a console or with another driver")


def persistence_files(host: Host) -> Dict[str, str]:
    if _has_daemon(host):
        return {}
    disabled = [address for address, mode in _modes(_ask(host)).items() if mode == "Disabled"]
    earlier = [name for name in host.names(_OURS) if not name.startswith(".")]
    return {f"{_OURS}/{address}": HEADER for address in [*earlier, *disabled]}


def set_persistence(claims: Claims, is_wanted: bool) -> None:
    """nvidia-smi has nvidia-persistenced do it where that runs."""
    ours = {posixpath.basename(path) for path in claims.changed_files if path.startswith(_OURS)}
    if not is_wanted and (not ours or _has_daemon(claims.host)):
        return
    for address, mode in _modes(_ask(claims.host)).items():
        if mode == "Disabled" if is_wanted else address in ours:
            claims.changes.run(["nvidia-smi", "-i", address, "-pm", str(int(is_wanted))])


def persistence_check(host: Host) -> checks.Check:
    answer, wanted = _ask(host), "persistence mode on every GPU"
    modes, expected = _modes(answer), gpus.for_nvidias_driver(host)
    if not modes and not expected:
        return _without_gpu(_PERSISTENT, wanted)
    answered = {address.lower().lstrip("0") for address in modes}
    faults = [f"no answer from {address}" for address in expected if address.lstrip("0") not in answered]
    faults += [f"{address} is {mode}" for address, mode in modes.items() if mode not in ("Enabled", "Disabled")]
    faults += [f"nvidia-smi ended with status {answer.status}"] if answer.status else []
    if faults:
        rule = _PERSISTENT._replace(wrong="NVIDIA's driver does not report on every GPU")
        return rule.result(checks.FAIL, wanted, checks.listing(faults), "See what 'nvidia-smi' and 'dmesg' say.")
    return _PERSISTENT.none_of(
        wanted, [f"{address} is {mode}" for address, mode in modes.items() if mode == "Disabled"]
    )


def load_peer_memory(claims: Claims) -> None:
    state = gpus.read_peer_memory(claims.host)
    if state["can_load"] and not state["is_loaded"]:
        claims.changes.run(["modprobe", gpus.PEER_MODULE])


def peer_memory_check(host: Host) -> checks.Check:
    state, wanted = gpus.read_peer_memory(host), f"{gpus.PEER_MODULE} or DMA-BUF"
    if state["is_loaded"] or state["has_dma_buf"]:
        return _PEER_MEMORY.result(checks.PASS, wanted, "the module" if state["is_loaded"] else "DMA-BUF")
    if not gpus.for_nvidias_driver(host):
        return _without_gpu(_PEER_MEMORY, wanted)
    return _PEER_MEMORY.result(checks.FAIL, wanted, "neither", checks.REAPPLY if state["can_load"] else "")


def throttled_gpus(host: Host) -> Dict[str, str]:
    """By address, what holds each one back at this moment."""
    found = {}
    for address, bits in _modes(_ask(host, "clocks_throttle_reasons.active")).items():
        active = int(bits, 16) if re.fullmatch("0x[0-9A-Fa-f]+", bits) else 0
        reasons = [reason for mask, reason in _THROTTLED_BY if active & mask]
        if reasons:
            found[address] = reasons[0]
    return found
