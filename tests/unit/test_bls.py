"""Generations on a node that boots BLS entries, judged by what GRUB then loads."""

import re

import pytest

from plugins.module_utils.drivers.boot.registry import find_loader
from plugins.module_utils.operations import cli
from plugins.module_utils.operations.facts import read_facts

from .checkpoint import snapshot
from .el_node import FIRST, MACHINE_ID, NEWER, OLDER, install_kernel, running, use_bls
from .machine import DATA, SITE_ARGUMENTS, needs_data
from .node_steps import (
    PARTITIONED,
    blockers_of_a_reboot,
    booted_arguments,
    not_passing,
    only,
    plan,
    stage,
    try_out,
    tune,
)

AUDIT = only(kernel_args=["audit=0"])
BOOT = DATA / "boot"
ENTRY = f"boot/loader/entries/{MACHINE_ID}-{FIRST}.conf"


def cases(pattern):
    return pytest.mark.parametrize("path", sorted(BOOT.glob(pattern)), ids=lambda path: path.name)


def sites_files(node):
    files = {**snapshot(node, "/boot"), **(snapshot(node, "/etc") if node.exists("/etc") else {})}
    return {path: data for path, (_, data) in files.items() if data and not path.endswith(("grub.cfg", "grubenv"))}


def assert_a_round_trip_keeps_the_sites(node):
    """Tune, check the boot against the site's own, and take it all back."""
    node.reboot()
    site, files, config, environment = (
        node.boots[-1],
        sites_files(node),
        node.grub.config.read_bytes(),
        node.grub.environment(),
    )
    assert read_facts(node)["boot"]["site_args"] == site.arguments
    generation = tune(node, AUDIT)
    assert stage(node, AUDIT)[1] == []
    node.reboot()
    ours = node.boots[-1]
    assert ours.arguments == [*site.arguments, "audit=0", f"node_tuning.generation={generation['id']}"]
    assert (ours.kernel, ours.initrds) == (site.kernel, site.initrds)
    tune(node, only())
    assert files.items() <= sites_files(node).items()
    assert node.grub.config.read_bytes() == config
    assert {**node.grub.environment(), "next_entry": ""} == {**environment, "next_entry": ""}


@needs_data
@cases("bls/*")
@pytest.mark.parametrize("listed", ["rhel8.4-tuned.list", "rhel9.6.list"])
def test_each_real_entry_with_each_real_environment(node, path, listed):
    use_bls(node)
    node.machine.write(f"boot/loader/entries/{path.name}", path.read_bytes())
    for line in (BOOT / "grubenv" / listed).read_text().splitlines():
        node.grub.store(*line.split("=", 1))
    assert_a_round_trip_keeps_the_sites(node)


@needs_data
@pytest.mark.parametrize("name", ["rhel9.1.txt", "rhel9.6-tuned.txt", "rhel7.5.txt"])
def test_the_entries_that_grubby_lists(node, name):
    use_bls(node)
    listed = re.findall(
        r'kernel="?([^"\n]+)"?\nargs="(.*)"\nroot="?([^"\n]+)"?\ninitrd="?([^"\n]+)',
        (BOOT / "grubby" / name).read_text(),
    )
    assert listed
    for kernel, arguments, root, initrd in listed:
        text = f"title EL\nlinux {kernel}\ninitrd {initrd}\noptions root={root} {arguments}"
        node.machine.write(f"boot/loader/entries/{MACHINE_ID}-{kernel.partition('-')[2]}.conf", text)
    assert_a_round_trip_keeps_the_sites(node)


@needs_data
@cases("default-grub/*")
@pytest.mark.parametrize("flavour", ["node", "el"])
def test_each_real_defaults_file_stays_and_the_broken_one_is_named(request, flavour, path):
    node = request.getfixturevalue(flavour)
    node.machine.write("etc/default/grub", path.read_bytes())
    if "broken" in path.name:
        assert "/etc/default/grub is broken: GRUB_CMDLINE_LINUX has words after" in plan(node, AUDIT)["blockers"][0]
    else:
        assert_a_round_trip_keeps_the_sites(node)


@needs_data
@cases("ubuntu-*")
def test_ubuntus_defaults_and_drop_ins_stay(node, path):
    for file in filter(lambda each: each.is_file(), path.rglob("*")):
        node.machine.write(str(file.relative_to(path)), file.read_bytes())
    assert_a_round_trip_keeps_the_sites(node)


@needs_data
@cases("kernel-cmdline/*")
def test_the_sites_kernel_cmdline_stays(el, path):
    el.machine.write("etc/kernel/cmdline", path.read_bytes())
    assert_a_round_trip_keeps_the_sites(el)


@needs_data
def test_a_saved_entry_that_names_no_entry_stays(el):
    el.grub.environment_file.write_bytes((BOOT / "grubenv/rhel7.9.grubenv").read_bytes())
    assert_a_round_trip_keeps_the_sites(el)


def test_the_tables_come_first_and_a_failed_trial_returns(el):
    el.grub.store("early_initrd", "site.img")
    generation = tune(el, PARTITIONED)
    assert el.boots[-1].initrds == [f"/node-tuning-{generation['id']}.cpio", "/site.img", f"/initramfs-{FIRST}.img"]
    el.fatal_argument = "audit=0"
    try_out(el, AUDIT)
    assert (len(el.nodes), not_passing(el)) == (4, {})


def test_kernelopts_and_tuned_params_stay_live(el):
    el.machine.write(ENTRY, el.read(ENTRY).replace(SITE_ARGUMENTS, "$kernelopts $tuned_params"))
    tune(el, AUDIT)
    el.grub.store("kernelopts", "root=/dev/new")
    el.grub.store("tuned_params", "skew_tick=1")
    assert el.grub.boot().arguments[:3] == ["root=/dev/new", "skew_tick=1", "audit=0"]
    assert not el.exists("/etc/kernel/cmdline")


def test_a_kernel_installed_before_or_after_the_reboot_inherits_the_tuning(el):
    stage(el, AUDIT)
    install_kernel(el, OLDER)
    el.reboot()
    tune(el, AUDIT)
    install_kernel(el, NEWER)
    el.reboot()
    assert (running(el), booted_arguments(el).count("audit=0")) == (NEWER, 1)
    el.reboot(chosen=f"{MACHINE_ID}-{NEWER}")
    assert booted_arguments(el) == SITE_ARGUMENTS


def test_the_hook_makes_the_same_bytes_as_staging(el, monkeypatch, capsysbinary):
    install_kernel(el, OLDER)
    tune(el, PARTITIONED)
    monkeypatch.setenv("GRUB_DEFAULT", "saved")
    assert cli.main(["grub-entries", "--bls"], el) == 0
    section = el.grub.config.read_bytes().partition(b"### BEGIN /etc/grub.d/99_node_tuning ###\n")[2]
    assert section.startswith(capsysbinary.readouterr().out + b"### END")


def test_a_lost_saved_entry_means_the_newest(el):
    for release in (NEWER, OLDER):
        install_kernel(el, release)
    assert find_loader(el).site_entry()["kernel_release"] == OLDER
    el.grub.store("saved_entry", None)
    assert find_loader(el).site_entry()["kernel_release"] == NEWER


@pytest.mark.parametrize(
    ("boot", "needs_consent"), [("/dev/sda1", False), ("/dev/mapper/vg-boot", True), ("/dev/md0", True)]
)
def test_only_grubenvs_own_device_decides_whether_a_trial_would_stick(el, boot, needs_consent):
    el.machine.write("proc/mounts", f"/dev/mapper/vg-root / xfs rw 0 0\n{boot} /boot xfs rw 0 0")
    assert ("node_tuning_reboot_without_fallback" in blockers_of_a_reboot(el, AUDIT)) == needs_consent
    assert blockers_of_a_reboot(el, AUDIT, reboot_without_fallback=True) == ""


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("kernelopts", "x" * 880, "grubenv is too full"),
        ("saved_entry", "uefi-firmware", "'UEFI Firmware Settings', is not in"),
    ],
)
def test_an_environment_that_cannot_work_is_named(el, name, value, reason):
    el.grub.store(name, value)
    assert reason in plan(el, AUDIT)["blockers"][0]
