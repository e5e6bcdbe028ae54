"""Read a directory of HOST.json files."""

import multiprocessing
import os
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import unquote

from ...module_utils.common import Json, TuningError
from ...module_utils.settings import checks
from .. import report
from .fields import Fields
from .grouping import grouped
from .health import read_faults, read_hardware
from .measurements import read_comparison, read_failed_probes, read_probes
from .node import (
    FAILED,
    NOT_VERIFIED,
    OUT_OF_DATE,
    PASSED,
    PENDING,
    UNPROVEN,
    HardwareClass,
    Items,
    Node,
    Pending,
    Problem,
    Processor,
)
from .settings import read_settings
from .topology import read_split, read_topology
from .tuning import read_tuning

Kept = TypeVar("Kept")
CHECK = "check"
FILES_PER_TASK, _MOST_WORKERS = 100, 4
# The first that a node has decides its status.
_STATUS_OF_CHECK = {
    checks.FAIL: FAILED,
    checks.PENDING_REBOOT: PENDING,
    checks.UNKNOWN: UNPROVEN,
    checks.UNSUPPORTED: UNPROVEN,
    checks.PASS: PASSED,
}


class Skipped(NamedTuple):
    file: str
    reason: str


def read_directory(directory: Path) -> tuple[list[Node], list[Skipped]]:
    nodes, skipped = read_each_file(directory, _read_report)
    if not nodes and not skipped:
        raise TuningError(
            f"{directory} holds no HOST.json; run audit.yml or another playbook first, without --check, "
            "or set node_tuning_report_dir"
        )
    return nodes, skipped


def read_each_file(directory: Path, read: Callable[[str, Path], Kept]) -> tuple[list[Kept], list[Skipped]]:
    """read gets a host's name and its file. Parsing is most of the time, so a large fleet is shared among processes."""
    listed = directory.iterdir() if directory.is_dir() else ()
    paths = sorted((path for path in listed if path.suffix == ".json"), key=_natural_order)
    workers, attempt = min(os.cpu_count() or 1, _MOST_WORKERS, len(paths) // FILES_PER_TASK), partial(_read_file, read)
    if workers < 2:
        found = list(map(attempt, paths))
    else:
        # Forked, since only Ansible's own process can import a collection.
        with ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool:
            found = list(pool.map(attempt, paths, chunksize=FILES_PER_TASK))
    skipped = [each for each in found if isinstance(each, Skipped)]
    return [each for each in found if not isinstance(each, Skipped)], skipped


def _read_file(read: Callable[[str, Path], Kept], path: Path) -> Kept | Skipped:
    try:
        # Reading a pipe would never end.
        if not path.is_file():
            raise TuningError("it is not a regular file")
        return read(unquote(path.stem), path)
    except (TuningError, OSError) as error:
        return Skipped(path.name, str(error))


def _read_report(name: str, path: Path) -> Node:
    document = report.read(path)
    return read_node(name, {**document, "read_at": report.read_at(path, document)})


def _natural_order(path: Path) -> tuple[str, str]:
    """n2 before n10."""
    return re.sub("[0-9]+", lambda digits: digits.group().zfill(12), path.stem), path.stem


def read_node(name: str, document: Json) -> Node:
    whole = Fields(document)
    facts = whole.part("facts")
    topology, processor = read_topology(facts.part("topology")), _processor(facts.part("cpu"))
    status, problems = _verdict(whole)
    runs, probe_problems, details = read_probes(whole.part("probes"))
    problems += probe_problems + read_failed_probes(whole.part("failed_probes", {}))
    for fault in facts.part("state", {}).texts("unreadable_files", []):
        problems.append(Problem("unreadable file", fault.partition(" ")[0], f"{fault}."))
    read_at = whole.text("read_at", "")
    if whole.has("out_of_date"):
        reason = f"The last run could not read or plan it: {whole.part('out_of_date').text('reason')}"
        status, problems = (
            OUT_OF_DATE,
            [Problem(OUT_OF_DATE, f"last read {report.age(read_at)} ago", reason), *problems],
        )
    if whole.has("comparison"):
        comparison_problems, details["comparison"] = read_comparison(whole.part("comparison"))
        problems += comparison_problems
    details["narrow_links"] = tuple(_narrow_links(facts))
    tuning, hardware = read_tuning(facts), read_hardware(facts)
    return Node(
        name=name,
        hardware=hardware_class(facts, topology.sockets),
        processor=processor,
        memory_kib=topology.memory_kib,
        settings=read_settings(name, facts, topology) | hardware.values | tuning.values,
        unread=_by_reason(tuple((hardware.unread | tuning.unread).items())),
        read_at=read_at,
        groups=tuple(whole.texts("groups", [])),
        pending=_pending(whole.part("plan"), report.planned_at(document, read_at)),
        faults=read_faults(facts),
        split=read_split(whole.part("plan"), topology),
        status=status,
        problems=problems,
        runs=runs,
        details=details,
    )


def hardware_class(facts: Fields, sockets: int) -> HardwareClass:
    cpu = facts.part("cpu")
    return HardwareClass(_platform(facts.part("dmi")), _tidy(cpu.text("name", "")) or _processor(cpu).design, sockets)


@lru_cache(maxsize=1024)
def _by_reason(unread: tuple[tuple[str, str], ...]) -> tuple[tuple[str, Items], ...]:
    reasons = grouped(unread, lambda each: each[1])
    return tuple((reason, tuple(aspect for aspect, _reason in pairs)) for reason, pairs in reasons.items())


def _pending(plan: Fields, planned_at: str | None) -> Pending:
    """An audit plans for no tuning, so its plan would have every tuned node reboot."""
    if planned_at is None:
        return Pending("", (), ())
    blockers, reasons = (tuple(dict.fromkeys(plan.texts(key, []))) for key in ("blockers", "reboot_reasons"))
    return Pending(planned_at, blockers, reasons)


def _tidy(text: str) -> str:
    return " ".join(re.sub(r"(?i)\((R|TM)\)", "", text).split())


def _platform(dmi: Fields) -> str:
    system = f"{dmi.text('sys_vendor', '')} {dmi.text('product_name', '')}"
    board = f"{dmi.text('board_vendor', '')} {dmi.text('board_name', '')}"
    return _tidy(system) or _tidy(board) or "Unknown platform"


def _processor(cpu: Fields) -> Processor:
    numbers = {key: f"{key} {cpu.integer(key)}" for key in ("family", "model", "stepping") if cpu.has(key)}
    design = _tidy(cpu.text("name", "")) or "unknown CPU"
    if "model" in numbers:
        design = f"{cpu.text('vendor', '')} {', '.join(numbers[key] for key in numbers if key != 'stepping')}".strip()
    ghz = cpu.number_or_none("ghz")
    if ghz is not None and ghz <= 0:
        raise cpu.fault("ghz", "above 0")
    return Processor(design, ", ".join(numbers.values()) if "stepping" in numbers else "", ghz)


def _verdict(whole: Fields) -> tuple[str, list[Problem]]:
    if set(whole.table("checks").of("status", str)) == {checks.PASS}:
        return PASSED, []
    found = whole.parts("checks")
    statuses = [check.choice("status", _STATUS_OF_CHECK) for check in found]
    problems = [
        Problem(
            CHECK,
            f"{check.text('id')} ({status})",
            f"Wanted {check.text('wanted', '')}; found {check.text('found', '')}. {check.text('hint', '')}".strip(),
        )
        for check, status in zip(found, statuses, strict=True)
        if status != checks.PASS
    ]
    return next((ours for theirs, ours in _STATUS_OF_CHECK.items() if theirs in statuses), NOT_VERIFIED), problems


def _narrow_links(facts: Fields) -> list[str]:
    """Against the narrower of the device and its slot, or against the device where the file does not have the slot."""
    links = (device.part("link") for device in facts.parts("devices", []) if device.has("link"))
    slots = {link.text("address"): link.integer("slot_width") for link in links if link.has("slot_width")}
    narrow = []
    for link in facts.parts("pcie_links", []):
        address, width, most = link.text("address"), link.integer("width"), link.integer("max_width", 0)
        allowed = min(most, slots.get(address, most))
        if width < allowed:
            narrow.append(f"{address} ({link.text('id')}) at x{width} of x{allowed}")
    return narrow
