"""Plans for a made-up machine, and the machine as its kernel would show it after booting one."""

import pytest
from hypothesis import settings

from plugins.module_utils.common import Refusal
from plugins.module_utils.host.tree import Host
from plugins.module_utils.operations.facts import read_facts
from plugins.module_utils.operations.plan import make_plan
from plugins.module_utils.policy.variables import resolve
from plugins.module_utils.state import documents, store
from plugins.module_utils.state.generation import BASE, early_files
from plugins.module_utils.values import cpulist

from .machine import CPU, NODE, RELEASE, SITE_ARGUMENTS

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
KIB_PER_GIB = 1 << 20


def facts_of(machine):
    """As a live node's, since a capture is forgiven what it lacks."""
    return {**read_facts(Host(str(machine.root))), "is_capture": False}


def plan_from(facts, only=None, **variables):
    return make_plan(resolve({"scheduler": "none", **variables}), facts, only)


def plan_for(machine, only=None, **variables):
    return plan_from(facts_of(machine), only, **variables)


def refusal_for(machine, **variables):
    with pytest.raises(Refusal) as caught:
        plan_for(machine, **variables)
    return str(caught.value)


def sections_of(plan):
    return plan["generation"]["sections"]


def pool_counts(plan, size_kib=2048):
    return {pool["node"]: pool["count"] for pool in plan["hugepages"] if pool["size_kib"] == size_kib}


def add_site_arguments(machine, arguments):
    for path in ("boot/grub/grub.cfg", "proc/cmdline"):
        machine.write(path, machine.read(path).replace(SITE_ARGUMENTS, f"{SITE_ARGUMENTS} {arguments}"))


def boot(machine, plan):
    """Boot an untuned machine into the plan's generation."""
    generation, arguments = plan["generation"], plan["kernel_args"]
    machine.write(store.generation_file(generation["id"]).path, documents.encode(generation))
    if generation["id"] != BASE:
        words = [f"BOOT_IMAGE=/boot/vmlinuz-{RELEASE}", SITE_ARGUMENTS, *arguments]
        machine.write("proc/cmdline", " ".join([*words, f"{store.SELECTOR}={generation['id']}"]))
    for table in early_files(generation["sections"]).values():
        machine.write(f"sys/firmware/acpi/tables/{table[:4].decode()}", table)
    nodes = _booted_nodes(generation)
    # MemTotal moves by a few pages with every boot.
    machine.set_nodes([(cpulist.parse(node["cpus"]), node["memory_kib"] - 44, 0) for node in nodes])
    _fill_pools(machine, plan["hugepages"], nodes)
    if "nosmt" in arguments:
        _switch_smt_off(machine, [core["cpus"][0] for core in generation["physical"]["topology"]["cores"]])
    if "systemd.unified_cgroup_hierarchy=1" in arguments:
        set_cgroup_version(machine, 2)


def set_cgroup_version(machine, version):
    cgroup = "cgroup2 /sys/fs/cgroup cgroup2" if version == 2 else "cgroup /sys/fs/cgroup/cpuset cgroup"
    machine.write("sys/fs/cgroup/cgroup.controllers", "cpuset memory hugetlb" if version == 2 else "")
    machine.write("proc/mounts", f"/dev/sda1 / ext4 rw 0 0\n{cgroup} rw 0 0")


def _booted_nodes(generation):
    physical = [{**node, "physical": node["id"]} for node in generation["physical"]["topology"]["nodes"]]
    split = generation["sections"].get("virtual_numa")
    if not split:
        return physical
    if split["method"] == "acpi":
        return split["nodes"]
    size = split["slice_kib"]
    return [{**node, "memory_kib": size} for node in physical for _ in range(node["memory_kib"] // size)]


def _fill_pools(machine, pools, nodes):
    last_job_node = {node["physical"]: place for place, node in enumerate(nodes) if not node.get("is_system")}
    for pool in pools:
        directory = f"{NODE}/node{last_job_node[pool['node']]}/hugepages/hugepages-{pool['size_kib']}kB"
        machine.write(f"{directory}/nr_hugepages", pool["count"])


def _switch_smt_off(machine, online):
    machine.write(f"{CPU}/online", cpulist.render(online))
    machine.write(f"{CPU}/smt/control", "off")
    machine.write(f"{CPU}/smt/active", 0)
    blocks = machine.read("proc/cpuinfo").split("\n\n")
    machine.write("proc/cpuinfo", "\n\n".join(blocks[cpu] for cpu in online))
    for cpu in set(machine.cpus) - set(online):
        machine.remove(f"{CPU}/cpu{cpu}/topology")
