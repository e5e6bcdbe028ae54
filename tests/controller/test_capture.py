"""A capture gives the node's own plan, for policies that were not known when it was taken, and has no secrets."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.host import redaction
from plugins.module_utils.host.recording import Recorder
from plugins.module_utils.host.tree import Output
from plugins.module_utils.operations import capture
from plugins.plugin_utils.captures import private_copy
from tests.unit import test_microcode as microcode
from tests.unit.conftest import el, node, partitioned, prepared_node
from tests.unit.el_node import FIRST, NEWER, OLDER, install_kernel
from tests.unit.fake_schedulers import KINDS
from tests.unit.job_hooks import WITH_PRESETS, run_a_job_with_a_preset
from tests.unit.netboot import Provisioner
from tests.unit.node_steps import LOW_NOISE, PARTITIONED, only, plan, tune
from tests.unit.scheduled import SCHEDULED, close, every_kind, partition_under
from tests.unit.test_bios_plan import ATTRIBUTES, with_attributes
from tests.unit.test_boot_path import converted
from tests.unit.test_sdboot import debian

from .captured import contents, plan_from, planned_from, take
from .fake_fleet import FakeFleet

__all__ = ["converted", "debian", "el", "node", "partitioned", "prepared_node"]
POLICIES = [
    only(),
    {"profile": "throughput"},
    {**LOW_NOISE, "reboot": True},
    {**PARTITIONED, "reboot": True},
    {**PARTITIONED, "virtual_numa": "fake", "scheduler": "auto"},
    only(hugepages=[{"size": "2M", "count": 64}], kernel_args=["iommu.passthrough=1"]),
]
SECRET = "hunter2Zq"


def require_same_plans(node, directory, *policies):
    path = take(node, directory)
    for policy in policies:
        live, found = plan(node, policy), plan_from(path, policy)
        found["steps"].get("kernel", {}).pop("sources", None)
        assert found == live
    return path


@pytest.mark.parametrize("kind", ["node", "partitioned", "el", "converted", "debian"])
def test_a_capture_gives_the_live_plan(kind, request, tmp_path):
    require_same_plans(request.getfixturevalue(kind), tmp_path, *POLICIES)


def test_of_a_tuned_node_with_systemd_boot(debian, tmp_path):
    tune(debian, PARTITIONED)
    require_same_plans(debian, tmp_path, PARTITIONED, {**LOW_NOISE, "reboot": True})


@every_kind
def test_with_what_the_scheduler_says_and_what_stands_in_the_way_of_a_reboot(kind, node, tmp_path):
    partition_under(kind, node)
    changed = {**SCHEDULED, "housekeeping_cores": 2, "profile": "low_noise", "reboot": True}
    path = require_same_plans(node, tmp_path, SCHEDULED, changed)
    found = plan_from(path, changed)
    assert (bool(found["scheduler"]["disagreements"]), "could start a job" in " ".join(found["blockers"])) == (
        True,
        True,
    )


def test_with_any_kernel_pin(el, tmp_path):
    install_kernel(el, NEWER, modules=["lustre"])
    pins = [FIRST, OLDER, "newest", *({"release": NEWER, "required_modules": [name]} for name in ("lustre", "gpfs"))]
    require_same_plans(el, tmp_path, *(only(kernel=pin, reboot=True) for pin in pins))


def test_an_initramfs_that_is_too_large_to_copy_from_a_directory_is_not_missing(el):
    install_kernel(el, NEWER)
    os.truncate(el.path(f"/boot/initramfs-{NEWER}.img"), private_copy.LARGEST_FILE + 1)
    assert planned_from(el.machine.root, only(kernel=NEWER)).facts["pins"]["kernel"]["faults"] == []


def test_the_free_space_in_boot_is_the_nodes_and_not_the_controllers(el, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "statvfs", lambda path: SimpleNamespace(f_bavail=1, f_frsize=1))
        path = take(el, tmp_path)
    assert "remove an old kernel" in " ".join(plan_from(path, only(kernel=NEWER))["blockers"])


def test_with_a_microcode_pin_and_of_the_kernels_log_only_that(node, tmp_path):
    log = f"Linux version 6.12\nmicrocode: Updated early from: 0x00000030\naudit: cmd={SECRET}\n"
    node.programs["dmesg"] = lambda *_: Output(0, log)
    node.machine.write(microcode.FILE, microcode.update(0x3A) + microcode.update(0x3C))
    path = require_same_plans(node, tmp_path, microcode.pinned(revision=0x3A), microcode.pinned(minimum=0x30))
    assert SECRET.encode() not in b"".join(contents(path).values())


def test_with_bios_attributes_that_the_node_itself_shows(node, tmp_path):
    pins = [{"WakeOnLan": False}, {"smt": False}]
    require_same_plans(with_attributes(node), tmp_path, *(only(bios={"attributes": pin}) for pin in pins))


def test_with_any_sysctl_and_tuneds_profile(node, tmp_path):
    node.machine.write("proc/sys/net/ipv4/conf/eth0.100/rp_filter", 1)
    node.machine.write("proc/sys/net/core/somaxconn", 128)
    node.machine.write("etc/sysctl.d/50-site.conf", "net.core.somaxconn = 256")
    node.machine.write("etc/tuned/active_profile", "site")
    node.machine.write("etc/tuned/site/tuned.conf", "[sysctl]\nvm.swappiness=30")
    node.machine.write("run/tuned/tuned.pid", 5)
    sysctl = {"net.ipv4.conf.*.rp_filter": 2, "net.core.somaxconn": ">1024", "net.core.not_there": 1}
    require_same_plans(node, tmp_path, only(sysctl=sysctl), LOW_NOISE)


def test_of_a_diskless_node(node, tmp_path):
    Provisioner(node)
    node.reboot()
    require_same_plans(node, tmp_path, LOW_NOISE, PARTITIONED)


def test_a_masked_unit_stays_masked(node, tmp_path):
    node.machine.write("usr/lib/systemd/system/slurmd.service", "")
    Path(node.path("/etc/systemd/system")).mkdir(parents=True, exist_ok=True)
    os.symlink("/dev/null", node.path("/etc/systemd/system/slurmd.service"))
    assert planned_from(take(node, tmp_path), only()).facts["services"]["schedulers"] == {}


def test_the_c_library_is_the_nodes_and_not_the_controllers(node, tmp_path, monkeypatch):
    path = take(node, tmp_path)
    monkeypatch.setattr(os, "confstr", lambda name: "glibc 2.17")
    facts = planned_from(path, only()).facts
    assert (facts["job_support"]["glibc"], facts["is_capture"], facts["is_booted"]) == ("2.41", True, False)


def test_a_file_in_sys_that_was_not_read_is_named_and_not_taken_for_missing(node, tmp_path):
    node.machine.write("sys/module/lustre/parameters/threads", 4)
    policy = only(sysfs={"/sys/module/lustre/parameters/threads": 8})
    found = plan_from(take(node, tmp_path), policy)
    assert ("The capture lacks /sys/module/lustre/parameters/threads" in found["warnings"][-1], found["blockers"]) == (
        True,
        [],
    )
    assert plan_from(take(node, tmp_path, policy), policy) == plan(node, policy)


def test_a_bios_attribute_with_free_text_stays_on_the_node(node, tmp_path):
    with_attributes(node).machine.write(f"{ATTRIBUTES}/Tag/current_value", SECRET)
    node.machine.write(f"{ATTRIBUTES}/Tag/type", "string")
    with pytest.raises(TuningError, match=r"the capture lacks \S+/Tag/current_value"):
        plan_from(take(node, tmp_path), only(bios={"attributes": {"Tag": "x"}}))


def files_of(node):
    return {path: path.is_file() and path.read_bytes() for path in node.machine.root.rglob("*")}


def test_a_node_full_of_secrets_gives_none_away_and_still_its_plan(node, tmp_path):
    arguments = f"netroot=iscsi:me:{SECRET}@10.0.0.1::::iqn rd.iscsi.password={SECRET} ks=http://me:{SECRET}@a/b"
    config = node.grub.config.read_text().replace(" ro ", f" ro {arguments} ")
    node.grub.config.write_text(f"{config}\npassword_pbkdf2 root grub.pbkdf2.sha512.10000.{SECRET}\n")
    node.machine.write("etc/default/grub", f'GRUB_CMDLINE_LINUX="{arguments}"')
    node.machine.write("etc/systemd/system.conf", f"DefaultEnvironment=A={SECRET}")
    node.reboot()
    KINDS[0](node).agree()
    policy = {**SCHEDULED, "resume_command": f"open-node {SECRET}"}
    close(node, resume_command=policy["resume_command"])
    tune(node, policy)
    for path in ("etc/munge/munge.key", "etc/ssh/ssh_host_rsa_key", "proc/4242/environ", "proc/4242/cmdline"):
        node.machine.write(path, SECRET)
    node.machine.write("proc/4242/comm", "slurmstepd")
    before = files_of(node)
    holders = {path.name for path, data in before.items() if data and SECRET.encode() in data}
    assert holders > {"grub.cfg", "grub", "cmdline", "system.conf"}
    path = require_same_plans(node, tmp_path, policy, {**policy, "profile": "low_noise", "reboot": True})
    assert [name for name, data in contents(path).items() if SECRET.encode() in data] == []
    assert files_of(node) == before


def test_a_sites_state_command_is_answered_and_not_kept(node, tmp_path, monkeypatch):
    monkeypatch.setattr(node, "run_with_profile", lambda argv: Output(0, "open") if "sh" in argv else Output(127, ""))
    commands = {f"{name}_command": f"{name} {SECRET}" for name in ("state", "drain", "resume")}
    policy = {**LOW_NOISE, "reboot": True, **commands}
    path = take(node, tmp_path, policy)
    assert plan_from(path, policy) == plan(node, policy)
    assert "the scheduler says open" in plan_from(path, policy)["blockers"][0]
    assert SECRET.encode() not in b"".join(contents(path).values())


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("/boot/grub2/user.cfg", "GRUB2_PASSWORD=grub.pbkdf2.sha512.10000.@"),
        ("/boot/grub/grub.cfg", "  password admin @"),
        ("/boot/grub/grub.cfg", "# password admin 'two @'"),
        ("/boot/grub/grub.cfg", "cryptomount -u 12ab -p @"),
        ("/boot/grub2/grubenv", "kernelopts=ro iscsi_in_password=@ quiet"),
        ("/boot/loader/entries/a.conf", 'options sshkey="ssh-rsa @" quiet'),
        ("/etc/default/grub", r'GRUB_CMDLINE_LINUX="rootpw=\"a @\" quiet"'),
        ("/proc/cmdline", "systemd.set_credential=root:@ systemd.setenv=A=@ wwinit.token=@"),
        ("/proc/cmdline", "root=live:https://a.example/image?sig=@"),
        ("/proc/cmdline", "site.secrets=@ join_tokens=@ passwords=@ api_keys=@"),
        ("/proc/mounts", "//a/b /b cifs rw,password=@ 0 0"),
        ("/etc/yum.repos.d/site.repo", "baseurl=https://me:@@a.example/el9\nproxy_password = a @"),
        ("/etc/systemd/system/a.service", 'Environment="A=b" \\\n  B=@\nExecStart=/bin/a -p @'),
        ("/etc/sysctl.d/a.conf", "net.ipv4.tcp_fastopen_key = @"),
        ("/etc/tuned/a/tuned.conf", "-----BEGIN RSA PRIVATE KEY-----\n@\n-----END RSA PRIVATE KEY-----"),
        ("/sys/module/a/parameters/chap_secret", "@"),
        ("/var/lib/node-tuning/history.json", '{"current": {"hardware": [{"set": {"health_command": "a @"}}]}}'),
        ("/var/lib/node-tuning/drain.json", '{"settings": {"drain_command": "cut short @'),
    ],
)
def test_a_secret_is_masked_and_the_length_stays(path, text):
    data = text.replace("@@", "\0").replace("@", SECRET).replace("\0", f"{SECRET}@").encode()
    kept = redaction.of_file(path, data)
    assert (SECRET.encode() in kept, len(kept)) == (False, len(data))


def test_so_it_is_in_the_command_line_of_an_efi_boot_entry():
    entry = b"\7\0\0\0\x7f\xff\4\0" + f"ro rd.iscsi.password={SECRET} quiet".encode("utf-16-le")
    kept = redaction.of_file("/sys/firmware/efi/efivars/Boot0001-8be4df61", entry)
    assert kept == entry.replace(SECRET.encode("utf-16-le"), b"*\0" * len(SECRET))


@pytest.mark.parametrize(
    "path",
    [
        "/etc/munge/munge.key",
        "/etc/krb5.keytab",
        "/proc/1/environ",
        "/sys/firmware/acpi/tables/iBFT",
        "/sys/firmware/efi/efivars/Attempt 1-59324945",
        "/sys/firmware/efi/efivars/LoaderSystemToken-4a67b082",
        "/boot/efi/EFI/Linux/with-an-initramfs.efi",
    ],
)
def test_some_files_are_left_out_whoever_reads_them(path, node, tmp_path):
    node.machine.write(path, b"\0" * ("firmware/acpi" in path or path.endswith(".efi")) + SECRET.encode())
    recorder = Recorder(node)
    recorder.read(path)
    (tmp_path / "a.tar.gz").write_bytes(recorder.pack("top", []))
    assert contents(tmp_path / "a.tar.gz")[path[1:]] == b""


def test_arguments_that_only_sound_secret_stay():
    line = "iommu.passthrough=1 arm-smmu.disable_bypass=0 vconsole.keymap=de rd.luks.uuid=12ab root=UUID=12 a.key=off"
    assert redaction.of_text(line) == line


def test_the_playbook_brings_back_what_plan_yml_takes(partitioned, tmp_path):
    fleet = FakeFleet(tmp_path, {"n1": partitioned}, **PARTITIONED)
    archive, report = fleet.reports / "captures/n1.tar.gz", fleet.reports / "n1.json"
    assert (fleet.run("playbooks/capture.yml", "--check")[0], archive.exists()) == (0, False)
    status, output = fleet.run("playbooks/capture.yml")
    assert (status, fleet.calls, "changed=0" in output, "may differ" in output) == (0, ["node_capture"], True, False)
    assert (f"Capture: {archive}" in output, archive.parent.stat().st_mode & 0o077) == (True, 0)
    assert fleet.run("playbooks/plan.yml")[0] == 0
    live = json.loads(report.read_text())["plan"]
    report.unlink()
    assert (fleet.run("playbooks/plan.yml", "-e", f"node_tuning_root={archive}")[0], fleet.calls) == (0, [])
    assert json.loads(report.read_text())["plan"] == live


def test_the_playbook_names_a_fact_that_was_not_read_through_the_host(node, tmp_path, monkeypatch):
    read_facts = capture.read_facts
    monkeypatch.setattr(capture, "read_facts", lambda *given: {**read_facts(*given), "mitigations": {"a": "b"}})
    status, output = FakeFleet(tmp_path, {"n1": node}).run("playbooks/capture.yml")
    assert (status, "these facts come out otherwise: mitigations." in output) == (0, True)


@pytest.mark.parametrize("name", ["migration_cost_ns", "numa_balancing/scan_size_mb"])
def test_the_schedulers_settings_in_debugfs_are_not_dropped_with_the_rest_of_it(node, tmp_path, name):
    node.machine.write(f"sys/kernel/debug/sched/{name}", 256)
    facts = planned_from(take(node, tmp_path), only()).facts
    assert facts["settings"][f"/sys/kernel/debug/sched/{name}"]["now"] == "256"


def test_a_jobs_preset_is_not_taken_for_the_nodes_own_values(prepared_node, tmp_path):
    require_same_plans(prepared_node(run_a_job_with_a_preset), tmp_path, WITH_PRESETS)
