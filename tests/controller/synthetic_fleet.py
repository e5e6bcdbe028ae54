"""Made-up fleets: HOST.json as the real facts and planner give it, with invented measurements."""

import json
import random
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from plugins.module_utils.host.devices import INFINIBAND, PCI
from plugins.module_utils.values import cpulist
from plugins.plugin_utils import documents, report
from tests.unit.machine import CPU, Machine
from tests.unit.planned import facts_of, plan_for

AT = "2026-03-02T10:00:00Z"
FLAWS = {
    "meltdown": "Not affected",
    "spec_store_bypass": "Mitigation: Speculative Store Bypass disabled via prctl",
    "spectre_v1": "Mitigation: usercopy/swapgs barriers and __user pointer sanitization",
    "spectre_v2": "Mitigation: Enhanced / Automatic IBRS",
}
# A unit that ends in /s or /us is a rate.
METRICS = {
    "noise": {"longest_us": (9, "us"), "rate": (2e-5, "share"), "p99_us": (0.3, "us"), "slowdown": (0.002, "share")}
    | {"ticks_per_s": (1, "Hz"), "interrupts_per_s": (0.4, "Hz"), "preemptions_per_s": (0, "Hz")},
    "numa": {"local_ns": (88, "ns"), "remote_ns": (141, "ns")}
    | {"local_mb_s": (13200, "MB/s"), "remote_mb_s": (8900, "MB/s")},
    "bandwidth": {"triad_mb_s": (310000, "MB/s")},
    "hugepages": {"base_per_us": (61, "1/us"), "thp_per_us": (128, "1/us"), "hugetlb_per_us": (134, "1/us")},
    "fragmentation": {"contiguous_share": (0.9, "share")},
    "syscalls": {f"{call}_ns": (110 * 2**n, "ns") for n, call in enumerate(("null", "read", "write", "fault", "pipe"))},
    "io": {"write_mb_s": (900, "MB/s"), "read_mb_s": (1900, "MB/s"), "creates_per_s": (8000, "1/s")},
    "accounting": {"faults": (0, "count")},
    "throughput": {"compute": (52000, "loops/s"), "tlb": (7100, "loops/s")},
    "site": {"score": (1450, "events/s")},
}


class Kind(NamedTuple):
    product: str = "Lab"
    cpu: str = "Lab CPU @ 2.00GHz"
    sockets: int = 2
    cores: int = 2
    node_gib: int = 16
    profile: str = "none"
    model: int = 85


SMALL = Kind()
# 128 CPUs each.
FULL_SIZE = (
    Kind("Example C6", "Example 32-core CPU @ 2.60GHz", 2, 32, 256, "partitioned", 106),
    Kind("Example Q4", "Example 16-core CPU @ 2.90GHz", 4, 16, 384, "low_noise", 85),
    Kind("Example G2", "Example 32-core CPU @ 2.10GHz", 2, 32, 128, "throughput", 143),
)


def _add_caches(machine):
    for cpu in machine.cpus:
        for index, (level, kind, size) in enumerate(((1, "Data", 48), (1, "Instruction", 32), (2, "Unified", 1280))):
            files = {"level": level, "type": kind, "size": f"{size}K", "shared_cpu_map": f"{3 << cpu - cpu % 2:x}"}
            for name, content in files.items():
                machine.write(f"{CPU}/cpu{cpu}/cache/index{index}/{name}", content)


def _add_devices(machine):
    for bus, device in (("3b", "0x101b"), ("5e", "0x1017")):
        files = {"class": "0x020700", "vendor": "0x15b3", "device": device}
        for name, content in {**files, "current_link_width": 16, "max_link_width": 16}.items():
            machine.write(f"{PCI}/0000:{bus}:00.0/{name}", content)
    machine.write(f"{INFINIBAND}/mlx5_0/ports/1/state", "4: ACTIVE")
    machine.write(f"{INFINIBAND}/mlx5_0/ports/1/rate", "200 Gb/sec (4X HDR)")


@cache
def _planned(kind):
    with tempfile.TemporaryDirectory() as root:
        machine = Machine(root, kind.sockets, kind.cores, node_gib=kind.node_gib)
        cpuinfo = machine.read("proc/cpuinfo").replace(": 85\nstepping", f": {kind.model}\nstepping")
        machine.write("proc/cpuinfo", cpuinfo.replace("stepping", f"model name\t: {kind.cpu}\nstepping"))
        machine.write("sys/class/dmi/id/product_name", kind.product)
        for flaw, state in FLAWS.items():
            machine.write(f"{CPU}/vulnerabilities/{flaw}", state)
        _add_caches(machine)
        _add_devices(machine)
        pools = {"hugepages": [{"size": "1G", "count": 128}]} if kind.profile == "low_noise" else {}
        return json.dumps(report.compose(facts_of(machine), plan_for(machine, profile=kind.profile, **pools)))


def document(kind=SMALL):
    """A node that was only planned."""
    return json.loads(_planned(kind))


def save(directory, name, node):
    """As documents.write does, without its wait for the disk."""
    (directory / documents.file_name(name)).write_text(json.dumps(node, separators=(",", ":"), sort_keys=True))


def check(name, status="pass"):
    found, hint = ("always", "") if status == "pass" else ("never", "Run 'node-tuning apply'.")
    return {"id": name, "status": status, "wanted": "always", "found": found, "hint": hint}


def metric(samples, better="higher", unit="points"):
    return {"unit": unit, "better": better, "samples": list(samples)}


def probe(metrics, **changes):
    conditions = {"cpus": "0-7", "cores": 4, "program": "ab" * 32, "measured_at": AT}
    return {"status": "ok", "message": "", **conditions, "metrics": metrics, "details": {}, **changes}


def _noise_details(cpus, chance):
    per_cpu = [
        {"cpu": cpu, "rate": chance.random() / 25000, "ticks": 10, "interrupts": 4, "preemptions": 0}
        # The probe counts whole nanoseconds.
        | {"longest_us": round(chance.lognormvariate(1, 0.5), 3)}
        | {key: chance.randrange(400) / 1000 for key in ("p50_us", "p99_us", "p999_us")}
        for cpu in cpus
    ]
    bins = [
        {"from_us": 2**n / 8, "count": int(9e5 * chance.uniform(0.5, 1.5) / 6**n) + 1, "mean_us": 2**n / 6}
        for n in range(8)
    ]
    settings = {"seconds": 10, "quantum_us": 10, "sync_s": 0.001, "nodes": 1000}
    columns = {name: [row[name] for row in per_cpu] for name in per_cpu[0]}
    return {**settings, "per_cpu": columns, "histogram": bins, "interrupts": {"LOC": 10 * len(cpus), "CAL": 12}}


def _numa_details(sockets, chance):
    def matrix(local, remote):
        return [[(local if a == b else remote) * chance.gauss(1, 0.01) for a in range(sockets)] for b in range(sockets)]

    shares = {"unbound": 1, "node": 0.98, "core": 1.02, "remote": 0.68}
    return {
        "cpu_nodes": list(range(sockets)),
        "memory_nodes": list(range(sockets)),
        "latency_ns": matrix(88, 141),
        "bandwidth_mb_s": matrix(13200, 8900),
        "bindings": {
            name: {"mb_s": 13000 * share, "relative": share, "local_node": 9000, "other_node": 3}
            for name, share in shares.items()
        },
        "interleaving": {"verdict": "no", "reason": "Remote memory is slower than local."},
    }


def measured_node(kind, seed=0, speed=1):
    """Nodes are 2% apart, and a node's repeats 1%."""
    node, chance = document(kind), random.Random(seed)
    cpus = sorted(cpulist.parse(node["plan"]["job_cpus"]))
    for name, typical in METRICS.items():
        metrics = {}
        for short, (value, unit) in typical.items():
            is_higher = "/" in unit or name == "fragmentation"
            level = value * chance.gauss(1, 0.02) * (speed if name in ("site", "throughput") else 1)
            samples = (level * chance.gauss(1, 0.01) for repeat in range(5))
            metrics[short] = metric(samples, "higher" if is_higher else "lower", unit)
        node["probes"][name] = probe(metrics, cpus=node["plan"]["job_cpus"], cores=len(cpus) // 2)
    node["probes"]["noise"]["details"] = _noise_details(cpus, chance)
    node["probes"]["numa"]["details"] = _numa_details(kind.sockets, chance)
    rates = ("compute", "tlb", "compute_per_core_ghz", "tlb_per_core_ghz")
    steps = [{"copies": 2**n, "cores": 2**n} | {key: chance.random() for key in rates} for n in range(8)]
    node["probes"]["throughput"]["details"] = {"ghz": node["facts"]["cpu"]["ghz"], "steps": steps, "smt": {}}
    return node


def comparison(node, outcome="passed"):
    gains = {"noise.longest_us": 0.93, "noise.rate": 0.97, "noise.p99_us": 0.41, "syscalls.null_ns": -0.12}
    gains["site.score"] = 0.04 if outcome == "passed" else -0.2
    rows = []
    for name, measured in node["probes"].items():
        for short, each in measured["metrics"].items():
            gain, after = gains.get(f"{name}.{short}", 0), each["samples"][0]
            rows.append(
                {"name": f"{name}.{short}", "unit": each["unit"], "better": each["better"], "is_gated": name == "site"}
                | {"before": after / (1 + gain if each["better"] == "higher" else 1 - gain), "after": after}
                | {"change": gain, "low": gain - 0.02, "high": gain + 0.02}
                | {"verdict": "better" if gain > 0.05 else "worse" if gain < -0.05 else "same"}
            )
    topology, plan = node["facts"]["topology"], node["plan"]
    before = {"cpus": 2 * len(topology["cores"]), "memory_kib": sum(n["memory_kib"] for n in topology["nodes"])}
    after = {"cpus": len(cpulist.parse(plan["job_cpus"])), "memory_kib": plan["job_memory_kib"]}
    return {
        "kind": "gate",
        "at": AT,
        "outcome": outcome,
        "reason": "" if outcome == "passed" else "site.score is 20% worse.",
        "accepted": "A security fix." if outcome == "accepted" else None,
        "tolerance": 0.05,
        "metrics": rows,
        "capacity": {"before": before, "after": after},
    }


def full_size_node(number):
    """With every probe and a comparison. Nodes 7, 207, 407 and so on are slow, and a few others have a fault each."""
    chance, kind = random.Random(number), FULL_SIZE[(0, 1, 0, 2, 0)[number % 5]]
    is_slow = number % 200 == 7
    node = measured_node(kind, number, chance.uniform(0.55, 0.7) if is_slow else 1)
    facts = node["facts"]
    facts["kernel"]["cmdline"].append(f"ip=10.0.{number >> 8}.{number & 255}")
    facts["topology"]["nodes"][0]["memory_kib"] -= chance.randrange(9000)
    node["checks"] = [check(f"area.setting_{place}") for place in range(30)]
    node["comparison"] = comparison(node, "rejected" if number % 1000 == 333 else "passed")
    if is_slow:
        facts["dmi"]["bios_version"], facts["cpu"]["microcode"] = "0.9", ["0x3a"]
    if number % 500 == 41:
        facts["topology"]["nodes"][1]["memory_kib"] -= 63 << 20
    if number % 1000 == 90:
        facts["pcie_links"][0]["width"] = 8
    if number % 250 == 13:
        node["checks"].append(check("thp.enabled", "fail"))
    if number % 20 == 16:
        node["checks"].append(check("generation", "pending_reboot"))
    if number % 500 == 99:
        node["probes"]["io"] = probe({}, status="timeout", message="No result in 60 s.")
    return node


def write_full_size(directory: Path, numbers: range) -> None:
    for number in numbers:
        save(directory, f"n{number:05}", full_size_node(number))
