"""A pinned kernel's way to the default, and the ways back. The package managers are tested in containers."""

import os
import struct
from types import SimpleNamespace

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.drivers.packages.manager import Package
from plugins.module_utils.host.tree import Output
from plugins.module_utils.operations import cli, lifecycle
from plugins.module_utils.operations.kernel_install import prepare, require_harmless
from plugins.module_utils.operations.verify import outcome, verify
from plugins.module_utils.state import store
from plugins.module_utils.state.changes import Changes

from .el_node import FIRST, MACHINE_ID, NEWER, OLDER, add_kernel_files, install_kernel, running
from .machine import RELEASE
from .node_steps import LOW_NOISE, blockers_of_a_reboot, checks, not_passing, only, plan, stage, try_out, tune

SECURE_BOOT = "sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"


def bring(node, policy, install=install_kernel, **files):
    """What the kernel role does, with a function in place of the package manager."""
    step = plan(node, policy)["steps"]["kernel"]
    lifecycle.hold_running_kernel(Changes(node), step["pin"]["release"])
    if step["installs"]:
        install(node, step["pin"]["release"], **files)
    prepare(Changes(node), step["pin"], None, installs=False)


def pin(node, release, **policy):
    bring(node, only(kernel=release, **policy))
    return tune(node, only(kernel=release, **policy))


def warnings(node, policy):
    return " ".join(plan(node, policy)["warnings"])


def test_installing_and_staging_leave_the_next_boot_as_it_was(el):
    bring(el, only(kernel=NEWER))
    assert el.grub.boot().kernel == f"/vmlinuz-{FIRST}"
    stage(el, only(kernel=NEWER))
    assert el.grub.boot().kernel == f"/vmlinuz-{FIRST}"
    assert stage(el, only(kernel=NEWER))[1] == []


def test_an_older_kernel_and_the_tuning_take_one_reboot_and_survive_a_newer_one(el):
    boots, policy = len(el.boots), {**LOW_NOISE, "kernel": OLDER}
    bring(el, policy)
    tune(el, policy)
    assert (len(el.boots), running(el), not_passing(el), stage(el, policy)[1]) == (boots + 1, OLDER, {}, [])
    install_kernel(el, NEWER)
    el.reboot()
    assert (running(el), not_passing(el)) == (OLDER, {})
    assert f"holds back an update: {NEWER}" in warnings(el, policy)


def test_a_package_that_leaves_no_initramfs_and_no_entry_still_boots(el):
    bring(el, only(kernel=OLDER), install=add_kernel_files)
    tune(el, only(kernel=OLDER))
    assert (running(el), el.boots[-1].initrds) == (OLDER, [f"/initramfs-{OLDER}.img"])


def test_under_plain_grub_the_sites_own_entry_for_the_kernel_is_copied(node):
    for release in (RELEASE, "6.1.0-old"):
        add_kernel_files(node, release)
    tune(node, only(kernel="6.1.0-old"))
    assert (node.boots[-1].kernel, node.boots[-1].initrds) == (
        "/boot/vmlinuz-6.1.0-old",
        ["/boot/initrd.img-6.1.0-old"],
    )


@pytest.mark.parametrize("earlier", [only(), LOW_NOISE], ids=["untuned", "tuned"])
@pytest.mark.parametrize("fault", ["panics", "is refused by GRUB"])
def test_a_bad_kernel_is_tried_once_and_stays_barred_without_its_pin(el, earlier, fault):
    tune(el, earlier)
    el.fatal_argument = f"/vmlinuz-{NEWER}"
    el.grub.refused = {el.fatal_argument} if fault != "panics" else set()
    bring(el, only(kernel=NEWER))
    try_out(el, only(kernel=NEWER))
    assert running(el) == FIRST
    assert f"with kernel {NEWER} did not come up" in blockers_of_a_reboot(el, only(kernel=NEWER))
    tune(el, earlier)
    assert f"{NEWER}, has not passed its trial, so {FIRST} boots" in warnings(el, earlier)
    cli.main(["disable"], el)
    el.reboot()
    assert running(el) == FIRST
    install_kernel(el, OLDER)
    el.reboot()
    assert running(el) == OLDER, "the site's next kernel is not held back"


def test_a_kernel_that_came_up_and_was_rejected_is_not_taken_for_the_known_good_one(el):
    bring(el, only(kernel=NEWER))
    lifecycle.reject(Changes(el), try_out(el, only(kernel=NEWER))["id"], "no Lustre mount")
    bring(el, only(kernel=OLDER))
    assert el.grub.boot().kernel == f"/vmlinuz-{FIRST}"


def test_pinning_the_running_kernel_needs_no_reboot(el):
    before = el.grub.config.read_bytes()
    assert (tune(el, only(kernel=FIRST))["id"], not_passing(el), len(el.boots)) == ("base", {}, 2)
    install_kernel(el, NEWER)
    assert el.grub.boot().kernel == f"/vmlinuz-{FIRST}"
    tune(el, only())
    assert (el.grub.boot().kernel, el.grub.config.read_bytes()) == (f"/vmlinuz-{NEWER}", before)
    assert el.names("/var/lib/node-tuning") == ["generations", "seeded-cmdline.json"]


def test_newest_gives_a_routine_update_its_trial(el):
    tune(el, only(kernel="newest"))
    for release in (NEWER, f"{NEWER}+debug", f"{NEWER}+64k_debug", OLDER):
        install_kernel(el, release)
    el.reboot()
    assert (running(el), blockers_of_a_reboot(el, only(kernel="newest"))) == (FIRST, "")
    pin(el, "newest")
    assert "panic=10" in el.boots[-1].arguments
    assert (running(el), not_passing(el)) == (NEWER, {})


def test_newest_holds_the_fallback_though_the_update_came_first(el):
    install_kernel(el, NEWER)
    el.fatal_argument = f"/vmlinuz-{NEWER}"
    bring(el, only(kernel="newest"))
    try_out(el, only(kernel="newest"))
    assert running(el) == FIRST


def test_no_entry_names_a_kernel_that_is_being_removed(el):
    pin(el, OLDER)
    install_kernel(el, NEWER)
    assert cli.main(["refresh-menu", "--without", OLDER], el) == 0
    el.machine.remove(f"boot/vmlinuz-{OLDER}")
    el.reboot()
    assert (running(el), sorted(not_passing(el))) == (
        NEWER,
        [f"kernel.{name}" for name in ("installed", "running", "selected", "usable")],
    )


def test_each_of_the_four_checks_fails_by_itself(el):
    policy = only(kernel={"release": OLDER, "required_modules": "lustre"})
    bring(el, policy, modules=["lustre"])
    tune(el, policy)
    el.machine.remove(f"lib/modules/{OLDER}/extra/lustre.ko.xz")
    assert not_passing(el) == {"kernel.usable": "fail"}
    add_kernel_files(el, OLDER, ["lustre"])
    el.grub.store("node_tuning_default", None)
    el.grub.store("saved_entry", f"EL ({FIRST})")
    assert not_passing(el) == {"kernel.selected": "fail"}
    el.machine.write("proc/sys/kernel/osrelease", FIRST)
    assert checks(el)["kernel.running"].found == FIRST


def test_the_plans_features_are_looked_for_in_the_target_kernel(el):
    policy = {**LOW_NOISE, "kernel": OLDER}
    assert "was not found: the kernel's configuration" in warnings(el, policy)
    bring(el, policy, without=["NO_HZ_FULL"])
    with pytest.raises(TuningError, match=f"kernel {OLDER} was built without CONFIG_NO_HZ_FULL"):
        plan(el, policy)


def test_a_module_that_only_the_running_kernel_has_stops_the_trial(el):
    add_kernel_files(el, FIRST, ["lustre", "mlx5_ib"])
    with pytest.raises(TuningError, match=r"will not be booted: it has no module lustre$"):
        bring(el, only(kernel={"release": OLDER, "required_modules": ["lustre", "mlx5-ib"]}), modules=["mlx5_ib"])
    assert el.grub.boot().kernel == f"/vmlinuz-{FIRST}"


def test_a_damaged_initramfs_stops_the_trial(el):
    install_kernel(el, OLDER)
    el.machine.write(f"boot/initramfs-{OLDER}.img", "usr")
    with pytest.raises(TuningError, match="img is damaged"):
        bring(el, only(kernel=OLDER))


def test_packages_of_another_release_are_named(el):
    with pytest.raises(TuningError, match=f"hold no kernel {OLDER}; /boot has {FIRST}, {NEWER}"):
        bring(el, only(kernel=OLDER), install=lambda node, release: install_kernel(node, NEWER))


def test_a_kernel_that_is_not_there_is_not_armed(el):
    with pytest.raises(TuningError, match="is not installed"):
        try_out(el, only(kernel=OLDER))


def test_a_full_boot_stops_the_installation(el, monkeypatch):
    el.machine.write(f"boot/initramfs-{FIRST}.img", bytes(4 << 20))
    monkeypatch.setattr(os, "statvfs", lambda path: SimpleNamespace(f_bavail=512, f_frsize=4096))
    assert "needs about 5 MiB in /boot, which has 2 MiB free" in plan(el, only(kernel=OLDER))["blockers"][0]
    assert plan(el, only(kernel=FIRST))["blockers"] == []


@pytest.mark.parametrize(
    ("certificate_bytes", "modinfo", "reason"),
    [
        (0, "signer: Site", "its image is not signed"),
        (9, "license: GPL", "module lustre is not signed"),
        (9, "signer: Site", ""),
    ],
)
def test_secure_boot_needs_signatures(el, certificate_bytes, modinfo, reason):
    policy = only(kernel={"release": OLDER, "required_modules": ["lustre"]})
    install_kernel(el, OLDER, modules=["lustre"])
    el.machine.write(SECURE_BOOT, b"\6\0\0\0\1")
    el.machine.write(f"boot/vmlinuz-{OLDER}", struct.pack("<2s58xI4s164xII", b"MZ", 64, b"PE", 4096, certificate_bytes))
    el.programs["modinfo"] = lambda node, argv, stdin: Output(0, modinfo)
    try:
        bring(el, policy)
        message = ""
    except TuningError as error:
        message = str(error).rpartition("and ")[2]
    assert message == reason


def test_booting_a_rejected_kernel_by_hand_does_not_make_it_the_default(el):
    bring(el, only(kernel=NEWER))
    lifecycle.reject(Changes(el), try_out(el, only(kernel=NEWER))["id"], "no Lustre mount")
    assert not_passing(el) == {"kernel.selected": "fail"}
    assert outcome(verify(el, store.running_generation(el), is_on_trial=True))["passed"]
    el.reboot(chosen=f"EL ({NEWER})")
    stage(el, only(kernel=NEWER))
    assert (running(el), el.grub.boot().kernel) == (NEWER, f"/vmlinuz-{FIRST}")
    assert "no Lustre mount" in blockers_of_a_reboot(el, only(kernel=NEWER))


def test_a_pinned_kernel_that_was_removed_comes_back_only_through_a_trial(el):
    pin(el, OLDER)
    for name in (f"vmlinuz-{OLDER}", f"loader/entries/{MACHINE_ID}-{OLDER}.conf"):
        el.machine.remove(f"boot/{name}")
    el.machine.write("etc/default/grub", 'GRUB_CMDLINE_LINUX="a" broken')
    assert cli.main(["refresh-menu"], el) == 0
    el.machine.remove("etc/default/grub")
    el.reboot()
    assert "Run 'node-tuning disable'" in plan(el, only(kernel=OLDER))["blockers"][0]
    cli.main(["disable"], el)
    bring(el, only(kernel=OLDER))
    assert el.grub.boot().kernel == f"/vmlinuz-{FIRST}"
    tune(el, only(kernel=OLDER))
    assert (running(el), not_passing(el)) == (OLDER, {})


def test_a_running_kernel_that_is_gone_is_no_way_back(el):
    el.machine.remove(f"boot/vmlinuz-{FIRST}")
    assert f"{FIRST}, is no longer in /boot" in plan(el, only(kernel=NEWER))["blockers"][0]


def test_the_arguments_of_the_pinned_kernels_own_entry_are_checked(el):
    for release in (OLDER, FIRST):
        install_kernel(el, release)
    entry = f"boot/loader/entries/{MACHINE_ID}-{OLDER}.conf"
    el.machine.write(entry, el.read(entry) + " nohz_full=1-7")
    assert "boots with nohz_full=1-7" in plan(el, {**LOW_NOISE, "kernel": OLDER})["blockers"][0]


@pytest.mark.parametrize("name", ["kmod-lustre-client", "lustre-client-dkms", "nvidia-kmp-default"])
def test_the_known_good_kernel_keeps_its_modules(name):
    require_harmless([Package("kmod-libs", ""), Package("linux-firmware", ""), Package("kernel-core", "4.18-1")], [])
    with pytest.raises(TuningError, match=f"replace {name}, which the known-good kernel may need"):
        require_harmless([Package(name, "")], [])
