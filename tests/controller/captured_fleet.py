"""600 made-up captures of three kinds. Like nodes differ as real ones do, and one has three wrong settings."""

import io
import json
import random
import tarfile
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from plugins.module_utils.operations.plan import make_plan
from plugins.module_utils.policy.variables import resolve
from plugins.plugin_utils import report
from tests.unit.machine import CPU, NODE, Machine

from .captured import planned_from
from .fake_fleet import prefixed
from .synthetic_fleet import save


class Kind(NamedTuple):
    # The inventory group, and the start of its hosts' names.
    group: str
    nodes: int
    product: str
    sockets: int
    cores: int
    node_gib: int
    # Without the prefix.
    policy: dict


KINDS = (
    Kind("cpu", 400, "Example C6", 2, 8, 128, {"profile": "low_noise"}),
    Kind("fat", 120, "Example Q4", 4, 4, 384, {"profile": "throughput", "hugepages": [{"size": "1G", "count": 64}]}),
    Kind("htc", 80, "Example H2", 2, 4, 64, {"profile": "throughput", "swappiness": 5}),
)
HOSTS = {f"{kind.group}{number:03}": kind for kind in KINDS for number in range(1, kind.nodes + 1)}
# It has the governor powersave, THP never and swappiness 60. Its peers have performance, always and 10.
ODD = "cpu217"
SHARED_POLICY = {"scheduler": "slurm"}
_SYSCTLS = {
    "vm/zone_reclaim_mode": 0,
    "vm/watermark_scale_factor": 10,
    "vm/watermark_boost_factor": 15000,
    "vm/compaction_proactiveness": 20,
    "vm/stat_interval": 1,
    "kernel/numa_balancing": 1,
    "kernel/timer_migration": 1,
}
_THP = "sys/kernel/mm/transparent_hugepage"


def _machine(root, kind, is_odd):
    machine = Machine(root, kind.sockets, kind.cores, node_gib=kind.node_gib)
    machine.write("sys/class/dmi/id/product_name", kind.product)
    for name, value in {**_SYSCTLS, "vm/swappiness": 60 if is_odd else 10}.items():
        machine.write(f"proc/sys/{name}", value)
    machine.write("proc/sys/kernel/watchdog_cpumask", f"0-{machine.cpus[-1]}")
    machine.write(f"{_THP}/enabled", "always madvise [never]" if is_odd else "[always] madvise never")
    machine.write(f"{_THP}/khugepaged/scan_sleep_millisecs", 10000)
    for cpu in machine.cpus:
        machine.write(f"{CPU}/cpu{cpu}/cpufreq/scaling_available_governors", "performance powersave")
        machine.write(f"{CPU}/cpu{cpu}/cpufreq/scaling_governor", "powersave" if is_odd else "performance")
    return machine


@cache
def _model(group, is_odd):
    """The files of a kind's node, and its facts as JSON."""
    kind = next(each for each in KINDS if each.group == group)
    with tempfile.TemporaryDirectory() as name:
        root = _machine(name, kind, is_odd).root
        files = {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}
        return files, json.dumps(planned_from(root, {**SHARED_POLICY, **kind.policy}).facts)


def _lost_kib(host):
    """What this node's firmware and kernel keep beyond its peers'."""
    return 4 * random.Random(host).randrange(2000)


def _address(host):
    place = list(HOSTS).index(host)
    return f"ip=10.0.{place >> 8}.{place & 255}"


def files_of(host):
    kind, files = HOSTS[host], dict(_model(HOSTS[host].group, host == ODD)[0])
    kib = (kind.node_gib * 63 << 14) - _lost_kib(host)
    own = {
        f"{NODE}/node0/meminfo": f"Node 0 MemTotal: {kib} kB\nNode 0 MemFree: {kib} kB",
        "proc/cmdline": f"{files['proc/cmdline'].decode().strip()} {_address(host)}",
        "proc/sys/kernel/random/boot_id": f"boot-of-{host}",
        "sys/class/dmi/id/product_serial": f"SN-{host}",
    }
    return files | {path: f"{text}\n".encode() for path, text in own.items()}


def write_captures(directory: Path):
    """An archive for each host. Returns the path of an inventory that names them, and directory/reports."""
    groups = {kind.group: {"hosts": {}, "vars": prefixed(**kind.policy)} for kind in KINDS}
    for host in HOSTS:
        groups[HOSTS[host].group]["hosts"][host] = None
        with tarfile.open(directory / f"{host}.tar.gz", "w:gz", compresslevel=1) as archive:
            for path, content in files_of(host).items():
                entry = tarfile.TarInfo(f"{host}/{path}")
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    places = {"root": f"{directory}/{{{{ inventory_hostname }}}}.tar.gz", "report_dir": f"{directory}/reports"}
    inventory = directory / "hosts.json"
    inventory.write_text(json.dumps({"all": {"children": groups, "vars": prefixed(**SHARED_POLICY | places)}}))
    return inventory


def facts_of(host):
    """Without the archive, since unpacking and reading 600 of them takes minutes."""
    facts = json.loads(_model(HOSTS[host].group, host == ODD)[1])
    facts["topology"]["nodes"][0]["memory_kib"] -= _lost_kib(host)
    facts["kernel"]["cmdline"].append(_address(host))
    facts["kernel"]["boot_id"] = f"boot-of-{host}"
    return facts


def plan_of(host, facts, **variables):
    return make_plan(resolve({**SHARED_POLICY, **HOSTS[host].policy, **variables}), facts)


def registered(host, facts=None, **variables):
    """The host's variables once the plan role has run."""
    facts, policy = facts or facts_of(host), resolve({**SHARED_POLICY, **HOSTS[host].policy, **variables})
    return {"_node_tuning": {"facts": facts, "plan": make_plan(policy, facts), "policy": policy.values}}


def write_reports(directory: Path, hosts=HOSTS):
    """Each host's HOST.json, as plan.yml leaves it."""
    for host in hosts:
        facts = facts_of(host)
        save(directory, host, report.compose(facts, plan_of(host, facts)))
