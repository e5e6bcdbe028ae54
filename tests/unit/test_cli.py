"""The node-tuning command: its output, its exit codes, and what disable lifts."""

import io
import json
import os
import re
import sys

import pytest

from plugins.module_utils.operations import cli
from plugins.module_utils.state import store

from .checkpoint import snapshot
from .fake_kernel import ETHERNET, THP, WORKQUEUES
from .machine import SITE_ARGUMENTS
from .node_steps import LOW_NOISE, booted_arguments, not_passing, only, plan, stage, tune

BEGIN, END = (f"### {word} /etc/grub.d/99_node_tuning ###\n" for word in ("BEGIN", "END"))


@pytest.fixture
def command(capsys):
    def run(node, *argv):
        capsys.readouterr()
        return (cli.main(argv, node), *capsys.readouterr())

    return run


@pytest.fixture
def make_config(command, monkeypatch):
    """As grub-mkconfig does: the site's sections, and then what the hook makes of 10_linux's."""

    def run(node, site_config, default="0"):
        menu = re.search(r"(?s)BEGIN /etc/grub.d/10_linux ###\n(.*?)### END", site_config).group(1)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(menu.encode())))
        monkeypatch.setenv("GRUB_DEFAULT", default)
        status, entries, _ = command(node, "grub-entries")
        assert status == 0
        return f"{site_config}\n{BEGIN}{entries}{END}"

    return run


def test_verify_prints_a_table_and_exits_by_the_result(node, command):
    tune(node, only(thp="always"))
    status, text, error = command(node, "verify")
    assert (status, error) == (0, "")
    assert text.startswith("Boot and hardware\n  pass  The node runs the planned tuning  (generation)\n")
    assert text.endswith("  (thp.enabled)\n\n3 of 3 checks pass\n")
    node.write_knob(f"{THP}/enabled", "never")
    status, text, _ = command(node, "verify")
    assert status == 1
    assert "  (thp.enabled)\n          wanted always; found never\n" in text
    assert text.endswith("2 of 3 checks pass\n")


def test_json_tells_blocking_failures_from_advisory_ones(low_noise, command):
    low_noise.write_knob(f"{THP}/enabled", "never")
    low_noise.place(1, {0, 1, 2})
    status, text, _ = command(low_noise, "verify", "--json")
    report = json.loads(text)
    assert (status, report["format"], report["passed"]) == (1, 1, False)
    assert report["blocking_failures"] == ["slices.system_cpus", "slices.user_threads"]
    (thp,) = (check for check in report["checks"] if check["id"] == "thp.enabled")
    assert {**thp, "hint": ""} == {
        "id": "thp.enabled",
        "status": "fail",
        "wanted": "always",
        "found": "never",
        "hint": "",
    }


def test_an_unproven_check_has_its_own_exit_code(low_noise, command):
    low_noise.is_root = False
    assert command(low_noise, "verify")[0] == 3


def test_the_table_is_ascii_whatever_a_process_is_called(low_noise, command):
    low_noise.systemd.spawn("città", "/vendor.slice/a.service")
    assert r"citt\xe0" in command(low_noise, "verify")[1]


def test_apply_mends_drift(low_noise, command):
    low_noise.write_knob(f"{THP}/enabled", "never")
    low_noise.route(ETHERNET, {4})
    assert command(low_noise, "apply") == (0, "2 changes\n", "")
    assert not_passing(low_noise) == {}


@pytest.mark.parametrize("name", ["apply", "disable"])
@pytest.mark.parametrize(("user", "is_booted"), [(1000, True), (0, False)], ids=["user", "container"])
def test_changes_need_root_on_a_booted_node(low_noise, command, monkeypatch, name, user, is_booted):
    monkeypatch.setattr(os, "geteuid", lambda: user)
    low_noise.is_booted, before = is_booted, snapshot(low_noise)
    assert command(low_noise, name) == (2, "", f"node-tuning: {name} needs root, on a booted node\n")
    assert snapshot(low_noise) == before


@pytest.mark.parametrize("argv", [[], ["tune"], ["apply", "--json"]])
def test_a_wrong_call_prints_the_usage(node, capsys, argv):
    with pytest.raises(SystemExit) as stop:
        cli.main(argv, node)
    assert (stop.value.code, capsys.readouterr().err[:18]) == (2, "usage: node-tuning")


@pytest.mark.parametrize("name", ["verify", "apply"])
def test_a_damaged_generation_is_one_line_of_error(low_noise, command, name):
    low_noise.machine.write(store.generation_file(store.booted_id(low_noise)).path, "{")
    status, _, error = command(low_noise, name)
    assert status == 2
    assert re.fullmatch(r"node-tuning: \S+ is damaged.*\n", error)


@pytest.mark.parametrize("content", ["{", '{"format": 1}'])
def test_a_damaged_trial_record_is_reported_and_the_boot_is_still_tuned(low_noise, content):
    low_noise.machine.write("/var/lib/node-tuning/trial.json", content)
    low_noise.reboot()
    assert "trial.json is damaged" in low_noise.journal
    assert not_passing(low_noise) == {}


def test_disable_lifts_the_confinement_now_and_at_later_boots(partitioned, command):
    assert command(partitioned, "disable")[0] == 0
    command(partitioned, "apply")
    for cgroup in ("/init.scope", "/system.slice/ssh.service", "/user.slice/a", "/jobs.slice/a"):
        assert partitioned.systemd.allowed(cgroup) == (set(range(8)), {0, 1, 2, 3})
    assert (partitioned.cpus_of("kswapd0"), partitioned.read(WORKQUEUES)) == ("0-7", "ff")
    assert list(partitioned.machine.root.glob("run/systemd/system/*/*")) == []
    assert not_passing(partitioned) == {"generation": "fail"}
    partitioned.reboot()
    assert (booted_arguments(partitioned), partitioned.cpus_of("systemd")) == (SITE_ARGUMENTS, "0-7")


def test_disable_takes_back_a_tuning_that_needed_no_reboot(node, command):
    tune(node, only(thp="never"))
    command(node, "disable")
    assert node.read(f"{THP}/enabled") == "always [madvise] never"
    node.reboot()
    assert node.read(f"{THP}/enabled") == "always [madvise] never"


def test_disable_lifts_the_confinement_even_where_grub_cannot_be_told(low_noise, command):
    del low_noise.programs["grub-editenv"]
    status, _, error = command(low_noise, "disable")
    assert (status, low_noise.cpus_of("systemd")) == (2, "0-7")
    assert "grub-editenv is not installed" in error


def test_after_disable_the_playbook_confines_again_only_with_a_reboot(low_noise, command):
    command(low_noise, "disable")
    stage(low_noise, LOW_NOISE)
    assert low_noise.cpus_of("systemd") == "0-7"
    assert plan(low_noise, LOW_NOISE)["reboot_reasons"]
    tune(low_noise, LOW_NOISE)
    assert not_passing(low_noise) == {}


def test_the_hook_makes_the_same_bytes_as_staging(partitioned, make_config):
    staged = partitioned.grub.config.read_text()
    assert make_config(partitioned, staged.partition(f"\n{BEGIN}")[0]) == staged


def test_a_kernel_installed_before_or_after_the_reboot_inherits_the_tuning(node, make_config):
    site_config = node.grub.config.read_text()
    generation, _ = stage(node, LOW_NOISE)
    node.grub.store("next_entry", f"node-tuning-{generation['id']}")
    for release in ("6.13.0-new", "6.14.0-newer"):
        node.grub.config.write_text(make_config(node, site_config.replace("6.12.0-lab", release)))
        loaded = node.grub.boot()
        assert (loaded.kernel, "nohz_full=2-7" in loaded.arguments) == (f"/boot/vmlinuz-{release}", True)
        node.grub.store("node_tuning_default", generation["id"])


@pytest.mark.parametrize("default", ["1>1", "saved"])
def test_the_hook_copies_the_sites_pinned_kernel(low_noise, make_config, default):
    low_noise.grub.store("saved_entry", "1>1")
    site_config = low_noise.grub.config.read_text().partition(f"\n{BEGIN}")[0]
    low_noise.grub.config.write_text(make_config(low_noise, site_config, default))
    loaded = low_noise.grub.boot()
    assert (loaded.kernel, "nohz_full=2-7" in loaded.arguments) == ("/boot/vmlinuz-6.1.0-old", True)


def test_the_hook_prints_nothing_on_a_node_without_generations(node, make_config):
    assert make_config(node, node.grub.config.read_text()).endswith(BEGIN + END)


def test_the_hook_names_a_generation_that_it_cannot_read(node, command, monkeypatch):
    menu = b"menuentry 'Debian' {\n linux /boot/vmlinuz-6.12.0-lab ro\n}\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(menu)))
    node.machine.write(store.generation_file("0123456789").path, "{")
    status, entries, error = command(node, "grub-entries")
    assert (status, entries, "0123456789.json is damaged" in error) == (0, "", True)


def test_the_hook_never_overrides_a_default_from_another_script(low_noise, command, monkeypatch):
    menu = b"menuentry 'Debian' {\n linux /boot/vmlinuz-6.12.0-lab ro\n}\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(menu)))
    monkeypatch.setenv("GRUB_DEFAULT", "site-lustre-kernel")
    status, entries, error = command(low_noise, "grub-entries")
    assert (status, entries) == (2, "")
    assert "'site-lustre-kernel', is no entry of 10_linux" in error
