"""Microcode pins, on files that are made here. tests/controller has the vendors' real ones."""

import lzma
import re
import struct

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.drivers.firmware.microcode import is_made_up
from plugins.module_utils.host.tree import Output
from plugins.module_utils.operations.compliance import read_standing
from plugins.module_utils.operations.verify import outcome, verify_running
from plugins.module_utils.state import store

from .fake_numa import early_files
from .machine import RELEASE
from .node_steps import PARTITIONED, checks, not_passing, only, plan, tune

FILE, EARLY = "lib/firmware/intel-ucode/06-55-07", "kernel/x86/microcode/GenuineIntel.bin"
CAVEATS = "usr/share/microcode_ctl/ucode_with_caveats"


def update(revision, cpuid=0x50657, platforms=0xBF):
    words = [1, revision, 0x01012020, cpuid, 0, 1, platforms, 976, 1024, *[0] * 247]
    words[4] = -sum(words) % (1 << 32)
    return struct.pack("<256I", *words)


def pinned(**pin):
    return only(microcode=[{"signature": "06-55-07", **pin}])


def show(node, running, bios=None):
    """The fake CPUs start at 0x3c."""
    node.machine.write("proc/cpuinfo", node.read("/proc/cpuinfo").replace("0x3c", hex(running)))
    log = "Linux version 6.12\n" + (f"microcode: Updated early from: {bios:#010x}\n" if bios else "")
    node.programs["dmesg"] = lambda node, argv, stdin: Output(0, log)


def loaded(node):
    return early_files(node.grub.file(node.grub.boot().initrds[0]).read_bytes())


def test_a_pin_that_holds_needs_no_reboot(node):
    node.machine.write(FILE, update(0x3C))
    for pin in ({"revision": 0x3C}, {"minimum": 0x3A}):
        assert (tune(node, pinned(**pin))["id"], not_passing(node)) == ("base", {})


def test_the_pinned_revision_alone_is_loaded_ahead_of_the_distributions(node):
    show(node, 0x3C, bios=0x30)
    node.machine.write("sys/devices/system/cpu/cpu0/microcode/processor_flags", "0x80")
    node.machine.write(FILE, update(0x3A) + update(0x3C) + update(0x3A, platforms=1) + update(0x3A, cpuid=0x50656))
    generation = tune(node, pinned(revision=0x3A))
    assert loaded(node)[EARLY] == update(0x3A)
    assert node.grub.file(node.boots[-1].initrds[0]).read_bytes().index(update(0x3A)) % 16 == 0
    show(node, 0x3A, bios=0x30)
    node.machine.remove(FILE)
    assert (plan(node, pinned(revision=0x3A))["generation"]["id"], not_passing(node)) == (generation["id"], {})


def test_a_newer_package_cannot_slip_past_an_exact_pin(node):
    show(node, 0x3C)
    node.machine.write(FILE, update(0x3E))
    assert plan(node, pinned(revision=0x3C))["kernel_args"] == ["dis_ucode_ldr"]


def test_a_minimum_takes_the_newest_and_gives_each_later_one_a_trial(node):
    node.machine.write(FILE, update(0x3E) + update(0x40))
    tune(node, pinned(minimum=0x3D))
    assert loaded(node)[EARLY] == update(0x40)
    show(node, 0x40, bios=0x3C)
    assert plan(node, pinned(minimum=0x3D))["reboot_reasons"] == []
    node.machine.write(FILE, update(0x41))
    assert plan(node, pinned(minimum=0x3D))["reboot_reasons"] != []


@pytest.mark.parametrize(("running", "bios"), [(0x3C, None), (0x3E, 0x3C)])
def test_a_pin_below_the_bios_needs_a_bios_rollback(node, running, bios):
    show(node, running, bios)
    node.machine.write(FILE, update(0x3A))
    (blocker,) = plan(node, pinned(revision=0x3A))["blockers"]
    assert blocker.startswith("The BIOS has microcode 0x3c.")
    assert "only a BIOS rollback can meet the pin of 0x3a" in blocker


def test_a_revision_that_no_file_has_is_named_with_those_they_have(node):
    node.machine.write(f"{FILE}.initramfs", update(0x3E))
    assert (
        "No file has microcode 0x40 for CPU 06-55-07; they have 0x3e"
        in plan(node, pinned(revision=0x40))["blockers"][0]
    )


def test_one_cpu_with_another_revision_fails(node):
    tune(node, pinned(revision=0x3C))
    node.machine.write("proc/cpuinfo", "0x3d".join(node.read("/proc/cpuinfo").rsplit("0x3c", 1)))
    assert checks(node)["microcode.revision"][1:4] == ("fail", "0x3c", "0x3c on CPUs 0-6, 0x3d on CPUs 7")


def test_another_cpus_pin_is_left_out_with_a_warning(node):
    planned = plan(node, only(microcode={"signature": "06-3f-02", "revision": 0x3A}))
    assert (planned["generation"]["sections"], planned["warnings"]) == (
        {},
        ["node_tuning_microcode has no pin for this CPU, 06-55-07."],
    )


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        (FILE, update(0x3E)[:-8], "cut short"),
        (FILE, update(0x3E)[:-1] + b"\1", "0x3e fails its checksum"),
        (FILE, b"0x00000001, 0x0000003e,\n" * 9, "not a binary microcode file"),
        ("lib/firmware/intel-ucode/all.bin.xz", lzma.compress(update(0x3E))[:-20], "of no use"),
    ],
    ids=["short", "checksum", "text", "xz"],
)
def test_a_damaged_file_is_named(node, name, data, reason):
    node.machine.write(name, data)
    with pytest.raises(TuningError, match=f"{name} is .*{reason}|{name} is {reason}"):
        plan(node, pinned(revision=0x3E))


def test_the_sites_switch_against_loading_is_in_the_way(node):
    node.machine.write(FILE, update(0x3E))
    with pytest.raises(TuningError, match="dis_ucode_ldr contradicts node_tuning_microcode"):
        plan(node, {**pinned(revision=0x3E), "kernel_args": ["dis_ucode_ldr"]})


def test_the_microcode_stays_when_stale_tables_are_withdrawn(node):
    node.machine.write(FILE, update(0x3E))
    generation = tune(node, {**pinned(revision=0x3E), **PARTITIONED})
    node.replace_hardware(node_gib=32)
    assert (store.booted_id(node), [name for name, data in loaded(node).items() if data]) == (generation["id"], [EARLY])


def test_els_late_loader_is_kept_from_undoing_an_exact_pin(node):
    node.machine.write(FILE, update(0x3E))
    node.machine.write("usr/lib/systemd/system/microcode.service", "")
    assert plan(node, pinned(revision=0x3E))["kernel_args"] == ["systemd.mask=microcode.service"]
    assert plan(node, pinned(minimum=0x3E))["kernel_args"] == []


def test_loading_comes_back_when_the_bios_no_longer_meets_the_pin(node):
    show(node, 0x3C)
    node.machine.write(FILE, update(0x3E))
    tune(node, pinned(revision=0x3C))
    show(node, 0x3A)
    node.machine.write(FILE, update(0x3C))
    assert list(plan(node, pinned(revision=0x3C))["generation"]["sections"]["microcode"]["early_files"]) == [EARLY]


def offered(node):
    """The revisions that a pin could have."""
    (blocker,) = plan(node, pinned(revision=0x99))["blockers"]
    return re.search(r"they have (.*?)\. ", blocker).group(1)


def caveat(node, name, revision, config=""):
    node.machine.write(f"{CAVEATS}/{name}/intel-ucode/06-55-07", update(revision))
    node.machine.write(f"{CAVEATS}/{name}/config", f"path intel-ucode/*\n{config}")


def test_an_update_that_el_keeps_in_a_folder_of_its_own_is_loaded(node):
    caveat(node, "intel", 0x3D)
    caveat(node, "06-55-07", 0x3E)
    tune(node, pinned(minimum=0x3D))
    assert loaded(node)[EARLY] == update(0x3E)


def test_an_update_that_el_keeps_apart_cannot_slip_past_an_exact_pin(node):
    show(node, 0x3C)
    caveat(node, "06-55-07", 0x3E)
    assert plan(node, pinned(revision=0x3C))["kernel_args"] == ["dis_ucode_ldr"]


def test_an_update_that_el_disables_counts_only_once_its_own_script_allows_it(node):
    caveat(node, "intel", 0x3D)
    caveat(node, "hangs", 0x3E, "disable early late")
    caveat(node, "usual", 0x3F, "disable late")
    assert offered(node) == "0x3d, 0x3f"
    answer = "cfgs intel hangs usual\nok_cfgs intel hangs\nfail_cfgs usual\n"
    node.programs["/usr/libexec/microcode_ctl/check_caveats"] = lambda *_: Output(1, answer)
    assert offered(node) == "0x3d, 0x3e"


def test_the_other_folders_of_dracut_count_and_el_leaves_out_the_kernels_own(node):
    node.machine.write("lib/firmware/updates/intel-ucode/06-55-07.early", update(0x3D))
    node.machine.write(f"lib/firmware/{RELEASE}/intel-ucode/06-55-07", update(0x3E))
    assert offered(node) == "0x3d, 0x3e"
    caveat(node, "intel", 0x3F)
    assert offered(node) == "0x3d, 0x3f"


@pytest.mark.parametrize("shown", [0xFFFFFFFF, 0x1000065])
@pytest.mark.parametrize("kind", ["minimum", "revision"])
def test_a_revision_that_a_hypervisor_makes_up_is_unknown_and_worth_no_reboot(node, shown, kind):
    show(node, shown)
    node.machine.write(FILE, update(0x5003707))
    policy = pinned(**{kind: 0x5003707})
    planned = plan(node, policy)
    assert (planned["blockers"], planned["reboot_reasons"]) == ([], [])
    assert "The hypervisor hides which microcode runs" in planned["warnings"][0]
    tune(node, policy)
    assert not_passing(node) == {"microcode.revision": "unknown"}
    assert read_standing(node)["faults"] == [], "a rollout would drain the node"
    assert outcome(verify_running(node))["faults"] == [], "a trial would fail"


def test_the_revision_that_kvm_shows_is_real_on_the_cpus_that_had_it():
    assert [is_made_up(0x1000065, family) for family in (0x10, 0x19)] == [False, True]


def test_a_revision_that_the_kernel_does_not_show_is_still_a_fault(node):
    tune(node, pinned(minimum=0x3A))
    node.machine.write("proc/cpuinfo", node.read("/proc/cpuinfo").replace("0x3c", ""))
    assert "does not show which microcode runs" in read_standing(node)["faults"][0]
