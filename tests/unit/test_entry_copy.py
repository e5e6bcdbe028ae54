"""The tuned entry boots what the site's does, whatever other tools write, or a check says that it does not."""

import pytest

from plugins.module_utils.drivers.boot.registry import find_loader
from plugins.module_utils.operations import cli, compliance, verify
from plugins.module_utils.operations.facts import read_facts

from .el_node import FIRST, MACHINE_ID, OLDER, install_kernel
from .fake_tuned import patch_menu
from .machine import SITE_ARGUMENTS
from .node_steps import PARTITIONED, not_passing, only, stage, try_out, tune

AUDIT = only(kernel_args=["audit=0"])
ENTRY = f"boot/loader/entries/{MACHINE_ID}-{FIRST}.conf"
TUNED = {"tuned_params": "skew_tick=1", "tuned_initrd": "/tuned.img"}


def edit_entry(node, old, new):
    assert old in node.read(ENTRY)
    node.machine.write(ENTRY, node.read(ENTRY).replace(old, new))


def stale(node):
    return [check.found for check in verify.verify_running(node) if check.id == "boot_entry" and check.status == "fail"]


@pytest.mark.parametrize("variable", ["kernelopts", "tuned_params", "default_kernelopts"])
@pytest.mark.parametrize(
    ("written", "word", "fact"),
    [
        ('acpi_osi="Windows 2009"', "acpi_osi=Windows 2009", 'acpi_osi="Windows 2009"'),
        (r"memmap=4G\$0x100000000", "memmap=4G$0x100000000", "memmap=4G$0x100000000"),
        ("'memmap=4G$0x10'", "memmap=4G$0x10", "memmap=4G$0x10"),
        ("console=$port", "console=ttyS2", "console=ttyS2"),
    ],
)
def test_script_in_a_variable_gives_the_same_words_as_in_the_sites_entry(el, variable, written, word, fact):
    edit_entry(el, f"options {SITE_ARGUMENTS}", "" if variable == "default_kernelopts" else f"options ${variable}")
    el.grub.store(variable, f"ro {written} quiet ")
    el.grub.store("port", "ttyS2")
    assert el.grub.boot().arguments == ["ro", word, "quiet"]
    assert read_facts(el)["boot"]["site_args"] == ["ro", fact, "quiet"]
    tune(el, AUDIT)
    assert el.grub.boot().arguments[:-1] == ["ro", word, "quiet", "audit=0"]
    assert el.exists("/etc/kernel/cmdline") == (variable == "tuned_params")


def test_an_open_quote_in_a_variable_does_not_break_the_whole_menu(el):
    edit_entry(el, SITE_ARGUMENTS, "$kernelopts")
    tune(el, AUDIT)
    el.grub.store("kernelopts", 'ro a="b')
    assert cli.main(["refresh-menu"], el) == 0
    assert "$kernelopts audit=0" in el.grub.config.read_text()


def test_later_kernels_are_seeded_with_the_sites_own_spelling(el):
    options = r'ro acpi_osi="Windows 2009" memmap=4G\$0x10'
    edit_entry(el, SITE_ARGUMENTS, f"{options} $tuned_params")
    stage(el, AUDIT)
    assert el.read("/etc/kernel/cmdline") == options


def quote_kernelopts(node):
    node.grub.store("kernelopts", 'acpi_osi="Windows 2009"')


def choose_older_kernel(node):
    node.grub.store("saved_entry", f"{MACHINE_ID}-{OLDER}")


@pytest.mark.parametrize(
    ("change", "found"),
    [
        (lambda node: edit_entry(node, " ro ", " ro crashkernel=512M "), "no crashkernel=512M"),
        (lambda node: edit_entry(node, " ro ", " "), "still ro"),
        (lambda node: edit_entry(node, ".img", ".img /extra.img"), "no /extra.img"),
        (lambda node: edit_entry(node, "tty0 console=ttyS1,115200", "ttyS1,115200 console=tty0"), "another order"),
        (quote_kernelopts, 'no acpi_osi="Windows 2009"'),
        (choose_older_kernel, f"no /vmlinuz-{OLDER}"),
    ],
)
def test_a_copy_that_has_fallen_behind_is_named_and_mended_without_a_drain(el, change, found):
    install_kernel(el, OLDER)
    el.grub.store("saved_entry", f"{MACHINE_ID}-{FIRST}")
    el.grub.store("kernelopts", "quiet")
    edit_entry(el, "options ", "options $kernelopts ")
    tune(el, AUDIT)
    assert not_passing(el) == {}
    change(el)
    assert stale(el)[0].startswith(found)
    assert verify.blocking_failures(verify.verify_running(el)) == []
    assert compliance.read_standing(el)["faults"] == []
    stage(el, AUDIT)
    assert not_passing(el) == {}


def test_an_entry_that_a_failed_hook_left_out_is_named(node):
    config = node.grub.config.read_bytes()
    tune(node, AUDIT)
    node.grub.config.write_bytes(config)
    assert stale(node) == ["the entry is missing"]


def test_a_change_during_the_trial_boot_does_not_fail_it(el):
    generation = try_out(el, AUDIT)
    edit_entry(el, " ro ", " ro crashkernel=512M ")
    assert verify.outcome(verify.verify(el, generation, is_on_trial=True, reads_menu=True))["passed"]
    tune(el, AUDIT)
    assert "crashkernel=512M" in el.grub.boot().arguments


def use_tuned(node):
    if node.exists(ENTRY):
        edit_entry(node, SITE_ARGUMENTS, f"{SITE_ARGUMENTS} $tuned_params")
        edit_entry(node, ".img", ".img $tuned_initrd")
    patch_menu(node, **TUNED)


@pytest.mark.parametrize("policy", [AUDIT, PARTITIONED], ids=["arguments", "early initrd"])
@pytest.mark.parametrize("flavour", ["node", "el"])
def test_our_entry_survives_tuneds_bootloader_plugin(request, flavour, policy):
    node = request.getfixturevalue(flavour)
    use_tuned(node)
    generation = tune(node, policy)
    config = node.grub.config.read_bytes()
    patch_menu(node, **TUNED)
    assert node.grub.config.read_bytes() == config
    loaded = node.grub.boot()
    assert (loaded.initrds[-1], loaded.arguments[-1]) == ("/tuned.img", f"node_tuning.generation={generation['id']}")
    assert "skew_tick=1" in loaded.arguments
    assert find_loader(node).kernel_of(generation["id"]) == loaded.kernel.partition("-")[2]


def test_our_arguments_stay_last_where_the_sites_entry_has_only_one_of_tuneds_variables(el):
    edit_entry(el, SITE_ARGUMENTS, f"{SITE_ARGUMENTS} $tuned_params")
    tune(el, AUDIT)
    patch_menu(el, **TUNED)
    assert el.grub.boot().arguments[-3:-1] == ["skew_tick=1", "audit=0"]


def test_tuneds_first_patch_after_the_tuning_is_named(node):
    tune(node, PARTITIONED)
    use_tuned(node)
    assert stale(node) == ["no /tuned.img"]
