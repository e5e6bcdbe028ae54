"""dnf 4 and dnf5: names, transactions and lock files. molecule/packages runs the real ones."""

import os

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.drivers.packages import additions, locks
from plugins.module_utils.drivers.packages.dnf4 import Dnf4
from plugins.module_utils.drivers.packages.dnf5 import Dnf5
from plugins.module_utils.drivers.packages.dnf5_locks import PATH
from plugins.module_utils.drivers.packages.manager import Package
from plugins.module_utils.drivers.packages.registry import find_manager
from plugins.module_utils.host.tree import Output
from plugins.module_utils.operations.kernel_install import prepare
from plugins.module_utils.state.changes import Changes

from .node_steps import only, plan

KERNEL, RELEASE = Package("kernel", "6.11.4-301.fc41"), "6.11.4-301.fc41.x86_64"
VERSION_LINE = 'version = "1.0"\n'


def entry(name, *conditions):
    rows = (f'{{key = "evr", comparator = "{each.split()[0]}", value = "{each.split()[1]}"}}' for each in conditions)
    return f'[[packages]]\nname = "{name}"\nconditions = [{", ".join(rows)}]\n'


def hold(node, *packages):
    locks.hold(Changes(node), Dnf5(node), {"kernel": packages})


def succeeds(*_):
    return Output(0, "")


@pytest.mark.parametrize(
    ("release", "package"),
    [
        ("5.14.0-427.13.1.el9_4.x86_64", "kernel-5.14.0-427.13.1.el9_4.x86_64"),
        ("5.14.0-427.13.1.el9_4.aarch64+64k", "kernel-64k-5.14.0-427.13.1.el9_4.aarch64"),
        ("5.14.0-427.13.1.el9_4.x86_64+rt", "kernel-rt-5.14.0-427.13.1.el9_4.x86_64"),
        ("5.14.0-427.13.1.el9_4.x86_64+debug", "kernel-debug-5.14.0-427.13.1.el9_4.x86_64"),
        ("5.14.0-427.13.1.el9_4.aarch64+64k_debug", "kernel-64k-debug-5.14.0-427.13.1.el9_4.aarch64"),
        ("4.18.0-477.10.1.rt7.274.el8_8.x86_64", "kernel-rt-4.18.0-477.10.1.rt7.274.el8_8.x86_64"),
        ("4.18.0-477.10.1.rt7.274.el8_8.x86_64+debug", "kernel-rt-debug-4.18.0-477.10.1.rt7.274.el8_8.x86_64"),
        ("5.15.0-200.131.27.el9uek.x86_64", "kernel-uek-5.15.0-200.131.27.el9uek.x86_64"),
        ("6.12.117+deb13-amd64", "kernel-6.12.117+deb13-amd64"),
        ("6.9.0+site-1.el9.x86_64", "kernel-6.9.0+site-1.el9.x86_64"),
        ("6.9.0+site-1.el9.x86_64+debug", "kernel-debug-6.9.0+site-1.el9.x86_64"),
    ],
)
def test_a_release_names_the_package_of_its_flavour(node, release, package):
    assert Dnf4(node).default_request(release) == package


@pytest.mark.parametrize(
    ("locked", "said"), [("kernel-64k-core", "hidden by kernel-64k-core-0"), ("kernel-core", "the mirror is down")]
)
def test_only_a_lock_on_the_same_flavour_is_in_the_way(el, locked, said):
    el.machine.write("etc/dnf/plugins/versionlock.conf", "locklist = /etc/dnf/locks")
    el.machine.write("etc/dnf/locks", f"{locked}-0:5.14.0-1.el9.*")
    el.programs.update(dnf=lambda *_: Output(1, "", "the mirror is down"), rpm=succeeds)
    step = plan(el, only(kernel="5.14.0-2.el9.aarch64+64k"))["steps"]["kernel"]
    with pytest.raises(TuningError, match=said):
        prepare(Changes(el), step["pin"], None, installs=True)


def test_a_lock_on_a_flavour_does_not_hide_the_plain_kernel(node):
    assert Dnf4(node).in_the_way(["kernel-rt-core-0:5.14.0-1.el9.*"], ["kernel"], RELEASE) == []


@pytest.mark.parametrize(("target", "kind"), [("dnf5", Dnf5), ("dnf-3", Dnf4), (None, Dnf5)])
def test_the_locks_are_for_the_dnf_that_upgrades_the_node(node, target, kind):
    node.programs.update({"dnf5": succeeds, "apt-get": succeeds})
    if target:
        node.programs["dnf"] = succeeds
        node.machine.write(f"usr/bin/{target}", "")
        os.symlink(target, node.path("/usr/bin/dnf"))
    assert type(find_manager(node)) is kind


@pytest.mark.parametrize(
    ("kind", "old", "zero"),
    [(Dnf4, "     replacing  mpi.old.x86_64 2:1-1", ""), (Dnf5, "   replacing mpi.old x86_64 2:1-1 x", "0:")],
)
def test_what_a_transaction_removes_has_the_version_that_rpm_gives(node, kind, old, zero):
    table = f"Removing:\n kernel x86_64 {zero}1.2-1 os 5 B\nInstalling:\n mpi x86_64 {zero}2-1 os 1 B\n{old}\n"
    node.programs[kind.program] = lambda *_: Output(1, f"{table}\nTransaction Summary")
    displaced = kind(node).displaced(kind(node).install_command(["mpi"], None))
    assert displaced == [Package("mpi.old", "2:1-1"), Package("kernel", "1.2-1")]


def test_the_collections_tools_come_as_the_site_installs_its_own_packages(node):
    node.programs.update(dnf=succeeds, rpm=lambda *_: Output(1, "package numactl 2-1 numactl.src.rpm\n"))
    additions.install_tools(Changes(node), ["numactl", "python3-dnf-plugin-versionlock"])
    ran = [command for command in node.commands if command.startswith("dnf")]
    assert ran == ["dnf --assumeyes install python3-dnf-plugin-versionlock"]


@pytest.mark.parametrize("has_lists", [True, False])
def test_apt_fetches_its_lists_only_for_a_tool_that_it_cannot_get(node, has_lists):
    def apt_get(node, argv, stdin):
        return Output(0, "") if has_lists or "apt-get update" in node.commands else Output(100, "", "Unable to locate")

    node.programs.update({"apt-get": apt_get, "dpkg-query": succeeds})
    additions.install_tools(Changes(node), ["numactl"])
    ran = [command.split()[-1] for command in node.commands if command.startswith("apt-get")]
    assert ran == (["numactl"] if has_lists else ["numactl", "update", "numactl"])


def test_a_tool_that_arrives_is_no_failure_though_another_repository_is_down(node):
    def rpm(node, argv, stdin):
        has_run = any(command.startswith("zypper") for command in node.commands)
        return Output(0, "package numactl 2-1 numactl.src.rpm\n" * has_run)

    node.programs.update(zypper=lambda *_: Output(106, "", "Some of the repositories have not been refreshed"), rpm=rpm)
    changes = Changes(node)
    additions.install_tools(changes, ["numactl"])
    assert len(changes.log) == 1


@pytest.mark.parametrize("program", ["apt-get", "dnf"])
def test_a_tool_that_no_repository_has_is_named(node, program):
    node.programs.update({program: lambda *_: Output(1, "", "no such package"), "rpm": succeeds})
    node.programs["dpkg-query"] = succeeds
    with pytest.raises(TuningError, match="install numactl' failed: no such package"):
        additions.install_tools(Changes(node), ["numactl"])


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_sites_entries_and_comments_stay_byte_for_byte(node, newline):
    before = f"# Caf\xe9\n{VERSION_LINE}\n{entry('kernel', '= 6.9-1')}{entry('*nvidia*', '>= 3:570', '< 3:571')}"
    after = f'# name = "kernel", for ticket 7\n{entry("bash", "= 5-1")}'
    before, after = (text.replace("\n", newline).encode("latin-1") for text in (before, after))
    node.machine.write(PATH, before)
    hold(node, KERNEL)
    node.machine.write(PATH, node.read_bytes(PATH) + after)
    assert Dnf5(node).locks() == [
        "kernel evr = 6.9-1",
        "*nvidia* evr >= 3:570 evr < 3:571",
        "kernel evr = 6.11.4-301.fc41",
        "bash evr = 5-1",
    ]
    hold(node)
    assert node.read_bytes(PATH) == before + after


def test_a_lock_that_the_site_had_already_outlasts_the_pin(node):
    text = (VERSION_LINE + entry("kernel", f"= 0:{KERNEL.version}")).encode()
    node.machine.write(PATH, text)
    for packages in ([KERNEL], []):
        hold(node, *packages)
        assert node.read_bytes(PATH) == text


def test_so_does_the_same_lock_that_the_site_wrote_later(node):
    theirs = entry("kernel", f"= {KERNEL.version}")
    hold(node, KERNEL)
    node.machine.write(PATH, node.read_bytes(PATH).replace(b"[[packages]]", f"{theirs}[[packages]]".encode()))
    hold(node)
    assert node.read_bytes(PATH) == (VERSION_LINE + theirs).encode()


def test_and_under_dnf_4(node):
    node.machine.write("etc/dnf/plugins/versionlock.conf", "locklist = /etc/dnf/locks")
    locks.hold(Changes(node), Dnf4(node), {"kernel": [KERNEL]})
    line = node.read_bytes("/etc/dnf/locks")
    node.machine.write("etc/dnf/locks", line + b"# Ticket 7\n" + line)
    locks.hold(Changes(node), Dnf4(node), {"kernel": []})
    assert node.read_bytes("/etc/dnf/locks") == b"# Ticket 7\n" + line


@pytest.mark.parametrize("text", ["", "# None yet", f"packages = []\n{VERSION_LINE}", VERSION_LINE.strip()])
def test_a_file_without_entries_takes_the_first(node, text):
    node.machine.write(PATH, text.encode())
    hold(node, KERNEL)
    assert Dnf5(node).locks() == ["kernel evr = 6.11.4-301.fc41"]
    assert "packages = " not in node.read(PATH)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (entry("bash", "= 5-1"), "so dnf5 ignores it"),
        ('version = "2.0"\n', "so dnf5 ignores it"),
        (VERSION_LINE + 'packages = [{name = "bash"}]\n', "has its locks in one list"),
    ],
)
def test_a_file_that_could_not_keep_the_pin_is_named_and_left(node, text, said):
    node.machine.write(PATH, text.encode())
    with pytest.raises(TuningError, match=said):
        hold(node, KERNEL)
    assert node.read_bytes(PATH) == text.encode()


@pytest.mark.parametrize(
    ("entries", "hides"),
    [
        ([entry("kernel-core", "= 6.9-1")], True),
        ([entry("kernel*", ">= 6", "< 6.10")], True),
        ([entry("kernel", f"!= 0:{KERNEL.version}")], True),
        ([entry("kernel*", ">= 6.11", "< 6.12")], False),
        ([entry("kernel", "!= 6.9-1")], False),
        ([entry("kernel", "= 6.9-1"), entry("kernel", f"= {KERNEL.version}")], False),
        ([entry("kernel-headers", "= 6.9-1")], False),
    ],
)
def test_the_sites_conditions_decide_whether_a_kernel_is_hidden(node, entries, hides):
    node.machine.write(PATH, VERSION_LINE + "".join(entries))
    manager = Dnf5(node)
    assert bool(manager.in_the_way(manager.locks(), ["kernel"], RELEASE)) is hides


def test_an_exclude_in_a_drop_in_is_in_the_way(node):
    node.machine.write("etc/dnf/libdnf5.conf.d/site.conf", "[main]\nexcludepkgs=kernel*")
    assert Dnf5(node).in_the_way([], ["kernel"], RELEASE) == [
        "excludepkgs=kernel* in /etc/dnf/libdnf5.conf.d/site.conf"
    ]
