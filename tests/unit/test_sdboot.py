"""Generations on a node that boots with systemd-boot, judged by what it then starts."""

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.drivers.boot import cmdline_seed, menu
from plugins.module_utils.drivers.boot.registry import find_loader
from plugins.module_utils.host import boot_partitions
from plugins.module_utils.host.tree import Host
from plugins.module_utils.operations import boot_check, cli, lifecycle
from plugins.module_utils.operations.facts import read_facts
from plugins.module_utils.state import store
from plugins.module_utils.state.changes import Changes
from plugins.module_utils.state.trial import TRIAL_ARGUMENTS

from . import efi_node
from .checkpoint import Checkpoint, snapshot
from .el_node import add_kernel_files, running
from .fake_sdboot import (
    EFIVARS,
    FIRST,
    NEWER,
    OLDER,
    TOKEN,
    entry_path,
    install_kernel,
    remove_kernel,
    use_systemd_boot,
)
from .machine import SITE_ARGUMENTS
from .node_steps import (
    LOW_NOISE,
    PARTITIONED,
    blockers_of_a_reboot,
    checks,
    not_passing,
    only,
    plan,
    stage,
    try_out,
    tune,
)
from .test_kernel_pin import bring

AUDIT, QUIET = only(kernel_args=["audit=0"]), only(kernel_args=["quiet"])
SITE = [*SITE_ARGUMENTS.split(), f"systemd.machine_id={TOKEN}"]
LAYOUTS = [("boot/efi", None), ("efi", None), ("boot", None), ("efi", "boot")]


@pytest.fixture
def debian(prepared_node):
    return prepared_node(use_systemd_boot)


def configure(node, text):
    node.machine.write(f"{node.grub.esp}/loader/loader.conf", text)


def next_boot(node):
    node.reboot()
    return store.booted_id(node), running(node)


def partitions_and_variables(node):
    return {
        path: data for top in (node.grub.esp, node.grub.home, EFIVARS) for path, data in snapshot(node, top).items()
    }


def arm(node, policy):
    generation = stage(node, policy)[0]["id"]
    lifecycle.arm(Changes(node), generation)
    return generation


@pytest.mark.parametrize(("esp", "xbootldr"), LAYOUTS)
def test_a_generation_is_tried_promoted_and_rolled_back_without_a_trace(node, esp, xbootldr):
    use_systemd_boot(node, esp, xbootldr)
    before, site = partitions_and_variables(node), node.boots[-1]
    assert read_facts(node)["boot"]["site_args"] == SITE
    generation = tune(node, PARTITIONED)["id"]
    assert (next_boot(node), not_passing(node), stage(node, PARTITIONED)[1]) == ((generation, FIRST), {}, [])
    assert node.boots[-1].initrds == [f"/node-tuning-{generation}.cpio", *site.initrds]
    node.reboot(f"{TOKEN}-*")
    assert node.boots[-1] == site
    node.reboot()
    tune(node, only())
    node.reboot()
    cmdline_seed.remove(Changes(node))
    assert (partitions_and_variables(node), node.boots[-1], node.exists("/etc/kernel/cmdline")) == (before, site, False)


def test_only_the_one_time_boot_has_the_trials_arguments(debian):
    generation = stage(debian, AUDIT)[0]
    ours, loader = ["audit=0", f"node_tuning.generation={generation['id']}"], find_loader(debian)
    (entry,) = menu.entries(debian, [generation], None)
    loader.set_entries(Changes(debian), [entry._replace(trial_arguments=("softlockup_panic=1",))])
    loader.set_default(Changes(debian), generation["id"])
    loader.arm(Changes(debian), generation["id"])
    assert debian.grub.boot().arguments == [*SITE, *ours, *TRIAL_ARGUMENTS, "softlockup_panic=1"]
    assert debian.grub.boot().arguments == [*SITE, *ours]
    loader.set_entries(Changes(debian), [entry])
    assert [name for name in debian.names("/boot/efi/loader/entries") if "trial" in name] == []


def test_a_trial_that_panics_returns_to_the_previous_generation(debian):
    previous, debian.fatal_argument = tune(debian, AUDIT)["id"], "quiet"
    failed = try_out(debian, QUIET)["id"]
    assert (store.booted_id(debian), read_facts(debian)["state"]["failed_trial"]["generation"]) == (previous, failed)
    assert find_loader(debian).ignored_trial(failed) is None


def test_an_armed_trial_survives_a_run_that_changes_nothing_and_a_new_kernel(debian):
    generation = arm(debian, AUDIT)
    stage(debian, AUDIT)
    assert stage(debian, AUDIT)[1] == []
    install_kernel(debian, NEWER)
    assert (next_boot(debian), "panic=10" in debian.boots[-1].arguments) == ((generation, NEWER), True)
    assert next_boot(debian) == ("base", NEWER)


@pytest.mark.parametrize("sort_key", ["debian", None])
@pytest.mark.parametrize("text", ["", "default *", "default *.conf", "default *-*", "default gone", "default @saved"])
def test_a_staged_entry_is_never_the_default_by_order_or_pattern(node, text, sort_key):
    use_systemd_boot(node, sort_key=sort_key)
    configure(node, text)
    arm(node, LOW_NOISE)
    assert find_loader(node).default() == "base"
    node.reboot()
    assert next_boot(node) == ("base", FIRST)


def test_a_pattern_that_only_our_entry_would_match_is_refused(debian):
    configure(debian, "default *node*")
    assert "matches none of the site's entries" in plan(debian, AUDIT)["blockers"][0]
    configure(debian, f"default *{plan(debian, AUDIT)['generation']['id']}*")
    with pytest.raises(TuningError, match="matches none of the site's entries"):
        stage(debian, AUDIT)
    assert next_boot(debian) == ("base", FIRST)


def choose_in_loader_conf(node, name):
    configure(node, f"default {name}")


def choose_with_bootctl(node, name):
    node.grub.set("LoaderEntryDefault", name.upper())


def save_by_loader_conf(node, name):
    configure(node, "default @saved")
    node.reboot(name)


def save_by_bootctl(node, name):
    node.grub.set("LoaderEntryDefault", "@saved")
    node.reboot(name)


@pytest.mark.parametrize("choose", [choose_in_loader_conf, choose_with_bootctl, save_by_loader_conf, save_by_bootctl])
def test_the_sites_own_default_is_copied_kept_and_restored(debian, choose):
    install_kernel(debian, NEWER)
    choose(debian, f"{TOKEN}-{FIRST}.conf")
    debian.reboot()
    before, generation = partitions_and_variables(debian), tune(debian, AUDIT)["id"]
    debian.reboot()
    assert (stage(debian, AUDIT)[1], next_boot(debian)) == ([], (generation, FIRST))
    tune(debian, only())
    assert (next_boot(debian), partitions_and_variables(debian)) == (("base", FIRST), before)


def test_a_default_that_the_site_sets_on_a_tuned_node_is_the_one_that_stays(debian):
    install_kernel(debian, OLDER)
    tune(debian, AUDIT)
    debian.grub.set("LoaderEntryDefault", f"{TOKEN}-{OLDER}.conf")
    assert read_facts(debian)["boot"]["default"] == "base"
    assert cli.main(["disable"], debian) == 0
    assert next_boot(debian) == ("base", OLDER)


def test_disable_takes_back_our_entry_where_saved_has_kept_it(debian):
    configure(debian, "default @saved")
    generation = stage(debian, AUDIT)[0]["id"]
    debian.reboot(f"*{generation}.conf")
    assert find_loader(debian).default() == generation
    assert cli.main(["disable"], debian) == 0
    assert next_boot(debian) == ("base", FIRST)


def test_a_later_kernel_inherits_the_tuning_and_its_own_entry_does_not(debian):
    generation = tune(debian, LOW_NOISE)["id"]
    install_kernel(debian, NEWER, counter="+3")
    assert (next_boot(debian), not_passing(debian)) == ((generation, NEWER), {})
    debian.reboot(f"{TOKEN}-{NEWER}.conf")
    assert debian.boots[-1].arguments == SITE
    assert debian.read("/etc/kernel/cmdline") == SITE_ARGUMENTS


def test_the_tuning_returns_to_the_older_kernel_when_the_newer_is_removed(debian):
    generation = tune(debian, AUDIT)["id"]
    install_kernel(debian, NEWER)
    remove_kernel(debian, NEWER)
    assert next_boot(debian) == (generation, FIRST)


def test_the_sites_own_kernel_command_line_file_stays(debian):
    debian.machine.write("usr/lib/kernel/cmdline", "root=/dev/sda1")
    tune(debian, AUDIT)
    assert not debian.exists("/etc/kernel/cmdline")


def test_a_kernel_that_boot_counting_has_given_up_is_not_copied(debian):
    install_kernel(debian, NEWER, counter="+0-3")
    assert (tune(debian, AUDIT)["id"], FIRST) == next_boot(debian)


@pytest.mark.parametrize("in_boot", [True, False])
def test_a_pinned_kernel_becomes_the_default_only_after_its_trial(node, in_boot):
    use_systemd_boot(node, in_boot=in_boot)
    policy = {**AUDIT, "kernel": NEWER}
    bring(node, policy, install_kernel, in_boot=in_boot)
    assert next_boot(node) == ("base", FIRST)
    generation = tune(node, policy)["id"]
    install_kernel(node, "6.13.0-lab", in_boot=in_boot)
    assert (next_boot(node), not_passing(node), stage(node, policy)[1]) == ((generation, NEWER), {}, [])


def test_a_pinned_kernel_that_panics_stays_barred_until_it_is_removed(debian):
    debian.fatal_argument = f"/vmlinuz-{NEWER}"
    bring(debian, only(kernel=NEWER), install_kernel)
    try_out(debian, only(kernel=NEWER))
    assert running(debian) == FIRST
    stage(debian, only())
    assert next_boot(debian) == ("base", FIRST)
    remove_kernel(debian, NEWER)
    stage(debian, only())
    assert (debian.grub.get("LoaderEntryDefault"), len(debian.names("/boot/efi/loader/entries"))) == (None, 1)


def test_a_pinned_kernel_without_an_entry_is_named(debian):
    add_kernel_files(debian, NEWER)
    with pytest.raises(TuningError, match=f"run 'kernel-install add {NEWER} /boot/vmlinuz-{NEWER}'"):
        stage(debian, only(kernel=NEWER), dry_run=True)


def test_check_mode_shows_what_a_run_writes_and_writes_nothing(debian):
    before, foreseen = snapshot(debian), stage(debian, PARTITIONED, dry_run=True)[1]
    assert snapshot(debian) == before
    assert foreseen == stage(debian, PARTITIONED)[1]


def test_a_capture_has_the_boot_facts_of_the_live_node(debian):
    tune(debian, AUDIT)
    arm(debian, QUIET)
    assert read_facts(Host(debian.root))["boot"] == read_facts(debian)["boot"]


def test_an_entry_never_names_an_early_initrd_that_is_gone(debian):
    generation = tune(debian, PARTITIONED)["id"]
    debian.machine.remove(f"boot/efi/node-tuning-{generation}.cpio")
    assert cli.main(["refresh-menu"], debian) == 0
    assert next_boot(debian) == (generation, FIRST)


def test_the_node_boots_after_its_stale_tables_were_withdrawn(debian):
    generation = tune(debian, PARTITIONED)
    lifecycle.withdraw_tables(Changes(debian), generation)
    assert next_boot(debian) == (generation["id"], FIRST)


def test_the_sites_one_time_boot_is_named_and_left(debian):
    debian.grub.set("LoaderEntryOneShot", "auto-reboot-to-firmware-setup")
    assert "'auto-reboot-to-firmware-setup' for the next boot" in plan(debian, {**AUDIT, "reboot": True})["blockers"][0]
    stage(debian, AUDIT)
    assert debian.grub.get("LoaderEntryOneShot") == "auto-reboot-to-firmware-setup"


def test_a_trial_that_the_loader_never_saw_is_told_from_one_that_ran(debian):
    generation, loader = arm(debian, AUDIT), find_loader(debian)
    assert "LoaderEntryOneShot is still set" in loader.ignored_trial(generation)
    listed = debian.grub.get("LoaderEntries")
    debian.reboot()
    assert loader.ignored_trial(generation) is None
    debian.grub.set("LoaderEntries", listed)
    debian.grub.set("LoaderEntrySelected", f"{TOKEN}-{FIRST}.conf")
    assert "menu lacked /boot/efi/loader/entries/" in loader.ignored_trial(generation)


def test_a_trial_that_is_called_off_does_not_boot(debian):
    generation = arm(debian, AUDIT)
    lifecycle.reject(Changes(debian), generation, "stopped")
    assert next_boot(debian) == ("base", FIRST)


def test_words_for_init_stay_last(debian):
    path = entry_path(debian, FIRST)
    debian.machine.write(path, debian.machine.read(path) + "\noptions -- single")
    generation = tune(debian, AUDIT)["id"]
    assert debian.grub.boot().arguments == [*SITE, "audit=0", f"node_tuning.generation={generation}", "--", "single"]


class Killed(Exception):
    pass


class Dying(Changes):
    """Each write is noted before it is made."""

    def __init__(self, host, writes):
        super().__init__(host)
        self.writes = writes

    def note(self, subject, before, after):
        if len(self.log) == self.writes:
            raise Killed
        super().note(subject, before, after)


def _hold(changes, generation):
    lifecycle.hold_running_kernel(changes, "6.13.0-lab")


def _promote(changes, generation):
    lifecycle.promote(changes, generation["id"])


def _arm(changes, generation):
    lifecycle.arm(changes, generation["id"])


def _disable(changes, generation):
    lifecycle.boot_untuned(changes)


@pytest.mark.parametrize(
    ("prepare", "operation"),
    [(plan, lifecycle.stage), (plan, _hold), (stage, _arm), (try_out, _promote), (tune, _disable)],
    ids=["stage", "hold a kernel", "arm", "promote", "disable"],
)
def test_after_a_kill_the_node_boots_a_rerun_finishes_and_the_sites_default_returns(debian, prepare, operation):
    install_kernel(debian, NEWER)
    save_by_bootctl(debian, f"{TOKEN}-{FIRST}.conf")
    generation = plan(debian, PARTITIONED)["generation"]
    prepare(debian, PARTITIONED)
    if prepare is tune:
        debian.reboot()
    start, whole = Checkpoint(debian), Changes(debian)
    operation(whole, generation)
    finished = partitions_and_variables(debian)
    assert len(whole.log) > 2
    for writes in range(len(whole.log)):
        node = start.restore()
        with pytest.raises(Killed):
            operation(Dying(node, writes), generation)
        killed = Checkpoint(node)
        operation(Changes(node), generation)
        assert partitions_and_variables(node) == finished
        node = killed.restore()
        assert next_boot(node)[1] == FIRST
        lifecycle.boot_untuned(Changes(node))
        assert next_boot(node) == ("base", FIRST)


@pytest.mark.parametrize("is_tuned", [False, True])
def test_the_firmwares_choice_for_the_next_boot_stops_a_change_but_no_rollback(debian, is_tuned):
    tune(debian, AUDIT if is_tuned else only())
    efi_node.set_variable(debian, "BootCurrent", b"\1\0")
    efi_node.set_variable(debian, "BootNext", b"\3\0")
    assert "BootNext names Boot0003" in blockers_of_a_reboot(debian, QUIET)
    assert blockers_of_a_reboot(debian, only()) == ""
    efi_node.set_variable(debian, "BootNext", b"\1\0")
    assert blockers_of_a_reboot(debian, QUIET) == ""


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        (SITE_ARGUMENTS, f"{SITE_ARGUMENTS} crashkernel=512M", "no crashkernel=512M"),
        ("\ninitrd ", "\ninitrd /ucode.img\ninitrd ", "no /ucode.img"),
        ("title ", "title Our ", None),
    ],
    ids=["argument", "initrd", "title"],
)
def test_a_copy_that_has_fallen_behind_the_sites_entry_is_reported(debian, old, new, found):
    tune(debian, PARTITIONED)
    path = entry_path(debian, FIRST)
    assert old in debian.read(path)
    debian.machine.write(f"{debian.grub.home}/ucode.img", "")
    debian.machine.write(path, debian.read(path).replace(old, new, 1))
    assert [check.found for check in checks(debian).values() if check.status != "pass"] == ([found] if found else [])
    assert (cli.main(["refresh-menu"], debian), not_passing(debian)) == (0, {})


def test_a_menu_that_cannot_be_read_does_not_close_the_node_at_boot(debian, monkeypatch):
    def fail(host):
        raise OSError("the automount has timed out")

    debian.machine.write("usr/lib/systemd/system/slurmd.service", "[Service]")
    assert "scheduler" in tune(debian, AUDIT)["sections"]
    monkeypatch.setattr(boot_partitions, "find", fail)
    assert boot_check.check(Changes(debian)) == []
