"""What a trial's one boot gets, and what it leaves in grubenv."""

import pytest

from plugins.module_utils.drivers.boot.loader import Entry
from plugins.module_utils.drivers.boot.registry import find_loader
from plugins.module_utils.state.changes import Changes
from plugins.module_utils.state.trial import TRIAL_ARGUMENTS

WORDS = ("softlockup_panic=1", "odd=$x;y")
TRIED, OTHER = Entry("abc", ["audit=0"], None, trial_arguments=WORDS), Entry("def", ["audit=1"], None)


@pytest.fixture(params=["node", "el"])
def host(request):
    return request.getfixturevalue(request.param)


def arm(host, entry=TRIED):
    loader = find_loader(host)
    loader.set_entries(Changes(host), [entry, OTHER])
    loader.arm(Changes(host), entry.generation)
    return loader


def test_only_the_one_boot_of_the_tried_entry_gets_its_words(host):
    loader = arm(host)
    assert host.grub.boot().arguments[-6:] == ["audit=0", *TRIAL_ARGUMENTS, *WORDS]
    loader.set_default(Changes(host), "abc")
    assert host.grub.boot().arguments[-1] == "audit=0"
    loader.arm(Changes(host), "def")
    assert host.grub.boot().arguments[-4:] == ["audit=1", *TRIAL_ARGUMENTS]


def test_a_trial_that_started_was_not_ignored(host):
    loader = arm(host)
    host.grub.boot()
    host.reboot()
    assert loader.ignored_trial("abc") is None


def test_a_boot_that_never_read_grubenv_ignored_the_trial(host):
    assert "next_entry is still set in /boot/grub" in arm(host).ignored_trial("abc")


def test_a_boot_from_another_menu_ignored_the_trial(host):
    other_menu = host.grub.config.read_bytes()
    loader = arm(host)
    ours = host.grub.config.read_bytes()
    host.grub.config.write_bytes(other_menu)
    host.reboot()
    assert "has lost the entry node-tuning-abc" in loader.ignored_trial("abc")
    host.grub.config.write_bytes(ours)
    assert "node-tuning-abc never started" in loader.ignored_trial("abc")


def test_the_mark_of_an_earlier_trial_does_not_count_for_the_next(host):
    arm(host)
    host.grub.boot()
    loader = arm(host)
    host.reboot(chosen="0")
    assert "never started" in loader.ignored_trial("abc")


def test_nothing_is_said_of_an_entry_that_leaves_no_mark(host):
    loader = arm(host, TRIED._replace(trial_arguments=()))
    host.grub.boot()
    assert loader.ignored_trial("abc") is None


def test_nothing_is_said_once_grubenv_has_been_made_anew(host):
    loader = arm(host)
    host.grub.boot()
    host.grub.environment_file.unlink()
    assert loader.ignored_trial("abc") is None


def test_nothing_is_said_where_grub_cannot_write(host):
    host.machine.write("proc/mounts", "/dev/md0 / ext4 rw 0 0")
    assert arm(host).ignored_trial("abc") is None
    assert "node_tuning_mark" not in host.grub.environment()


@pytest.mark.parametrize("ending", ["verdict", "called off"])
def test_the_mark_goes_with_the_trial(host, ending):
    loader = arm(host)
    assert "node_tuning_mark" in host.grub.environment()
    if ending == "verdict":
        host.grub.boot()
        loader.set_entries(Changes(host), [TRIED._replace(trial_arguments=())])
    else:
        loader.arm(Changes(host), None)
    assert "node_tuning_mark" not in host.grub.environment()
