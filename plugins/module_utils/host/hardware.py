"""What the machine is: CPU signature, microcode, DMI, and a fingerprint that notices when it changes."""

import re
from typing import Dict, List, Optional

from ..common import Record
from ..values import cpulist, sizes
from ..values.signatures import Cpu
from .gpus import read_coherent_gpu
from .topology import CPU, Topology, present_cpus
from .tree import Host

_BOARD_FIELDS = ("sys_vendor", "product_name", "product_version", "board_vendor", "board_name")
DMI_FIELDS = (*_BOARD_FIELDS, "bios_vendor", "bios_version", "bios_date")
# Firmware moves its own reservations a little from boot to boot; no DIMM is this small.
_RAM_TOLERANCE = 256 << 20


class Fingerprint(Record):
    present_cpus: str
    # The start and the end of each range of addresses.
    ram: List[List[int]]
    dmi: Dict[str, str]


class Hardware(Record):
    """The facts by which a hardware rule knows a node."""

    cpu: Cpu
    dmi: Dict[str, str]


class Physical(Record):
    """The machine as its firmware presents it, before any tuning hides CPUs or splits nodes."""

    fingerprint: Fingerprint
    topology: Topology
    # What a root in RAM takes of each node.
    image_kib: Dict[str, int]
    firmware_ids: Dict[str, int]
    # In base64.
    acpi_tables: Dict[str, str]
    movable_interrupts: int


def _cpuinfo(host: Host) -> List[Dict[str, str]]:
    blocks = (
        dict(re.findall(r"(?m)^([^:\n]*?)[ \t]*:[ \t]*(.*)$", block))
        for block in (host.read("/proc/cpuinfo") or "").split("\n\n")
    )
    return [block for block in blocks if block.get("processor", "").isdigit()]


def read_microcode(host: Host) -> Dict[int, Optional[str]]:
    """Each online CPU's revision, or None where it is not known."""
    return _microcode(host, _cpuinfo(host))


def _microcode(host: Host, blocks: List[Dict[str, str]]) -> Dict[int, Optional[str]]:
    listed = {int(block["processor"]): block.get("microcode") for block in blocks}
    return {cpu: revision or host.read(f"{CPU}/cpu{cpu}/microcode/version") for cpu, revision in listed.items()}


def read_cpu(host: Host) -> Cpu:
    blocks = _cpuinfo(host)
    first = blocks[0] if blocks else {}

    def number(*names: str) -> Optional[int]:
        found = [first[name] for name in names if re.fullmatch("0|[1-9][0-9]*|0x[0-9a-f]+", first.get(name, ""))]
        return int(found[0], 0) if found else None

    markers = {"vendor_id": "x86_64", "CPU implementer": "aarch64", "revision": "ppc64le"}
    revisions = set(_microcode(host, blocks).values())
    architecture = next((name for marker, name in markers.items() if marker in first), None)
    return {
        "architecture": architecture,
        "vendor": first.get("vendor_id") or first.get("CPU implementer"),
        "name": first.get("model name") or first.get("cpu"),
        "family": number("cpu family", "CPU architecture"),
        "model": number("model", "CPU part"),
        "stepping": number("stepping", "CPU revision"),
        "microcode": sorted(revision for revision in revisions if revision),
        "ghz": _nominal_ghz(host, first),
        "coherent_gpu": read_coherent_gpu(host, architecture),
    }


def read_nominal_ghz(host: Host) -> Optional[float]:
    """/proc/cpuinfo comes last here, since opening it interrupts every CPU on older kernels."""
    return _nominal_ghz(host, {}) or read_cpu(host)["ghz"]


def _nominal_ghz(host: Host, first: Dict[str, str]) -> Optional[float]:
    """Never "cpu MHz", which follows the load, and never the boost clock, which few cores can hold at once."""
    directory = f"{CPU}/cpu{first.get('processor', 0)}"
    steps = re.findall("[0-9]+", host.read(f"{directory}/cpufreq/scaling_available_frequencies") or "")
    sources = (
        (first.get("model name", "").partition("@")[2], 1),
        (host.read(f"{directory}/cpufreq/base_frequency"), 1e6),
        (host.read(f"{directory}/acpi_cppc/nominal_freq"), 1e3),
        (host.read(f"{directory}/cpufreq/cpuinfo_nominal_freq"), 1e6),
        (max(steps, key=int, default=""), 1e6),
        # On x86 this is twice the time stamp counter's rate, which is the nominal clock.
        (first.get("bogomips") if "vendor_id" in first else None, 2e3),
    )
    for text, per_ghz in sources:
        number = re.match(r"\s*([0-9]+(?:\.[0-9]+)?)", text or "")
        ghz = round(float(number.group(1)) / per_ghz, 2) if number else 0
        if ghz:
            return ghz
    return None


def read_mitigations(host: Host) -> Dict[str, str]:
    """What the kernel says of each CPU vulnerability that it knows."""
    directory = f"{CPU}/vulnerabilities"
    states = ((name, host.read(f"{directory}/{name}")) for name in host.names(directory))
    return {name: state for name, state in states if state}


def read_firmware_ids(host: Host) -> Dict[str, int]:
    """The number by which the SRAT knows each CPU: its APIC id on x86, its processor UID on Arm."""
    ids = {}
    for block in _cpuinfo(host):
        cpu = block["processor"]
        found = block.get("apicid") or host.read(f"{CPU}/cpu{cpu}/firmware_node/uid") or ""
        if found.isdigit():
            ids[cpu] = int(found)
    return ids


def read_dmi(host: Host) -> Dict[str, str]:
    values = (
        (name, host.read(f"/sys/class/dmi/id/{name}") or host.read(f"/sys/devices/virtual/dmi/id/{name}"))
        for name in DMI_FIELDS
    )
    return {name: value for name, value in values if value}


def read_identity(host: Host) -> Dict[str, Optional[str]]:
    """By which a BMC knows its machine. Only root can read these."""
    return {name: host.read(f"/sys/class/dmi/id/product_{name}") for name in ("uuid", "serial")}


def _ram_ranges(host: Host) -> List[List[int]]:
    """Where the firmware says RAM is. Arm has no memmap, and hides the addresses in iomem from all but root."""
    entries = [f"/sys/firmware/memmap/{number}" for number in host.numbered("/sys/firmware/memmap")]
    bounds = [
        (host.read(f"{entry}/start") or "0", host.read(f"{entry}/end") or "0")
        for entry in entries
        if host.read(f"{entry}/type") == "System RAM"
    ] or re.findall(r"(?m)^([0-9a-f]+)-([0-9a-f]+) : System RAM$", host.read("/proc/iomem") or "")
    return sorted([int(start, 16), int(end, 16) + 1] for start, end in bounds if int(end, 16))


def read_fingerprint(host: Host) -> Fingerprint:
    return {"present_cpus": cpulist.render(present_cpus(host)), "ram": _ram_ranges(host), "dmi": read_dmi(host)}


def _ram_bytes(fingerprint: Fingerprint) -> int:
    return sum(end - start for start, end in fingerprint["ram"])


def ram_gib(fingerprint: Fingerprint) -> int:
    return round(_ram_bytes(fingerprint) / 2**30)


def resource_changes(recorded: Fingerprint, current: Fingerprint) -> List[str]:
    """How the CPUs and the memory differ between two fingerprints."""
    changes = []
    if recorded["present_cpus"] != current["present_cpus"]:
        changes.append(f"the CPUs were {recorded['present_cpus']} and are {current['present_cpus']}")
    if recorded["ram"] and current["ram"]:
        before, after = _ram_bytes(recorded), _ram_bytes(current)
        if abs(before - after) > _RAM_TOLERANCE:
            changes.append(f"the RAM was {sizes.describe(before >> 10)} and is {sizes.describe(after >> 10)}")
        elif abs(recorded["ram"][-1][1] - current["ram"][-1][1]) > _RAM_TOLERANCE:
            changes.append("the firmware has moved the RAM to other addresses")
    return changes


def is_same_model(recorded: Fingerprint, current: Fingerprint) -> bool:
    """Whatever its BIOS."""
    is_same_board = all(recorded["dmi"].get(name) == current["dmi"].get(name) for name in _BOARD_FIELDS)
    return is_same_board and not resource_changes(recorded, current)


def all_changes(recorded: Fingerprint, current: Fingerprint) -> List[str]:
    """The same, with the board and its BIOS, which decide what the firmware's tables hold."""
    before, after = recorded["dmi"], current["dmi"]
    return resource_changes(recorded, current) + [
        f"{name} was {before.get(name)!r} and is {after.get(name)!r}"
        for name in sorted({*before, *after})
        if before.get(name) != after.get(name)
    ]
