"""The parts of docs/development/field-cases.md that no other test holds. Each name has its row's number."""

import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.host.tree import Output
from plugins.module_utils.operations import bios_change, lifecycle
from plugins.module_utils.operations.facts import read_facts
from plugins.module_utils.operations.pins import read_pins
from plugins.module_utils.operations.plan import make_plan
from plugins.module_utils.policy.variables import PROFILES, resolve
from plugins.module_utils.state.changes import Changes

from .el_node import FIRST, MACHINE_ID, NEWER, OLDER, install_kernel, running
from .fake_kernel import FakeKernel, pool_knob
from .fake_numa import SRAT
from .fake_schedulers import FakeSlurm
from .machine import GIB, SITE_ARGUMENTS, Machine, acpi_table, needs_data
from .node_steps import LOW_NOISE, PARTITIONED, blockers_of_a_reboot, not_passing, only, plan, stage, tune
from .planned import KIB_PER_GIB, plan_for, refusal_for, sections_of
from .scheduled import SCHEDULED
from .test_kernel_pin import bring
from .test_microcode import EARLY, FILE, loaded, pinned, update

# These tests import the controller's code themselves, so that a node's Python can still run the others.
needs_controller = pytest.mark.skipif(sys.version_info < (3, 10), reason="the controller needs Python 3.10")

AUDIT = only(kernel_args=["audit=0"])
OLD_BOOT, NEW_BOOT = "0b6f7c1e-52a4-4d0c-9a57-3f1d2e8c6b90", "e41a9d37-8c25-4f6b-b1d0-7a5c3e9f2d48"


def test_2_both_consoles_and_a_variable_outlast_two_runs_and_the_removal(el):
    entry = f"boot/loader/entries/{MACHINE_ID}-{FIRST}.conf"
    written = el.read(entry).replace(SITE_ARGUMENTS, f"{SITE_ARGUMENTS} $tuned_params")
    el.machine.write(entry, written)
    el.grub.store("tuned_params", "nowatchdog")
    el.reboot()
    site = ["root=UUID=1234", "ro", "console=tty0", "console=ttyS1,115200", "nowatchdog"]

    generation = tune(el, AUDIT)
    assert stage(el, AUDIT)[1] == []
    assert el.grub.boot().arguments == [*site, "audit=0", f"node_tuning.generation={generation['id']}"]
    assert el.read(entry) == written

    tune(el, only())
    assert (el.grub.boot().arguments, el.read(entry)) == (site, written)


def test_4_a_bls_kernel_installed_before_the_trial_has_nohz_full_and_so_has_the_next(el):
    generation, _ = stage(el, LOW_NOISE)
    lifecycle.arm(Changes(el), generation["id"])
    install_kernel(el, OLDER)
    el.reboot()
    assert (running(el), el.boots[-1].arguments.count("nohz_full=2-7")) == (OLDER, 1)

    lifecycle.promote(Changes(el), generation["id"])
    install_kernel(el, NEWER)
    el.reboot()
    assert (running(el), el.boots[-1].arguments.count("nohz_full=2-7")) == (NEWER, 1)


def _version(release):
    return release.rpartition(".")[0]


def _rpm(node, argv, stdin):
    """Each kernel in /boot is kernel-core's, and has three more packages from the same source."""
    releases = [name.partition("-")[2] for name in node.names("/boot") if name.startswith("vmlinuz-")]
    if "--file" in argv:
        rows = [("kernel-core", release) for release in releases if f"/boot/vmlinuz-{release}" in argv]
    else:
        names = ("kernel", "kernel-core", "kernel-modules", "kernel-headers")
        rows = [(name, release) for name in names for release in releases if name in argv or "--all" in argv]
    lines = (f"package {name} {_version(each)} kernel-{_version(each)}.src.rpm\n" for name, each in rows)
    return Output(0, "".join(lines))


def test_7_the_subpackages_are_locked_too_and_the_locks_move_with_the_pin(el):
    lock_list = "/etc/dnf/plugins/versionlock.list"
    el.machine.write("etc/dnf/plugins/versionlock.conf", f"[main]\nenabled = 1\nlocklist = {lock_list}")
    el.programs.update(rpm=_rpm, dnf=lambda *_: Output(0, ""))

    def locks_of(*releases):
        names = ("kernel", "kernel-core", "kernel-modules")
        return sorted(f"{name}-0:{_version(release)}.*" for name in names for release in releases)

    for fallback, release in ((FIRST, OLDER), (OLDER, NEWER)):
        bring(el, only(kernel=release))
        stage(el, only(kernel=release))
        assert sorted(el.lines(lock_list)) == locks_of(fallback, release)
        tune(el, only(kernel=release))


def test_9_a_grub_cfg_that_never_reads_next_entry_gets_no_trial_without_consent(node):
    assert blockers_of_a_reboot(node, AUDIT) == ""
    node.grub.config.write_text(node.grub.config.read_text().replace("next_entry", "other_entry"))
    assert "by itself, because /boot/grub/grub.cfg does not read" in blockers_of_a_reboot(node, AUDIT)
    assert blockers_of_a_reboot(node, AUDIT, reboot_without_fallback=True) == ""


@pytest.mark.parametrize(
    ("dracut", "said"),
    [(Output(1, "", "dracut: no space"), "no space"), (Output(0, ""), f"initramfs-{NEWER}.img is missing")],
    ids=["fails", "makes-nothing"],
)
def test_10_a_kernel_whose_initramfs_cannot_be_made_is_not_the_next_boot(el, dracut, said):
    def install(node, release):
        install_kernel(node, release)
        node.machine.remove(f"boot/initramfs-{release}.img")

    el.programs["dracut"] = lambda *_: dracut
    with pytest.raises(TuningError, match=said):
        bring(el, only(kernel=NEWER), install=install)
    assert el.grub.boot().kernel == f"/vmlinuz-{FIRST}"


def test_13_a_pool_is_addressed_by_its_size_where_the_default_size_is_another(node):
    node.machine.write("proc/meminfo", node.read("/proc/meminfo") + "\nHugepagesize: 1048576 kB")
    default_pool = ("/proc/sys/vm/nr_hugepages", "/proc/sys/vm/nr_overcommit_hugepages")
    for path in default_pool:
        node.machine.write(path, 0)
    tune(node, only(hugepages=[{"size": "2M", "count": 16, "overcommit": 100}]))
    assert [node.read_int(pool_knob(number, size)) for size in ("2M", "1G") for number in (0, 1)] == [8, 8, 0, 0]
    assert ([node.read_int(path) for path in default_pool], not_passing(node)) == ([0, 0], {})


def test_14_slurm_may_offer_184_of_256_gib_and_no_more(prepared_node):
    def fit_256_gib(node):
        node.machine.set_nodes([(cpus, 128 * KIB_PER_GIB, start) for cpus, _, start in node.nodes])

    node = prepared_node(fit_256_gib, node_gib=130)
    slurm, policy = FakeSlurm(node), {"system_memory": "8G", "hugepages": [{"size": "2M", "share": "64G"}]}
    slurm.fields["RealMemory"] = 256 << 10
    (printed,) = plan(node, policy)["scheduler"]["lines"]
    reserve = int(re.fullmatch("NodeName=n1 MemSpecLimit=([0-9]+)", printed["line"]).group(1))
    assert 182 << 10 < (256 << 10) - reserve <= 184 << 10

    slurm.fields["MemSpecLimit"] = reserve
    assert plan(node, policy)["blockers"] == []
    slurm.fields["MemSpecLimit"] = (72 << 10) - 1
    assert f"Slurm offers {(184 << 10) + 1} MiB" in " ".join(plan(node, policy)["blockers"])


@pytest.mark.parametrize("method", ["acpi", "fake"])
def test_19_system_nodes_below_the_memory_floor_are_refused(tmp_path, method):
    assert "at least 512M" in refusal_for(Machine(tmp_path), virtual_numa=method, system_memory="256M")


def test_20_eight_fake_nodes_count_each_cpu_once_and_no_profile_makes_any(tmp_path):
    machine = Machine(tmp_path)
    splits = [sections_of(plan_for(machine, profile=name)).get("virtual_numa") for name in PROFILES]
    assert [split["method"] for split in splits if split] == ["acpi"]

    # As after numa=fake=4U.
    machine.set_nodes([(machine.sockets[part // 4], 4 * KIB_PER_GIB, part * 4 * GIB) for part in range(8)])
    planned = plan_for(machine, profile="low_noise", housekeeping_cores=2, scheduler="htcondor")
    assert (planned["housekeeping_cpus"], planned["job_cpus"]) == ("0-1,4-5", "2-3,6-7")
    assert planned["scheduler"]["lines"][0]["line"] == "NUM_CPUS = 4"
    assert planned["system_memory_kib"] + planned["job_memory_kib"] == 32 * KIB_PER_GIB


class FourWayWithGpus(FakeKernel):
    """Four sockets, and 32 nodes of GPU memory above their RAM."""

    def _fit(self, shape):
        super()._fit({"sockets": 4})
        gpus = b"".join(struct.pack("<BBI2xQQ4xI8x", 1, 40, n, n * 16 * GIB, 16 * GIB, 1) for n in range(4, 36))
        self._firmware_srat = acpi_table(b"SRAT", self.read_bytes(SRAT)[36:] + gpus)
        distances = bytes(10 if a == b else 21 for a in range(36) for b in range(36))
        self.machine.write("sys/firmware/acpi/tables/SLIT", acpi_table(b"SLIT", struct.pack("<Q", 36) + distances))


@pytest.mark.usefixtures("prepared_node")
@pytest.mark.parametrize("policy", [LOW_NOISE, PARTITIONED], ids=["low_noise", "partitioned"])
def test_21_the_32_gpu_nodes_get_no_pages_and_stay_open_to_jobs(tmp_path, policy):
    node = FourWayWithGpus(tmp_path)
    tune(node, {**policy, "hugepages": [{"size": "2M", "count": 64}]})
    gpus = {number for number, (_, _, start) in enumerate(node.nodes) if start >= 64 * GIB}
    pools = {number: node.read_int(pool_knob(number)) for number in range(len(node.nodes))}
    assert [(bool(node.nodes[number][0]), count) for number, count in pools.items() if count] == [(True, 16)] * 4
    assert len(gpus & node.systemd.allowed("/jobs.slice/job-1.scope")[1]) == 32
    assert not_passing(node) == {}


@needs_data
@needs_controller
def test_30_a_value_that_the_bios_accepts_and_drops_fails_with_the_bmcs_message(node, tmp_path):
    from plugins.plugin_utils import pin_facts
    from plugins.plugin_utils.redfish.bios import RedfishBios
    from tests.controller.fake_bmc import HPE, FakeBmc

    with FakeBmc(HPE, tmp_path) as bmc:
        attributes = {"ProcHyperthreading": "Disabled"}
        policy = resolve(only(bios={"attributes": attributes}, reboot=True, **bmc.variables))

        def planned():
            facts = read_facts(node)
            facts["pins"] = pin_facts.gather(policy.values, facts, [], lambda request: read_pins(node, request))
            return make_plan(policy, facts)

        first = planned()
        assert first["blockers"] == []
        bios_change.begin(Changes(node), first["steps"]["bios"])
        assert RedfishBios(policy.values, {}).queue(attributes, dry_run=False) == attributes
        bmc.discards.update(attributes)
        bmc.reboot()
        node.reboot()
        (blocker,) = planned()["blockers"]
    assert "has had its reboot, and the BIOS has ProcHyperthreading=Enabled, not Disabled" in blocker
    assert "the BMC says: Base.1.0.PropertyValueNotInList ProcHyperthreading" in blocker


def test_32_a_microcode_pin_leaves_the_fallbacks_initramfs_alone(el):
    initramfs = f"/initramfs-{FIRST}.img"
    el.machine.write(f"boot{initramfs}", "the site's init")
    el.machine.write(FILE, update(0x3E))
    tune(el, pinned(revision=0x3E))
    assert (loaded(el)[EARLY], el.boots[-1].initrds[1:]) == (update(0x3E), [initramfs])
    assert el.grub.boot(chosen=f"{MACHINE_ID}-{FIRST}").initrds == [initramfs]
    assert el.read(f"/boot{initramfs}") == "the site's init"


@needs_controller
@pytest.mark.usefixtures("prepared_node")
def test_32_each_pair_of_cpu_and_bios_has_a_canary(tmp_path):
    from tests.controller.simulated_rollout import Rollout

    kinds = {"n1": (7, "1.0"), "n2": (7, "1.0"), "n3": (7, "2.0"), "n4": (6, "1.0"), "n5": (6, "1.0")}
    nodes = {host: FakeKernel(tmp_path / host) for host in kinds}
    for host, (stepping, version) in kinds.items():
        machine = nodes[host].machine
        machine.write("proc/cpuinfo", machine.read("proc/cpuinfo").replace("stepping\t: 7", f"stepping\t: {stepping}"))
        machine.write("sys/class/dmi/id/bios_version", version)
    rollout = Rollout(tmp_path, nodes, {**AUDIT, "scheduler": "none", "max_out": 5})
    assert "first canaries: n1, n3, n4\n" in rollout.survey()


@pytest.mark.parametrize(
    ("boot_id", "systemctl", "is_back"),
    [
        (OLD_BOOT, "true", False),
        (None, "true", False),
        ("", "true", False),
        (NEW_BOOT, "echo Failed to connect to bus >&2; false", False),
        (NEW_BOOT, "echo 91 node-tuning.service start running", False),
        (NEW_BOOT, "true", True),
    ],
    ids=["old-id", "an-error", "no-id", "no-systemd", "still-tuning", "back"],
)
def test_34_only_a_new_boot_id_ends_the_wait_for_a_reboot(tmp_path, boot_id, systemctl, is_back):
    """The role's own command, on a boot id and a systemctl of the test's."""
    task = (Path(__file__).parents[2] / "roles/boot/tasks/reboot.yml").read_text()
    command = " ".join(re.search(r"(?m)^( +)test_command: &\w+ >-\n((?:\1 .*\n)+)", task).group(2).split())
    command = re.sub(r"\{\{ \S+\.boot_id \}\}", OLD_BOOT, command).replace("/proc/sys/kernel/random", ".")
    command = command.replace("/run/", "./")
    if boot_id is not None:
        (tmp_path / "boot_id").write_text(boot_id and f"{boot_id}\n")
    (tmp_path / "systemctl").write_text(f"#!/bin/sh\n{systemctl}\n")
    (tmp_path / "systemctl").chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.defpath}"}
    assert (subprocess.call(["sh", "-c", command], cwd=str(tmp_path), env=environment) == 0) == is_back
    (tmp_path / "node-tuning-trial").mkdir()
    assert (subprocess.call(["sh", "-c", command], cwd=str(tmp_path), env=environment) == 0) == is_back
    assert (tmp_path / "node-tuning-trial/reached").exists() == is_back


@needs_controller
@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ({"state": "MIXED+DRAIN"}, "deferred"),
        ({"state": "IDLE+COMPLETING+DRAIN"}, "deferred"),
        ({"answers": False}, "scheduler silent"),
        ({"state": None}, "done"),
    ],
    ids=["mixed", "completing", "silent", "empty"],
)
def test_35_a_drained_node_is_rebooted_only_when_slurm_calls_it_empty(node, tmp_path, monkeypatch, answer, outcome):
    from plugins.plugin_utils.rollout import turn
    from tests.controller.simulated_rollout import Rollout

    def at_stage(node, stage):
        if stage == "drained":
            vars(node.scheduler).update(answer)

    monkeypatch.setattr(turn, "_PATIENCE_S", 0)
    FakeSlurm(node).agree()
    assert Rollout(tmp_path, {"n1": node}, {**SCHEDULED, "drain_timeout": 0}, at_stage=at_stage).run()["n1"] == outcome
    assert (len(node.boots), node.scheduler.is_closed) == ((2, False) if outcome == "done" else (1, True))
