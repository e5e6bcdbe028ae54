"""What the page keeps of one diagnosis/HOST.json. The timelines are most of the file, and are left in it."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...module_utils.values import cpulist
from ...module_utils.values.diagnosis import KINDS, PROBED, SLOWDOWNS, WATCHED
from .. import documents, report
from ..fleet.fields import Fields
from ..fleet.node import HardwareClass

UNEXPLAINED = "unexplained"
# Firmware is the usual reason for such time, so it is ranked and compared like a cause.
TITLES = {**KINDS, UNEXPLAINED: "Unexplained"}
_UNEXPLAINED_REMEDY = (
    "The kernel does not see what firmware or a hypervisor takes. Compare the BIOS, its settings and the microcode "
    "with those of a quiet node."
)
_SHORTEST_SECONDS, _LONGEST_CPU_LIST = 1e-6, 20


class Cause(NamedTuple):
    kind: str
    name: str
    # A list, or only their number if that would be long.
    cpus: str
    times: int
    # The share of the traced CPUs' time that it took.
    loss: float
    longest_us: int
    detail: str
    remedy: str
    command: str

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.name

    @property
    def is_slowdown(self) -> bool:
        return self.kind in SLOWDOWNS


class Kin(NamedTuple):
    """What nodes must share for their diagnoses to be compared."""

    hardware: HardwareClass
    mode: str
    # The value of node_tuning_diagnose_cpus, which is empty for the job CPUs.
    asked_cpus: str


@dataclass(eq=False, slots=True)
class Diagnosed:
    name: str
    path: Path
    kin: Kin
    read_at: str
    # Empty for a diagnosis of this run.
    age: str
    cpus: str
    cpu_count: int
    seconds: float
    # As shares of the time of all traced CPUs, and of the one that lost most.
    loss: float
    worst_cpu_loss: float
    # Those that took most come first.
    causes: list[Cause]
    notes: list[str]


class Failure(NamedTuple):
    name: str
    reason: str
    is_of_this_run: bool


class Stored(NamedTuple):
    diagnosed: Diagnosed | None
    failure: Failure | None


def read_stored(run: str, name: str, path: Path) -> Stored:
    document = documents.read(path, {})
    whole = Fields(document)
    is_of_this_run, failure = whole.text("run") == run, None
    if whole.has("out_of_date"):
        failure = Failure(name, whole.part("out_of_date").text("reason"), is_of_this_run)
        if not whole.has("diagnosis"):
            return Stored(None, failure)
    read_at = report.read_at(path, document)
    age = "" if is_of_this_run and not failure else report.age(read_at)
    return Stored(_diagnosed(name, path, whole, read_at, age), failure)


def _diagnosed(name: str, path: Path, whole: Fields, read_at: str, age: str) -> Diagnosed:
    found, hardware = whole.part("diagnosis"), whole.part("hardware")
    per_cpu, seconds = found.table("per_cpu"), found.number_or_none("seconds") or 0
    cpus, stolen = per_cpu.of("cpu", int), per_cpu.numbers("stolen_us")
    if not cpus or min(stolen) < 0:
        raise found.fault("per_cpu", "a list of CPUs with the time that each lost")
    if seconds < _SHORTEST_SECONDS:
        raise found.fault("seconds", "above 0")
    cpu_us = 1e6 * seconds * len(cpus)
    unexplained = _unexplained(found.part("unexplained"), cpu_us)
    causes = [_cause(each, cpu_us) for each in found.parts("causes")] + unexplained
    hardware_class = HardwareClass(hardware.text("platform"), hardware.text("cpu"), hardware.integer("sockets"))
    return Diagnosed(
        name=name,
        path=path,
        kin=Kin(hardware_class, found.choice("mode", (PROBED, WATCHED)), whole.text("asked_cpus")),
        read_at=read_at,
        age=age,
        cpus=cpulist.render(cpus),
        cpu_count=len(cpus),
        seconds=seconds,
        loss=sum(stolen) / cpu_us + sum(each.loss for each in unexplained),
        worst_cpu_loss=max(stolen) / (1e6 * seconds),
        causes=sorted(causes, key=lambda cause: -cause.loss),
        notes=found.texts("notes"),
    )


def _cause(cause: Fields, cpu_us: float) -> Cause:
    # Most nodes have the same names and remedies, so one copy of each is kept.
    return Cause(
        kind=sys.intern(cause.choice("kind", KINDS)),
        name=sys.intern(cause.text("name")),
        cpus=sys.intern(_in_short(cause.integers("cpus"))),
        times=cause.integer("count"),
        loss=max(cause.integer("stolen_us"), 0) / cpu_us,
        longest_us=cause.integer("longest_us"),
        detail=cause.text("detail"),
        remedy=sys.intern(cause.text("remedy")),
        command=cause.text("command"),
    )


def _in_short(cpus: list[int]) -> str:
    listed = cpulist.render(cpus)
    return listed if len(listed) <= _LONGEST_CPU_LIST else f"{len(cpus)} CPUs"


def _unexplained(found: Fields, cpu_us: float) -> list[Cause]:
    stolen_us, smis, steal_us = (max(found.integer(key, 0), 0) for key in ("stolen_us", "smi_count", "steal_us"))
    if not (stolen_us or smis or steal_us):
        return []
    signs = [f"The firmware took {smis:,} system management interrupts."] if smis else []
    signs += [f"The hypervisor took {steal_us / 1000:,.0f} ms."] if steal_us else []
    times, longest_us = found.integer("count", 0), found.integer("longest_us", 0)
    name, detail = "time that no event explains", " ".join(signs)
    return [Cause(UNEXPLAINED, name, "", times, stolen_us / cpu_us, longest_us, detail, _UNEXPLAINED_REMEDY, "")]
