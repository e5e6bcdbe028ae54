"""What each machine is given under each policy, without the wording, which may change."""

import hashlib
import json
import runpy
import subprocess
from pathlib import Path

from plugins.module_utils.common import Refusal
from plugins.module_utils.host.tree import Host
from tests.unit.fake_kernel import FakeKernel
from tests.unit.machine import DATA
from tests.unit.planned import plan_from

from . import public

MAKE_MACHINE = DATA.parent / "tools/make-machine"
# These need nothing from beside the checkout.
FAKE_NODES = {"fake-2-sockets": {}, "fake-4-sockets-no-smt": {"sockets": 4, "cores": 4, "threads": 1, "node_gib": 64}}
POLICIES = {
    **{name: {"profile": name} for name in ("none", "throughput", "low_noise", "partitioned")},
    "pools": {
        "profile": "none",
        "hugepages": [{"size": "1G", "count": 2}, {"size": "2M", "share": "10%", "overcommit": 64}],
        "hugetlbfs_mounts": [{"path": "/mnt/huge", "size": "2M"}],
    },
    "fake_numa": {"profile": "none", "housekeeping_cores": 1, "virtual_numa": "fake"},
    "smt_off": {"profile": "none", "housekeeping_cores": 1, "smt": False, "isolcpus_domain": True},
    "kernel_args": {"profile": "none", "kernel_args": ["audit=0", "iommu=pt"], "thp": "never", "tuned": "replace"},
    "slurm": {"profile": "low_noise", "housekeeping_cores": 1, "scheduler": "slurm", "exempt_services": ["gpfs"]},
}
_LONGEST = 160


class _AsIfBooted(Host):
    """A capture that verify agrees to look at. It has no programs to run."""

    is_booted = True


def make_machine(name, root):
    if name in FAKE_NODES:
        node = FakeKernel(root, **FAKE_NODES[name])
        node.add_power_drivers()
        node.systemd.enable("irqbalance.service", "irqbalance")
        return node
    archive = DATA / f"machines/{name}.tar.gz"
    subprocess.run(["tar", "-xzf", archive, "-C", root] if archive.exists() else [MAKE_MACHINE, name, root], check=True)
    return Host(str(root))


def machine_names():
    captures = [path.name.removesuffix(".tar.gz") for path in DATA.glob("machines/*.tar.gz")]
    return [*FAKE_NODES, *captures, *runpy.run_path(str(MAKE_MACHINE))["MACHINES"]]


def _short(value):
    text = json.dumps(value, sort_keys=True)
    return value if len(text) <= _LONGEST else f"sha256:{hashlib.sha256(text.encode()).hexdigest()[:16]}"


def _checks(host, generation):
    """As the generation of the site's own boot entry, it is the one that verify finds running."""
    stored = Path(host.path("/var/lib/node-tuning/generations/base.json"))
    stored.parent.mkdir(parents=True, exist_ok=True)
    stored.write_text(json.dumps({**generation, "id": "base"}))
    blocks = public.verified(host if host.is_booted else _AsIfBooted(host.root))[1]
    return {
        "blocking_checks": " ".join(name for name in sorted(blocks) if blocks[name]),
        "advisory_checks": " ".join(name for name in sorted(blocks) if not blocks[name]),
    }


def _outline(host, facts, policy):
    try:
        plan = json.loads(json.dumps(plan_from(facts, **policy)))
    except Refusal as refusal:
        return {"refused": str(refusal).split()[0]}
    generation, offer = plan["generation"], plan["scheduler"]
    topology = generation["physical"]["topology"]
    sizes = ("profile", "housekeeping_cpus", "job_cpus", "system_memory_kib", "job_memory_kib", "needs_numactl")
    return {
        "id": generation["id"],
        "plan": {key: _short(plan[key]) for key in (*sizes, "kernel_args", "hugepages")},
        "counts": {key: len(plan[key]) for key in ("warnings", "blockers", "reboot_reasons")},
        "scheduler": offer and [_short(each["line"]) for each in offer["lines"]],
        "physical": _short(
            [
                [[core["socket"], core["cpus"]] for core in topology["cores"]],
                [[node["id"], node["cpus"], node["memory_kib"]] for node in topology["nodes"]],
            ]
        ),
        **{
            f"sections.{name}": {key: _short(value) for key, value in section.items()}
            for name, section in generation["sections"].items()
        },
        **_checks(host, generation),
    }


def read_plans(name, root):
    host = make_machine(name, root)
    facts = public.facts(host)
    return {label: _outline(host, facts, policy) for label, policy in POLICIES.items()}
