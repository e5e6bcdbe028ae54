"""Latency and bandwidth between nodes, and what binding through numactl gains or loses."""

import re
import statistics
from typing import Dict, List, Optional, Tuple

from ...host import kernel
from ...host.topology import NODE
from ...values import cpulist, sizes
from ...values.probe_catalog import NO_MEMORY, UNSUPPORTED
from .results import Measurement, Stopped
from .session import Session

_CELL_MS = 20
# Another socket's memory is never this close by itself.
_FLAT_RATIO = 1.08
Ends = Tuple[Optional[int], Optional[int]]
Matrix = Dict[Tuple[int, int], Dict[str, float]]


def interleaving(sockets: int, nodes_with_cpus: int, arguments: List[str], ratio: Optional[float]) -> Dict[str, str]:
    """ratio is the latency of the farthest socket's memory over that of the nearest."""
    if "numa=off" in arguments:
        return {"verdict": "unknown", "reason": "numa=off hides the nodes, so this cannot be told"}
    if nodes_with_cpus < sockets:
        reason = f"{sockets} sockets show {nodes_with_cpus} NUMA node; see the BIOS's node interleaving"
        return {"verdict": "yes", "reason": reason}
    if sockets > 1 and ratio is not None and ratio < _FLAT_RATIO:
        reason = f"remote memory takes {ratio:.2f} times as long as local, as with node interleaving or in a guest"
        return {"verdict": "suspected", "reason": reason}
    return {"verdict": "no", "reason": "each socket has memory of its own"}


class _Layout:
    """Fake nodes share their CPUs, and are then one row of the matrix."""

    def __init__(self, session: Session) -> None:
        nodes = session.topology["nodes"]
        self._ids = [node["id"] for node in nodes]
        self._distances = {node["id"]: node["distances"] for node in nodes}
        self.rows: Dict[int, List[int]] = {}
        for node in nodes:
            cpus = sorted(cpulist.parse(node["cpus"]).intersection(session.cpus))
            if cpus and cpus not in self.rows.values():
                self.rows[node["id"]] = cpus
        # GPU and persistent memory are in the matrix, but are nobody's remote socket.
        self.with_cpus = {node["id"] for node in nodes if node["cpus"]}

    def distance(self, row: int, column: int) -> int:
        return int(dict(zip(self._ids, self._distances[row])).get(column, 10 if row == column else 20))

    def ends(self, row: int, columns: List[int], roomy: List[int]) -> Ends:
        """The nearest memory, and the farthest if that is any farther. None where no such node has room."""
        distances = {c: self.distance(row, c) for c in [c for c in columns if c in self.with_cpus] or columns}
        near, far = (
            next((column for column in roomy if distances.get(column) == pick(distances.values())), None)
            for pick in (min, max)
        )
        return near, far if len(set(distances.values())) > 1 else None


def _numastat(session: Session) -> Dict[str, int]:
    text = "\n".join(session.host.read(f"{NODE}/node{node}/numastat") or "" for node in session.memory_nodes)
    return {name: sum(map(int, re.findall(rf"{name} ([0-9]+)", text))) for name in ("local_node", "other_node")}


def _bindings(session: Session, numactl: str, cpus: List[int], ends: Ends, mib: int) -> Dict[str, Dict[str, float]]:
    local, remote = ends
    choices = {
        "unbound": [f"--physcpubind={cpulist.render(session.cpus)}"],
        "node": [f"--physcpubind={cpulist.render(cpus)}", f"--membind={local}"],
        "core": [f"--physcpubind={cpus[0]}", f"--membind={local}"],
    }
    if remote is not None:
        choices["remote"] = [f"--physcpubind={cpus[0]}", f"--membind={remote}"]
    runs: Dict[str, Dict[str, float]] = {}
    for name, options in choices.items():
        before = _numastat(session)
        mb_s = session.run("triad", [numactl, "--all", *options], cpus="inherited", kib=mib * sizes.MIB // 3, passes=3)
        runs[name] = {**mb_s, **{key: count - before[key] for key, count in _numastat(session).items()}}
        runs[name]["relative"] = runs[name]["mb_s"] / runs["unbound"]["mb_s"]
    return runs


def measure(session: Session) -> Measurement:
    numactl = session.host.which("numactl")
    if not numactl or not session.host.exists(NODE):
        raise Stopped(UNSUPPORTED, "it needs numactl, and a kernel with NUMA")
    layout = _Layout(session)
    first_cpus = [cpus[0] for cpus in layout.rows.values()]
    mib = max(4 * session.cache_kib({cpu}) for cpu in first_cpus) // sizes.MIB + 1
    session.require_memory(mib * sizes.MIB)
    roomy = [node for node in session.memory_nodes if session.spare_kib(node) > 1.25 * mib * sizes.MIB]
    ends = {row: layout.ends(row, session.memory_nodes, roomy) for row in layout.rows}
    first = next((row for row in ends if ends[row][0] is not None), None)
    if first is None:
        raise Stopped(NO_MEMORY, f"no job CPU's own node has {mib} MiB to spare")

    cells: Matrix = {}
    for column in roomy:
        found = session.run("matrix", [numactl, f"--membind={column}"], cpus=first_cpus, mib=mib, ms=_CELL_MS)
        cells.update(((row, column), cell) for row, cell in zip(layout.rows, found["cells"]))
    metrics = {}
    for place, side in enumerate(("local", "remote")):
        chosen = [cell for (row, column), cell in cells.items() if column == ends[row][place]]
        for unit in ("ns", "mb_s") if chosen else ():
            metrics[f"{side}_{unit}"] = statistics.mean(cell[unit] for cell in chosen)

    ratio = metrics["remote_ns"] / metrics["local_ns"] if "remote_ns" in metrics else None
    sockets = len({core["socket"] for core in session.topology["cores"]})
    details: Dict[str, object] = {
        "cpu_nodes": list(layout.rows),
        "memory_nodes": session.memory_nodes,
        "bindings": _bindings(session, numactl, layout.rows[first], ends[first], mib),
        "interleaving": interleaving(sockets, len(layout.with_cpus), kernel.running_arguments(session.host), ratio),
    }
    for name, unit in (("latency_ns", "ns"), ("bandwidth_mb_s", "mb_s")):
        details[name] = [[cells.get((row, c), {}).get(unit) for c in session.memory_nodes] for row in layout.rows]
    return Measurement(metrics, details)
