"""Out-of-tree modules: built for the kernel to come, and in the way of its boot if they are not."""

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.operations import lifecycle
from plugins.module_utils.operations.dry_run import survey
from plugins.module_utils.operations.jobs import software
from plugins.module_utils.policy.variables import resolve
from plugins.module_utils.state.changes import Changes

from .el_node import FIRST, NEWER, install_kernel, running
from .fake_dkms import XPMEM, FakeDkms
from .node_steps import checks, not_passing, only, plan, stage, tune

POLICY = only(kernel=NEWER, kernel_modules=[XPMEM])


@pytest.fixture
def dkms(el):
    lifecycle.hold_running_kernel(Changes(el), NEWER)
    install_kernel(el, NEWER)
    return FakeDkms(el)


def provide(node, policy=POLICY, dry_run=False):
    changes = Changes(node, dry_run)
    software.provide(changes, plan(node, policy)["generation"])
    return changes.log


def test_it_is_built_for_a_kernel_that_does_not_run_yet_and_loaded_by_its_trial(el, dkms):
    assert provide(el, dry_run=True)
    assert (dkms.installed, "job_software" in survey(el, plan(el, POLICY)["generation"])["work"]) == ([], True)
    provide(el)
    assert (running(el), dkms.installed) == (FIRST, ["xpmem-dkms", f"kernel-devel-uname-r = {NEWER}"])
    assert (provide(el), el.exists("/sys/module/xpmem")) == ([], False)
    assert [line for line in el.lines("/etc/modules-load.d/xpmem.conf") if line[0] == "#"]
    tune(el, POLICY)
    assert (not_passing(el), checks(el)["kernel_modules.xpmem.device"].found[-9:]) == ({}, "mode 0660")


@pytest.mark.parametrize(
    ("fault", "said"),
    [("is_broken", "xpmem is missing.*Bad return status"), ("builds_for_the_running_kernel", f"built for {FIRST}")],
)
def test_a_bad_build_stops_the_run_and_the_boot_role_too(el, dkms, fault, said):
    setattr(dkms, fault, True)
    with pytest.raises(TuningError, match=said):
        provide(el)
    with pytest.raises(TuningError, match=f"kernel {NEWER} will not be booted"):
        lifecycle.arm(Changes(el), stage(el, POLICY)[0]["id"])
    assert el.grub.boot().kernel == f"/vmlinuz-{FIRST}"


def test_a_build_that_fails_inside_the_headers_installation_is_not_blamed_on_them(el, dkms):
    dkms.is_broken = dkms.builds_with_the_headers = True
    with pytest.raises(TuningError, match=r"will not be booted, since module xpmem is missing.*Bad return status"):
        provide(el)
    dkms.is_broken = False
    provide(el)
    assert tune(el, POLICY)["sections"]["kernel"]["release"] == running(el)


def test_a_package_that_would_upgrade_another_is_not_installed(el, dkms):
    dkms.upgraded = "glibc"
    with pytest.raises(TuningError, match="would replace glibc"):
        provide(el)
    assert dkms.installed == []


@pytest.mark.parametrize("written", ["xpmem, knem", ["knem", "xpmem"], [{"name": "xpmem"}, "knem"]])
def test_names_alone_will_do(written):
    assert [each["name"] for each in resolve({"kernel_modules": written}).values["kernel_modules"]] == ["knem", "xpmem"]


@pytest.mark.parametrize(
    "module",
    [
        {"name": "a; reboot"},
        {"name": "a", "packages": "--nodeps"},
        {"name": "a", "group": 'x", RUN+="y'},
        {"name": "a", "group": "hpc", "device": "/dev/../etc/shadow"},
        {"name": "a", "device": "/dev/a"},
        {"packages": "a"},
        ["a-b", "a_b"],
    ],
)
def test_what_could_not_stay_text_or_is_incomplete_is_refused(module):
    with pytest.raises(TuningError, match="node_tuning_kernel_modules"):
        resolve({"kernel_modules": module})
