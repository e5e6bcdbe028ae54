"""An x86 CPU's family, model and stepping, in the forms that people and microcode files use."""

import re
from typing import List, NamedTuple, Optional

from ..common import BadValue, Record

INTEL, AMD = "GenuineIntel", "AuthenticAMD"
# The GPU's memory is in NUMA nodes without CPUs, or the CPUs and the GPU have one memory.
OWN_NODES, SAME_MEMORY = "own_nodes", "same_memory"


class Cpu(Record):
    architecture: Optional[str]
    vendor: Optional[str]
    name: Optional[str]
    family: Optional[int]
    model: Optional[int]
    stepping: Optional[int]
    # Every revision that some CPU runs.
    microcode: List[str]
    ghz: Optional[float]
    # Where the kernel counts a GPU's memory as its own: OWN_NODES or SAME_MEMORY.
    coherent_gpu: Optional[str]


class Signature(NamedTuple):
    family: int
    model: int
    stepping: int

    def __str__(self) -> str:
        """As Intel names its files."""
        return f"{self.family:02x}-{self.model:02x}-{self.stepping:02x}"

    @property
    def cpuid(self) -> int:
        base = min(self.family, 15)
        return (self.family - base) << 20 | self.model >> 4 << 16 | base << 8 | (self.model & 15) << 4 | self.stepping


def from_cpuid(cpuid: int) -> Signature:
    return Signature((cpuid >> 8 & 15) + (cpuid >> 20 & 255), cpuid >> 12 & 240 | cpuid >> 4 & 15, cpuid & 15)


def parse(text: str) -> Signature:
    if re.fullmatch("(?i)[0-9a-f]{2}-[0-9a-f]{2}-0[0-9a-f]", text):
        return Signature(*(int(part, 16) for part in text.split("-")))
    cpuid = int(text, 0) if re.fullmatch("(?i)0x[0-9a-f]{1,8}|[1-9][0-9]{0,8}", text) else 0
    if cpuid < 0x600 or from_cpuid(cpuid).cpuid != cpuid:
        raise BadValue(f"{text[:60]!r} is no CPU signature; write it in hex, as 06-3f-02 or as 0x306f2")
    return from_cpuid(cpuid)


def of(cpu: Cpu) -> Optional[Signature]:
    """Only x86 has one."""
    parts = [part for part in (cpu["family"], cpu["model"], cpu["stepping"]) if part is not None]
    return Signature(*parts) if cpu["architecture"] == "x86_64" and len(parts) == 3 else None
