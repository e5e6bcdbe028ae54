"""Nodes that boot from an image."""

import shutil
from types import SimpleNamespace

import pytest

from plugins.module_utils.common import Refusal
from plugins.module_utils.drivers.diskless import image_kib, is_diskless
from plugins.module_utils.operations import cli
from plugins.module_utils.operations.dry_run import survey
from plugins.module_utils.state import store

from .checkpoint import snapshot
from .fake_schedulers import KINDS
from .machine import NODE, RELEASE, Machine
from .netboot import Provisioner
from .node_steps import LOW_NOISE, PARTITIONED, checks, not_passing, only, plan, stage
from .planned import KIB_PER_GIB, plan_for, refusal_for
from .scheduled import SCHEDULED, state

GIGANTIC = [{"size": "1G", "count": 2}]
POLICIES = {
    "throughput": {"scheduler": "none"},
    "low_noise": LOW_NOISE,
    "acpi": PARTITIONED,
    "acpi_and_pools": {**PARTITIONED, "hugepages": GIGANTIC},
    "fake": {**PARTITIONED, "virtual_numa": "fake"},
    "smt_off": {**LOW_NOISE, "smt": False},
    "arguments_alone": only(kernel_args=["iommu=pt"]),
    "kernel": only(kernel=RELEASE),
}
SLURM = next(kind for kind in KINDS if kind.name == "slurm")


@pytest.fixture
def provisioner(node):
    serving = Provisioner(node)
    node.reboot()
    return serving


def provision(provisioner, policy):
    """Export, build the image, and boot from both."""
    planned = plan(provisioner.node, policy)
    assert planned["blockers"] == []
    provisioner.serve_class(planned["generation"])
    provisioner.serve_image(policy, planned["generation"])
    provisioner.node.reboot()
    return planned


@pytest.mark.parametrize("policy", POLICIES.values(), ids=list(POLICIES))
def test_a_node_booted_from_its_export_passes_and_the_playbook_finds_nothing_to_do(node, provisioner, policy):
    exported = provision(provisioner, policy)
    assert not_passing(node) == {}, node.journal
    again = plan(node, policy)
    assert (again["kernel_args"], again["reboot_reasons"], again["blockers"]) == (exported["kernel_args"], [], [])
    assert survey(node, again["generation"])["work"] == []


@pytest.mark.parametrize("shape", [{"sockets": 1, "cores": 6}, {"cores": 4, "threads": 1, "node_gib": 32}])
def test_one_image_plans_for_the_machine_it_boots_on(node, provisioner, shape):
    first = provision(provisioner, PARTITIONED)["generation"]
    provisioner.arguments = provisioner.initrds = []
    node._fit(shape)
    node.reboot()
    second = plan(node, PARTITIONED)["generation"]
    provisioner.serve_class(second)
    provisioner.serve_image(PARTITIONED, first, second)
    node.reboot()
    assert (not_passing(node), store.booted_id(node)) == ({}, second["id"])
    assert second["id"] != first["id"]


@pytest.mark.parametrize("name", ["low_noise", "acpi", "fake", "acpi_and_pools"])
def test_what_the_provisioner_left_out_is_pending_there_and_the_rest_works(node, provisioner, name):
    provisioner.serve_image(POLICIES[name])
    node.reboot()
    assert set(not_passing(node).values()) == {"pending_reboot"}, node.journal
    assert "nohz_full=2-7" in checks(node)["provisioner"].found
    assert ("early initrd" in checks(node)["provisioner"].found) == name.startswith("acpi")
    assert "pending at the provisioner" in checks(node)["provisioner"].found
    assert node.cpus_of("sshd") == "0-1"


def test_arguments_of_an_older_export_are_pending_and_no_conflict(node, provisioner):
    provision(provisioner, LOW_NOISE)
    provisioner.serve_image({**LOW_NOISE, "housekeeping_cores": 2})
    node.reboot()
    assert set(not_passing(node).values()) == {"pending_reboot"}


def test_a_run_on_a_diskless_node_stages_nothing(node, provisioner):
    before = snapshot(node)
    assert stage(node, {**PARTITIONED, "reboot": True})[1] == []
    assert snapshot(node) == before
    assert "pending at the provisioner" in " ".join(plan(node, PARTITIONED)["warnings"])


def test_a_live_change_outlasts_a_restart_of_the_service(node, provisioner):
    provision(provisioner, LOW_NOISE)
    stage(node, {**LOW_NOISE, "swappiness": 7})
    assert (cli.main(["boot"], node), node.read("/proc/sys/vm/swappiness")) == (0, "7")


def _forget_the_export(provisioner, policy):
    provisioner.serve_image(policy)


def _change_only_the_image(provisioner, policy):
    provisioner.image["policy"] = {**policy, "system_memory": "25%"}


def _update_the_bios(provisioner, policy):
    provisioner.node.machine.write("sys/class/dmi/id/bios_version", "2.0")


def _damage_the_image(provisioner, policy):
    provisioner.image = {"policy": policy}


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        (_forget_the_export, "its image has no export for"),
        (_change_only_the_image, "other virtual NUMA nodes than the image's policy"),
        (_update_the_bios, "or that are for other hardware"),
        (_damage_the_image, "image.json is damaged"),
    ],
)
def test_a_boot_that_cannot_be_planned_closes_the_node_until_one_that_can(node, provisioner, slip, words):
    SLURM(node).agree()
    generation = provision(provisioner, SCHEDULED)["generation"]
    assert state(node)["state"] == "open"
    slip(provisioner, SCHEDULED)
    node.reboot()
    assert words in checks(node)["generation"].hint
    assert (state(node)["state"], state(node)["reason"]) == ("drained", "node-tuning: boot check failed: generation")
    node.machine.write("sys/class/dmi/id/bios_version", "1.0")
    provisioner.serve_image(SCHEDULED, generation)
    node.reboot()
    assert (state(node)["state"], not_passing(node)) == ("open", {})


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"switch_to_cgroup_v2": True},
        {"huge_malloc": "all", "hugepages": [{"size": "2M", "count": 8, "overcommit": 8}]},
    ],
)
def test_a_missing_argument_closes_no_node(node, provisioner, more):
    SLURM(node).agree()
    node.defaults_to_cgroup_v2 = "switch_to_cgroup_v2" not in more
    provisioner.serve_image({**SCHEDULED, **more})
    node.reboot()
    assert (state(node)["state"], set(not_passing(node).values())) == ("open", {"pending_reboot"})


def test_another_kernel_can_be_exported_and_the_old_one_then_closes_the_node(node, provisioner):
    SLURM(node).agree()
    provision(provisioner, {**SCHEDULED, "kernel": "6.13.0-new"})
    assert state(node)["reason"] == "node-tuning: boot check failed: kernel.running"


@pytest.mark.parametrize(
    ("before", "after"),
    [("fake", PARTITIONED), ("acpi_and_pools", PARTITIONED), ("smt_off", {**LOW_NOISE, "smt": True})],
)
def test_the_last_exports_arguments_are_not_in_the_way_of_the_next(node, provisioner, before, after):
    provision(provisioner, POLICIES[before])
    provision(provisioner, after)
    assert not_passing(node) == {}


def test_an_export_after_a_bios_update_keeps_its_arguments(node, provisioner):
    exported = provision(provisioner, POLICIES["smt_off"])["kernel_args"]
    _update_the_bios(provisioner, None)
    node.reboot()
    assert ("nosmt" in exported, plan(node, POLICIES["smt_off"])["kernel_args"]) == (True, exported)


def test_tuneds_governor_closes_no_node(node, provisioner):
    node.add_power_drivers()
    node.machine.write("etc/systemd/system/multi-user.target.wants/tuned.service", "")
    node.machine.write("etc/tuned/active_profile", "balanced")
    node.machine.write("usr/lib/tuned/balanced/tuned.conf", "[cpu]\ngovernor=powersave")
    assert "TuneD" in " ".join(plan(node, POLICIES["throughput"])["blockers"])
    provisioner.serve_image(POLICIES["throughput"])
    node.reboot()
    assert checks(node)["generation"].status == "pass"


def test_the_jobs_shared_memory_is_no_part_of_the_image(node, provisioner, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(used=1 << 30))
    for number, gib in enumerate((6, 2)):
        node.machine.write(f"{NODE}/node{number}/meminfo", f"Node {number} Shmem: {gib * KIB_PER_GIB} kB")
    assert image_kib(node) == {"0": 768 << 10, "1": 256 << 10}


def test_a_server_that_boots_the_image_is_not_confined(node, provisioner):
    provisioner.serve_image({**LOW_NOISE, "scheduler": "auto"})
    node.reboot()
    assert "may be a login or storage server" in checks(node)["generation"].hint
    assert node.cpus_of("sshd") == "0-7"


@pytest.mark.parametrize(
    ("mounts", "expected"),
    [
        ("tmpfs / tmpfs rw", True),
        ("head:/images/a / nfs4 ro", True),
        ("LiveOS_rootfs / overlay rw", True),
        ("rootfs / rootfs rw\n/dev/sda2 / xfs rw", False),
        ("composefs / overlay ro\n/dev/sda1 /boot ext4 rw", False),
    ],
)
def test_which_roots_are_diskless(node, mounts, expected):
    node.machine.write("proc/mounts", mounts)
    assert is_diskless(node) == expected


@pytest.fixture
def image_on_node_7(tmp_path):
    machine = Machine(tmp_path, sockets=8, cores=1, threads=1)
    machine.write("proc/mounts", "tmpfs / tmpfs rw 0 0\ncgroup2 /sys/fs/cgroup cgroup2 rw 0 0")
    path = f"{NODE}/node7/meminfo"
    machine.write(path, machine.read(path) + f"\nNode 7 Shmem: {9 * KIB_PER_GIB} kB")
    return machine


def test_pools_are_refused_on_the_node_that_the_root_image_fills(image_on_node_7):
    message = refusal_for(image_on_node_7, hugepages=[{"size": "1G", "count": 8 * 12}])
    assert "starve node 7" in message
    assert "taken by the root image" in message


def test_the_root_image_counts_against_the_systems_memory(image_on_node_7):
    assert plan_for(image_on_node_7)["system_memory_kib"] > 11 * KIB_PER_GIB
    with pytest.raises(Refusal, match="at least 9728M with its root image"):
        plan_for(image_on_node_7, system_memory="8G")
