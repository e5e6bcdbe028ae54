"""Our entries in each distribution's grub.cfg, judged by what GRUB then loads."""

from pathlib import Path

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.drivers.boot.loader import Entry
from plugins.module_utils.drivers.boot.registry import find_loader
from plugins.module_utils.host.tree import Output
from plugins.module_utils.state.changes import Changes

from .fake_grub import FakeGrub
from .machine import SITE_ARGUMENTS

FIXTURES = Path(__file__).parent / "fixtures"
ENTRY = Entry("abc", ["nohz_full=2-7"], "tables.cpio")
TRIAL = "panic=10 rd.shell=0 rd.emergency=reboot"
OLD_KERNEL = "gnulinux-advanced-1234>gnulinux-6.1.0-old-advanced-1234"


@pytest.fixture
def booting(node):
    """Gives the node with one distribution's /boot."""

    def install(distribution="debian"):
        node.machine.remove("boot/grub")
        node.grub = FakeGrub(node.machine, "grub2" if distribution == "sles" else "grub")
        node.machine.write(f"boot/{node.grub.stem}/grub.cfg", (FIXTURES / f"{distribution}-grub.cfg").read_bytes())
        node.machine.write("boot/tables.cpio", b"")
        if distribution == "ubuntu":
            node.grub.partition = node.machine.root / "boot"
        if distribution == "sles":
            node.machine.write("proc/mounts", "/dev/sda2 / btrfs rw 0 0")
            node.grub.makes_raw_block = True
        return node

    return install


def edit(host, old, new):
    config = host.grub.config.read_bytes()
    assert old.encode() in config
    host.grub.config.write_bytes(config.replace(old.encode(), new.encode()))


def boot_ours(host, entry=ENTRY):
    loader = find_loader(host)
    loader.set_entries(Changes(host), [entry])
    loader.set_default(Changes(host), entry.generation)
    return host.grub.boot()


def line(loaded):
    return " ".join([loaded.kernel, *loaded.arguments])


@pytest.mark.parametrize(
    ("distribution", "site_line", "initrds"),
    [
        ("debian", f"/boot/vmlinuz-6.12.0-lab {SITE_ARGUMENTS}", "/boot/tables.cpio /boot/initrd.img-6.12.0-lab"),
        (
            "ubuntu",
            "/vmlinuz-6.12.0-lab root=PARTUUID=5678 ro quiet splash vt.handoff=7",
            "/tables.cpio /microcode.cpio /initrd.img-6.12.0-lab",
        ),
        ("sles", "/boot/vmlinuz-6.12.0-lab root=UUID=1234 quiet", "/boot/tables.cpio /boot/initrd-6.12.0-lab"),
    ],
    ids=["debian", "ubuntu", "sles"],
)
def test_a_trial_is_one_boot_and_the_default_is_every_boot(booting, distribution, site_line, initrds):
    host = booting(distribution)
    loader, changes = find_loader(host), Changes(host)
    assert (loader.one_shot_problem(), loader.site_entry()["kernel_release"]) == (None, "6.12.0-lab")
    loader.set_entries(changes, [ENTRY])
    loader.arm(changes, "abc")
    assert (loader.armed(), loader.default()) == ("abc", "base")
    loaded = host.grub.boot()
    assert (line(loaded), loaded.initrds) == (f"{site_line} nohz_full=2-7 {TRIAL}", initrds.split())
    assert not {"recordfail", "initrdfail", "saved_entry"} & set(host.grub.environment())
    assert loader.armed() is None
    assert "nohz_full=2-7" not in host.grub.boot().arguments
    loader.set_default(changes, "abc")
    assert line(host.grub.boot()) == f"{site_line} nohz_full=2-7"


@pytest.mark.parametrize("distribution", ["debian", "ubuntu", "sles"])
@pytest.mark.parametrize("ending", [b"", b"# caf\xe9 \x85\xff\r\n\n\n# no newline"], ids=["plain", "odd"])
def test_the_sites_bytes_are_restored_exactly(booting, distribution, ending):
    host = booting(distribution)
    original, loader = host.grub.config.read_bytes() + ending, find_loader(host)
    host.grub.config.write_bytes(original)
    for entries in ([ENTRY], [ENTRY, Entry("def", [], None)]):
        loader.set_entries(Changes(host), entries)
        assert host.grub.config.read_bytes().startswith(original)
    again = Changes(host)
    loader.set_entries(again, entries)
    assert again.log == []
    loader.set_entries(Changes(host), [])
    assert host.grub.config.read_bytes() == original


def test_a_section_after_ours_stays(booting):
    host, later = booting(), b"\n### BEGIN /etc/grub.d/99_site ###\nset pager=1\n### END /etc/grub.d/99_site ###\n"
    original = host.grub.config.read_bytes()
    boot_ours(host)
    host.grub.config.write_bytes(host.grub.config.read_bytes() + later)
    find_loader(host).set_entries(Changes(host), [])
    assert host.grub.config.read_bytes() == original + later


def test_the_sites_repeated_keys_and_variables_reach_the_kernel(booting):
    host = booting()
    edit(host, "115200", "115200 $tuned_params")
    edit(host, 'menuentry_id_option="--id"', 'menuentry_id_option="--id"\nset tuned_params="a=1 b=2"')
    assert find_loader(host).site_entry()["site_args"] == [*SITE_ARGUMENTS.split(), "a=1", "b=2"]
    loaded = boot_ours(host, Entry("abc", ["console=ttyS0"], None))
    assert " ".join(loaded.arguments) == f"{SITE_ARGUMENTS} a=1 b=2 console=ttyS0"


def test_our_arguments_come_before_those_for_init(booting):
    host = booting()
    edit(host, "115200", "115200 -- single")
    assert boot_ours(host).arguments[-3:] == ["nohz_full=2-7", "--", "single"]


def test_an_entry_boots_without_its_withdrawn_tables(booting):
    host = booting()
    host.machine.remove("boot/tables.cpio")
    assert boot_ours(host).initrds == ["/boot/initrd.img-6.12.0-lab"]


def test_an_entry_without_an_initrd_gets_the_tables_alone(booting):
    host = booting()
    edit(host, "\tinitrd\t/boot/initrd.img-6.12.0-lab\n", "")
    assert boot_ours(host).initrds == ["/boot/tables.cpio"]


@pytest.mark.parametrize(
    "default", [OLD_KERNEL, "1>1", "Advanced options for Lab Linux>Lab Linux, with Linux 6.1.0-old"]
)
def test_a_default_pinned_in_a_submenu_is_the_one_copied(booting, default):
    host = booting()
    edit(host, 'set default="0"', f'set default="{default}"')
    assert line(boot_ours(host)) == f"/boot/vmlinuz-6.1.0-old {SITE_ARGUMENTS} nohz_full=2-7"
    find_loader(host).arm(Changes(host), "base")
    assert find_loader(host).armed() == "base"
    assert line(host.grub.boot()) == f"/boot/vmlinuz-6.1.0-old {SITE_ARGUMENTS}"


@pytest.mark.parametrize(
    ("saved", "release"),
    [("Lab Server", "6.12.0-lab"), (OLD_KERNEL, "6.1.0-old"), ("1>0", "6.1.0-old"), ("removed", "6.12.0-lab")],
)
def test_the_saved_entry_is_the_one_copied_and_stays_saved(booting, saved, release):
    host = booting("sles")
    host.grub.store("saved_entry", saved)
    assert boot_ours(host).kernel == f"/boot/vmlinuz-{release}"
    assert host.grub.environment()["saved_entry"] == saved


def test_the_sites_own_one_shot_boot_wins_over_our_default(booting):
    host = booting()
    boot_ours(host)
    host.grub.store("next_entry", OLD_KERNEL)
    assert find_loader(host).armed() is None
    assert line(host.grub.boot()) == f"/boot/vmlinuz-6.1.0-old {SITE_ARGUMENTS}"


@pytest.mark.parametrize(
    ("written", "options"), [("--unrestricted", ["--unrestricted"]), ('--users ""', ["--users", ""]), ("", [])]
)
def test_a_copy_needs_a_password_exactly_when_the_original_does(booting, written, options):
    host = booting()
    edit(host, 'menuentry_id_option="--id"', 'menuentry_id_option="--id"\nset superusers="admin"')
    edit(host, "--class os", written)
    assert boot_ours(host).options == [*options, "--id", "node-tuning-abc"]


@pytest.mark.parametrize(
    ("written", "title"),
    [
        (r"'Ann'\''s Linux'", "Ann's Linux"),
        ("""'The "$big" {one}; #1'""", 'The "$big" {one}; #1'),
        ("'Città'", "Città"),
    ],
)
def test_a_title_is_copied_as_text(booting, written, title):
    host = booting()
    edit(host, "'Lab Linux'", written)
    assert boot_ours(host).title == f"{title}, tuned (abc)"


def test_a_menu_that_grub_rejects_is_not_written(booting):
    host = booting()
    original = host.grub.config.read_bytes()
    host.programs["grub-script-check"] = lambda *_: Output(1, "", "syntax error")
    with pytest.raises(TuningError, match="syntax error"):
        boot_ours(host)
    assert host.grub.config.read_bytes() == original


@pytest.mark.parametrize(
    "entry",
    ["menuentry 'Rescue' {\n\tlinux /rescue\n}", "menuentry 'Rescue' { linux /rescue; }"],
    ids=["lines", "one-line"],
)
def test_a_default_from_another_script_is_refused(booting, entry):
    host = booting()
    edit(host, "### BEGIN /etc/grub.d/10_linux", f"{entry}\n### BEGIN /etc/grub.d/10_linux")
    assert host.grub.boot().title == "Rescue"
    with pytest.raises(TuningError, match=r"'Rescue', does not come from .*10_linux"):
        find_loader(host).site_entry()


@pytest.mark.parametrize(
    ("mounts", "problem"),
    [
        (["/dev/mapper/vg-root / ext4"], "/dev/mapper/vg-root (LVM or RAID)"),
        (["/dev/sda2 / ext4", "/dev/md0 /boot ext4"], "/dev/md0 (LVM or RAID)"),
        (["/dev/sda2 / btrfs"], "btrfs"),
        (["rpool/root / zfs"], "zfs"),
        (["/dev/sda1 /boot ext4", "/dev/mapper/vg-root / ext4"], None),
        (["/dev/sda2 / ext4", "/dev/md0 /boot/efi vfat", "/dev/md1 /bo ext4"], None),
    ],
)
def test_a_trial_needs_an_environment_that_grub_can_write(booting, mounts, problem):
    host = booting()
    host.machine.write("proc/mounts", "\n".join(f"{mount} rw 0 0" for mount in mounts))
    assert find_loader(host).one_shot_problem() == (problem and f"GRUB cannot write /boot/grub/grubenv on {problem}")


def test_a_trial_needs_a_grub_cfg_that_clears_next_entry(booting):
    host = booting()
    edit(host, "   save_env next_entry\n", "")
    assert find_loader(host).one_shot_problem() == "/boot/grub/grub.cfg does not read and clear next_entry"
