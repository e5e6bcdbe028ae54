"""node_tuning_sysctl and node_tuning_sysfs, from the variable to the kernel and back."""

import errno
import os

import pytest

from plugins.module_utils.common import Refusal
from plugins.module_utils.host.topology import CPU
from plugins.module_utils.host.tree import Host
from plugins.module_utils.operations.facts import read_facts
from plugins.module_utils.operations.plan_summary import summary
from plugins.module_utils.policy.variables import PROFILES, resolve
from plugins.module_utils.settings import meaning, paths
from plugins.module_utils.settings.table import SETTINGS
from plugins.module_utils.state import trial

from .fake_kernel import THP, WORKQUEUES
from .node_steps import LOW_NOISE, PARTITIONED, checks, not_passing, only, plan, stage, tune
from .planned import plan_from

SWAPPINESS, RMEM, BACKLOG = "/proc/sys/vm/swappiness", "/proc/sys/net/ipv4/tcp_rmem", "/proc/sys/net/core/somaxconn"
CONF = "/run/sysctl.d/zz-node-tuning-settings.conf"
READ_AHEAD = "/sys/block/*/queue/read_ahead_kb"
RPS = "/sys/class/net/eth0/queues/rx-0/rps_cpus"
THROUGHPUT = {"profile": "throughput", "scheduler": "none"}


@pytest.fixture
def node(node):
    node.machine.write(RMEM, "4096\t131072\t6291456")
    node.machine.write(BACKLOG, 4096)
    os.makedirs(node.path("/sys/block"), exist_ok=True)
    for disk in ("sda", "sdb"):
        node.machine.write(f"sys/devices/pci0/{disk}/queue/read_ahead_kb", 128)
        os.symlink(f"../devices/pci0/{disk}", node.path(f"/sys/block/{disk}"))
    return node


def read_aheads(node):
    return [node.read(READ_AHEAD.replace("*", disk)) for disk in ("sda", "sdb")]


def refusal(node, policy):
    with pytest.raises(Refusal) as caught:
        plan(node, policy)
    return str(caught.value)


def with_tuned(node, text):
    node.machine.write("etc/systemd/system/multi-user.target.wants/tuned.service", "")
    node.machine.write("etc/tuned/active_profile", "site")
    node.machine.write("etc/tuned/site/tuned.conf", text)


def test_the_table_names_each_thing_once_and_only_real_profiles():
    for field in ("name", "path", "check_id"):
        assert len({getattr(setting, field) for setting in SETTINGS}) == len(SETTINGS)
    for setting in SETTINGS:
        assert set(setting.profiles) <= set(PROFILES) - {"none"}
        assert paths.why_no_setting(setting.path) is None
        for value in setting.profiles.values():
            assert resolve({setting.name: value}).values[setting.name] == value


@pytest.mark.parametrize(
    ("wanted", "found", "holds"),
    [
        ("4096 87380", "4096\t87380", True),
        ("4096 87380", "4096\t87380\t6291456", True),
        ("4096 87380", "4096\t87381", False),
        ("4096 87380", "4096", False),
        ("a[1]", "b[1]", False),
        ("cubic", "cubic reno", False),
        ("2,3,4", "2-4", True),
        ("2,4", "2-4", False),
        ("ff", "00000000,000000ff", True),
        ("0x10", "16", True),
        ("1", "Y", True),
        ("0", "Y", False),
        ("0", "", False),
        (">10", "10", True),
        (">10", "9", False),
        ("<10", "-1", True),
        ("<10", "11", False),
        (">10", "max", False),
    ],
)
def test_values_compare_by_meaning(wanted, found, holds):
    assert meaning.holds(wanted, found) is holds


@pytest.mark.parametrize(
    "name",
    [
        "net.ipv4.conf.eth0.100.rp_filter",
        "net.ipv4.conf.eth0/100.rp_filter",
        "net/ipv4/conf/eth0.100/rp_filter",
        "/proc/sys/net/ipv4/conf/eth0.100/rp_filter",
    ],
)
def test_each_spelling_reaches_an_interface_with_a_dot(node, name):
    node.machine.write("proc/sys/net/ipv4/conf/eth0.100/rp_filter", 0)
    stage(node, only(sysctl={name: True}))
    assert node.read("/proc/sys/net/ipv4/conf/eth0.100/rp_filter") == "1"
    assert node.lines(CONF)[1:] == ["net.ipv4.conf.eth0/100.rp_filter = 1"]


@pytest.mark.parametrize(
    ("variable", "mapping", "reason"),
    [
        ("sysctl", ["vm.swappiness=1"], "write a mapping"),
        ("sysctl", {f"vm.a{n}": 1 for n in range(1025)}, "at most 1024"),
        ("sysctl", {"swappiness": 1}, "whole name"),
        ("sysctl", {"vm/../../sysrq-trigger": "b"}, "plain name"),
        ("sysctl", {"vm.//.//.sysrq-trigger": "b"}, "plain name"),
        ("sysctl", {"/etc/passwd": "x"}, "plain name"),
        ("sysctl", {"vm.a\nvm.b": 1}, "plain name"),
        ("sysctl", {"vm.a": "1\nvm.b = 2"}, "one line"),
        ("sysctl", {"vm.a": "1" * 4001}, "one line"),
        ("sysctl", {"vm.a": {"b": 1}}, "single value"),
        ("sysctl", {"vm.a": ">=5"}, "one whole number"),
        ("sysctl", {"vm.a": 1, "vm/a": 2}, "named twice"),
        ("sysctl", {"vm.drop_caches": 3}, "starts an action"),
        ("sysctl", {"kernel.modules_disabled": 1}, "without a reboot"),
        ("sysctl", {"kernel.yama.ptrace_scope": 3}, "without a reboot"),
        *(("sysctl", {"kernel.panic": zero}, "could hang") for zero in (0, 0.0, False, "0x0", "-0", "<0", "0 5")),
        ("sysctl", {"kernel.pani*": 0}, "could hang"),
        ("sysctl", {"kernel.yama.*": "0x3"}, "without a reboot"),
        ("sysctl", {"kernel.unprivileged_bpf_*": ">1"}, "without a reboot"),
        ("sysctl", {"vm.dirty_*": 10}, "keep one"),
        ("sysctl", {"vm.dirty_r*": 10, "vm.dirty_bytes": 8192}, "keep one"),
        *(("sysctl", {"vm.a": octal}, "octal") for octal in ("010", ">010", "-010", "0x1 010", "80,090")),
        ("sysctl", {"vm.a": 1.10}, "quote it"),
        ("sysctl", {"vm.swappiness:10": None}, "space after the colon"),
        ("sysctl", {"vm.swappiness=10": None}, "space after the colon"),
        ("sysctl", {"kernel.core_pattern:/tmp/core": None}, "space after the colon"),
        ("sysfs", {"/sys/kernel/mm/ksm/run:0": None}, "space after the colon"),
        ("sysctl", {"net.ipv4.ip_local_reserved_ports": 8080, "9000": None}, "at a comma"),
        ("sysctl", {"vm.a": "1.5", "2.5": None}, "at a comma"),
        ("sysfs", {WORKQUEUES: "ff", "000000ff": None}, "at a comma"),
        *(("sysfs", {path: 0x10}, "quote") for path in (WORKQUEUES, RPS, RPS.replace("rps_cpus", "?ps_cpus"))),
        ("sysctl", {"net.core.rps_default_mask": 0x10}, "quote"),
        *(("sysfs", {RPS: mask}, "hexadecimal") for mask in ("0-3", ">1", "1,fffffffff")),
        ("sysctl", {"vm.dirty_ratio": 5, "vm.dirty_bytes": 8192}, "keep one"),
        ("sysfs", {"/proc/sysrq-trigger": "b"}, "begins with /sys/"),
        ("sysfs", {"/sys/../etc/passwd": "x"}, "plain name"),
        ("sysfs", {"/sys/*/*/*/*/*": 1}, "at most 4"),
        ("sysfs", {"/sys/power/state": "mem"}, "starts an action"),
        ("sysfs", {"/sys/bus/pci/devices/*/remove": 1}, "starts an action"),
        ("sysfs", {"/sys/bus/pci/drivers/nvme/unbind": "0000:01:00.0"}, "starts an action"),
        ("sysfs", {f"{CPU}/cpu*/online": 0}, "node_tuning_smt"),
        ("sysfs", {"/sys/block/sda/device/power/control": True}, "quote the word"),
    ],
)
def test_what_is_no_setting_is_refused(variable, mapping, reason):
    with pytest.raises(Refusal, match=f"(?s)node_tuning_{variable} = .*{reason}"):
        resolve({variable: mapping})


def test_settings_are_applied_checked_and_undone(node):
    policy = only(sysctl={"net.ipv4.tcp_rmem": [4096, 87380, 16777216]}, sysfs={READ_AHEAD: 4096})
    assert stage(node, policy, dry_run=True)[1]
    assert read_aheads(node) == ["128", "128"]
    stage(node, policy)
    assert (node.read(RMEM), read_aheads(node)) == ("4096 87380 16777216", ["4096", "4096"])
    node.machine.write(RMEM, "4096\t87380\t16777216")
    assert (not_passing(node), stage(node, policy)[1]) == ({}, [])
    node.machine.write(READ_AHEAD.replace("*", "sdb"), 8)
    assert not_passing(node) == {f"sysfs.{READ_AHEAD}": "fail"}
    assert not checks(node)[f"sysfs.{READ_AHEAD}"].rule.blocks
    stage(node, only())
    assert (node.read(RMEM), read_aheads(node), node.exists(CONF)) == ("4096\t131072\t6291456", ["128", "128"], False)


def test_a_boot_applies_them_again(node):
    tune(node, only(sysctl={"vm.swappiness": 150}))
    node.reboot()
    assert node.read(SWAPPINESS) == "150"


@pytest.mark.parametrize("delay", [trial.PANIC_DELAY_S, "77"])
def test_a_panic_delay_outlasts_a_trial_boot(node, delay):
    tune(node, only(sysctl={"kernel.panic": delay}, kernel_args=["audit=0", "panic=0"]))
    assert (len(node.boots), node.read("/proc/sys/kernel/panic"), not_passing(node)) == (2, delay, {})


def test_unset_they_add_nothing_to_a_generation(node):
    sysctl = {"vm.drop_caches": None, "vm.b": "keep", "vm.c": " Keep", "vm.d": ""}
    sysfs = {"/sys/bus/pci/devices/0000:01:00.0/numa_node": None}
    assert plan(node, only(sysctl=sysctl, sysfs=sysfs))["generation"]["sections"] == {}


def test_an_exact_path_wins_over_a_wildcard(node):
    stage(node, only(sysfs={READ_AHEAD: 4096, "/sys/devices/pci0/sda/queue/read_ahead_kb": 16}))
    assert (read_aheads(node), not_passing(node)) == (["16", "4096"], {})


def test_two_names_of_one_file_must_agree(node):
    both = {READ_AHEAD.replace("*", "sda"): 1, "/sys/devices/pci0/sda/queue/read_ahead_kb": 2}
    assert "are one file" in refusal(node, only(sysfs=both))


def test_a_bound_is_judged_against_the_original(node):
    for bound, value in ((">8192", 8192), (">5000", 5000), (">100", 4096), ("<100", 100), ("<9000", 4096)):
        policy = only(sysctl={"net.core.somaxconn": bound})
        stage(node, policy)
        assert (node.read_int(BACKLOG), not_passing(node), stage(node, policy)[1]) == (value, {}, [])
        assert node.lines(CONF)[1:] == [f"net.core.somaxconn = {value}"]
    assert "needs one number" in refusal(node, only(sysctl={"net.ipv4.tcp_rmem": ">5"}))


def test_what_the_node_lacks_is_said_and_never_passes(node):
    policy = only(sysctl={"vm.swapiness": 1}, sysfs={"/sys/class/infiniband/*/x": 1})
    assert sum("The node has no" in warning for warning in plan(node, policy)["warnings"]) == 2
    stage(node, policy)
    assert not_passing(node) == {"sysctl.vm.swapiness": "unsupported", "sysfs./sys/class/infiniband/*/x": "unsupported"}


def test_files_that_cannot_be_restored_are_refused_whatever_leads_to_them(node):
    for path, text, mode in (
        ("etc/motd", "hello", 0o644),
        ("sys/power/state", "mem", 0o644),
        ("sys/x/poke", "", 0o200),
        ("sys/x/size", "1", 0o444),
        ("sys/x/rows", "a\nb", 0o644),
    ):
        node.machine.write(path, text)
        os.chmod(node.path(path), mode)
    os.symlink("../../etc/motd", node.path("/sys/x/link"))
    for path, reason in (
        ("/sys/x/link", "leads out of"),
        ("/sys/power/*", "starts an action"),
        ("/sys/x/poke", "no original value"),
        ("/sys/x/size", "read-only"),
        ("/sys/x/rows", "several lines"),
        ("/sys/x", "directory"),
    ):
        assert reason in refusal(node, only(sysfs={path: 1}))


def test_a_link_that_appears_after_the_plan_is_not_followed_out_of_sys(node):
    tune(node, only(sysfs={"/sys/block/link": 1}))
    node.machine.write("etc/motd", "hello")
    os.symlink("../../etc/motd", node.path("/sys/block/link"))
    node.reboot()
    assert (node.read("/etc/motd"), not_passing(node)) == ("hello", {"sysfs./sys/block/link": "fail"})


@pytest.mark.parametrize(("original", "ours"), [((10, 0), "bytes"), ((0, 8192), "ratio"), ((10, 0), "ratio")])
def test_both_of_a_pair_get_their_originals_back(node, monkeypatch, original, ours):
    pair, write = [f"/proc/sys/vm/dirty_background_{unit}" for unit in ("ratio", "bytes")], node.write_knob

    def as_the_kernel_does(path, value):
        if (path, value) == (pair[1], "0"):
            raise OSError(errno.EINVAL, "Invalid argument")
        write(path, value)
        write(pair[1 - pair.index(path)], "0")

    for path, value in zip(pair, original):
        node.machine.write(path, value)
    monkeypatch.setattr(node, "write_knob", as_the_kernel_does)
    for _ in range(2):
        stage(node, only(sysctl={f"vm.dirty_background_{ours}": 50}))
    assert sorted(map(node.read_int, pair)) == [0, 50]
    stage(node, only())
    assert tuple(map(node.read_int, pair)) == original


def test_a_value_that_the_kernel_refuses_does_not_stop_the_others(node):
    node.machine.write(f"{THP}/a_size", 1)
    with pytest.raises(Exception, match="refused 2"):
        stage(node, only(sysfs={f"{THP}/a_size": 2, f"{THP}/enabled": "never"}))
    assert "[never]" in node.read(f"{THP}/enabled")


def test_a_profile_yields_and_gets_the_file_back(node):
    for policy, value in (
        (THROUGHPUT, "1"),
        ({**THROUGHPUT, "sysctl": {"vm.swappiness": 10}}, "10"),
        (THROUGHPUT, "1"),
        (only(sysctl={"vm.swappiness": ">20"}), "60"),
        (only(sysctl={"vm.swappiness": 10}, swappiness=10), "10"),
        (only(), "60"),
    ):
        stage(node, policy)
        assert node.read(SWAPPINESS) == value
        assert stage(node, policy)[1] == []


def test_a_governor_by_another_name_is_still_the_governor(node):
    node.add_power_drivers()
    os.makedirs(node.path(f"{CPU}/cpufreq"))
    os.symlink("../cpu0/cpufreq", node.path(f"{CPU}/cpufreq/policy0"))
    sysfs = {f"{CPU}/cpufreq/policy*/scaling_governor": "powersave"}
    assert "power" not in plan(node, {**THROUGHPUT, "sysfs": sysfs})["generation"]["sections"]
    assert "also sets" in refusal(node, only(sysfs=sysfs, governor="performance"))


def test_cpu_isolation_yields_single_files(low_noise):
    policy = {**LOW_NOISE, "sysctl": {"vm.stat_interval": 120}, "sysfs": {WORKQUEUES: "ff"}}
    assert plan(low_noise, policy)["reboot_reasons"] == []
    stage(low_noise, policy)
    assert (low_noise.read("/proc/sys/vm/stat_interval"), low_noise.read(WORKQUEUES)) == ("120", "ff")
    assert (not_passing(low_noise), stage(low_noise, policy)[1]) == ({}, [])
    assert "stat_interval" not in low_noise.read("/run/sysctl.d/zz-node-tuning.conf")


def test_a_profiles_pools_yield(node):
    planned = plan(node, {**PARTITIONED, "sysctl": {"vm.nr_overcommit_hugepages": 8}})
    assert "hugepages" not in planned["generation"]["sections"]
    assert any("node_tuning_hugepages leaves that" in warning for warning in planned["warnings"])


@pytest.mark.parametrize(
    "policy",
    [
        only(swappiness=5, sysctl={"vm.swappiness": 10}),
        only(swappiness=5, sysctl={"vm.swappiness": ">10"}),
        only(thp="never", sysfs={"/sys/kernel/mm/*/enabled": "always"}),
        only(hugepages=[{"size": "2M", "count": 4}], sysctl={"vm.nr_hugepages": 8}),
        only(idle_latency_us=5, sysfs={f"{CPU}/cpu2/cpuidle/state2/disable": 0}),
        {**LOW_NOISE, "cpu_isolation": True, "sysfs": {WORKQUEUES: "ff"}},
    ],
)
def test_two_variables_for_one_file_are_refused(node, policy):
    assert "unset one of the two" in refusal(node, policy)


def test_the_role_alone_stops_at_a_file_that_another_role_has_set(node):
    stage(node, THROUGHPUT)
    policy = {**THROUGHPUT, "sysctl": {"vm.swappiness": 10}}
    assert "the role memory" in plan(node, policy, ["settings"])["blockers"][0]
    assert plan(node, policy, ["memory", "settings"])["blockers"] == []


def test_the_sites_own_file_is_overridden_with_a_warning(node):
    node.machine.write("etc/sysctl.d/50-site.conf", "net/core/somaxconn = 512 # ours")
    assert plan(node, only(sysctl={"net.core.somaxconn": ">256"}))["warnings"] == []
    assert plan(node, only(sysctl={"net.core.somaxconn": 1024}))["warnings"] == [
        "The site has net.core.somaxconn=512 in /etc/sysctl.d/50-site.conf; node_tuning_sysctl overrides it."
    ]


@pytest.mark.parametrize(
    ("text", "variables", "blockers"),
    [
        ("[sysctl]\nnet.core.somaxconn=2048", {"sysctl": {"net.core.somaxconn": 1024}}, 1),
        ("[sysctl]\nnet.core.somaxconn=2048", {"sysctl": {"net.core.somaxconn": 1024}, "tuned": "replace"}, 0),
        ("[sysctl]\nnet.core.somaxconn=>2048", {"sysctl": {"net.core.somaxconn": 8192}}, 0),
        ("[sysctl]\nnet.core.somaxconn=>2048", {"sysctl": {"net.core.somaxconn": 1024}}, 1),
        ('[sysctl]\nnet.ipv4.tcp_rmem="1 2 3"', {"sysctl": {"net.ipv4.tcp_rmem": [1, 2, 3]}}, 0),
        ("[vm]\ntransparent_hugepages=never", {"sysfs": {f"{THP}/enabled": "always"}}, 1),
    ],
)
def test_a_conflict_with_tuned_stops_the_run(node, text, variables, blockers):
    with_tuned(node, text)
    assert len(plan(node, only(**variables))["blockers"]) == blockers


def test_the_plan_lists_every_plain_setting_with_its_source(node):
    rule = {"match": {"vendor": "intel"}, "set": {"sysctl": {"net.core.somaxconn": ">8192"}}}
    planned = plan(node, {**LOW_NOISE, "thp": "never", "hardware": [rule]})
    listed = {each.pop("name"): each for each in planned["settings"]}
    assert listed["vm.swappiness"] == {"path": SWAPPINESS, "now": "60", "wanted": "1", "source": "profile"}
    assert listed["thp"] == {"path": f"{THP}/enabled", "now": "madvise", "wanted": "never", "source": "variable"}
    assert listed["net.core.somaxconn"] == {"path": BACKLOG, "now": "4096", "wanted": ">8192", "source": "rule"}
    assert listed["kernel.watchdog_cpumask"]["wanted"] == "0-1"
    assert "vm.swappiness to 1 (now 60; from the profile)" in summary(plan(node, THROUGHPUT))


def test_a_capture_that_lacks_a_file_gives_null_and_no_warning(machine):
    planned = plan_from(read_facts(Host(str(machine.root)), settings=[BACKLOG]), **only(sysctl={BACKLOG: 1}))
    assert [each["now"] for each in planned["settings"]] == [None]
    assert not any("somaxconn" in warning for warning in planned["warnings"])


@pytest.mark.parametrize(
    ("path", "given", "written", "printed"),
    [
        (RPS, "0x10", "10", "00000000,00000010"),
        (RPS, "010", "10", "0010"),
        (RPS, "1,F", "1,0000000f", "0001,0000000f"),
        (RPS, "ff00000000", "ff,00000000", "000000ff,00000000"),
        (RPS, "0", "0", "00000000,00000000"),
        ("/proc/sys/net/core/flow_limit_cpu_bitmap", "0f", "f", "0f"),
        ("/proc/sys/kernel/watchdog_cpumask", 10, "10", "10"),
        ("/proc/sys/net/ipv4/ip_local_reserved_ports", "9000, 81,80", "9000,81,80", "80-81,9000"),
        ("/proc/sys/net/ipv4/ip_local_reserved_ports", [8080, 9000], "8080,9000", "8080,9000"),
        ("/sys/module/a/parameters/b", "1,0", "1,0", "Y,N"),
        (BACKLOG, 10.0, "10", "10"),
        (BACKLOG, "10.0", "10", "10"),
        ("/sys/a/version", "2.0", "2.0", "2.0"),
    ],
)
def test_a_value_is_written_as_the_kernel_takes_it_and_holds_as_it_prints_it(node, path, given, written, printed):
    policy = only(**{"sysfs" if path.startswith("/sys/") else "sysctl": {path: given}})
    node.machine.write(path, 3)
    stage(node, policy)
    assert node.read(path) == written
    node.machine.write(path, printed)
    assert (not_passing(node), stage(node, policy)[1]) == ({}, [])


def test_the_order_of_a_modules_array_counts(node):
    node.machine.write("sys/module/a/parameters/b", "2,4")
    stage(node, only(sysfs={"/sys/module/a/parameters/b": "4,2"}))
    assert node.read("/sys/module/a/parameters/b") == "4,2"


def test_a_guard_lets_pass_what_does_not_reach_its_file():
    for sysctl in ({"kernel.panic_on_*": 0}, {"kernel.pani*": 0, "kernel.panic": 10}, {"vm.dirty_*ratio": 10}):
        assert resolve({"sysctl": sysctl}).values["sysctl"].keys() == sysctl.keys()


def test_a_word_that_a_file_does_not_offer_is_refused_in_the_plan(node):
    assert "offers always, madvise, never" in refusal(node, only(sysfs={f"{THP}/enabled": "sometimes"}))
    every, second = "/sys/block/*/queue/scheduler", "/sys/block/sdb/queue/scheduler"
    node.machine.write(every.replace("*", "sda"), "[none] kyber")
    node.machine.write(second, "[none]")
    assert "sdb/queue/scheduler offers none" in refusal(node, only(sysfs={every: "kyber"}))
    assert plan(node, only(sysfs={every: "kyber", second: "none"}))["settings"]
    assert plan(node, only(sysfs={every: "kyber"}, kernel_modules=["kyber_iosched"]))["settings"]


@pytest.mark.parametrize(
    ("variable", "path", "original", "wanted"),
    [
        ("sysctl", "/proc/sys/kernel/core_pattern", "|/bin/dump [old] %p", "|/bin/save [old] %p"),
        ("sysfs", "/sys/a/name", "disk[0]", "tape[0]"),
    ],
)
def test_brackets_that_mark_no_choice_are_part_of_the_value(node, variable, path, original, wanted):
    node.machine.write(path, original)
    policy = only(**{variable: {path: wanted}})
    assert plan(node, policy)["settings"][0]["now"] == original
    stage(node, policy)
    assert (node.read(path), not_passing(node), stage(node, policy)[1]) == (wanted, {}, [])
    stage(node, only())
    assert node.read(path) == original


def test_a_missing_sysctl_waits_in_sysctl_d_but_a_bound_cannot(node):
    policy = only(sysctl={"sunrpc.a": 128, "sunrpc.b*": 1, "sunrpc.c": ">5", "net.core.somaxconn": 1})
    stage(node, policy)
    assert node.lines(CONF)[1:] == ["net.core.somaxconn = 1", "-sunrpc.b* = 1", "-sunrpc.a = 128"]
    assert stage(node, policy)[1] == []


def test_single_copy_goes_by_the_ptrace_scope_that_the_mapping_sets(node):
    scope = "/proc/sys/kernel/yama/ptrace_scope"
    node.machine.write(scope, 0)
    reason = refusal(node, only(single_copy=True, sysctl={"kernel.yama.*": "0x2"}))
    assert "node_tuning_sysctl sets kernel.yama.ptrace_scope=2" in reason
    node.machine.write(scope, 3)
    assert "the site has" in refusal(node, only(single_copy=True, sysctl={scope: 1}))
    node.machine.write(scope, 2)
    stage(node, only(single_copy=True, sysctl={scope: "<1"}))
    assert checks(node)["single_copy.attach"].status == "pass"


def test_the_rest_of_a_shortened_row_is_the_original(node):
    stage(node, only(sysctl={RMEM: "1 2 3"}))
    stage(node, only(sysctl={RMEM: "1 2"}))
    assert (node.read(RMEM), node.lines(CONF)[1:]) == ("1 2 6291456", ["net.ipv4.tcp_rmem = 1 2 6291456"])
    assert (not_passing(node), stage(node, only(sysctl={RMEM: "1 2"}))[1]) == ({}, [])


@pytest.mark.parametrize("agreeing", [5, "<10"])
def test_a_variable_and_an_entry_that_agree_are_one_setting(node, agreeing):
    policy = only(swappiness=5, sysctl={"vm.swappiness": agreeing})
    assert [each["wanted"] for each in plan(node, policy)["settings"]] == ["5"]
    stage(node, policy)
    assert (node.read(SWAPPINESS), not_passing(node), stage(node, policy)[1]) == ("5", {}, [])


def test_a_role_alone_cannot_narrow_a_bound_that_the_node_keeps(node):
    stage(node, only(sysctl={"vm.swappiness": "<10"}))
    with pytest.raises(Refusal, match="unset one of the two"):
        plan(node, only(swappiness=5, sysctl={"vm.swappiness": "<10"}), ["memory"])


def test_a_wildcard_overrides_the_sites_own_file_with_a_warning_too(node):
    node.machine.write("etc/sysctl.d/50-site.conf", "net.core.somaxconn = 512")
    assert "net.core.somaxconn=512" in plan(node, only(sysctl={"net.core.somax*": 1024}))["warnings"][0]


def test_the_lines_of_the_plan_and_the_checks_say_what_is_set_and_why(node):
    rule = {"match": {"vendor": "intel"}, "set": {"swappiness": 7}}
    policy = {**LOW_NOISE, "thp": "never", "sysctl": {BACKLOG: 1}, "hardware": [rule]}
    text = summary(plan(node, policy))
    assert 'the mode of transparent huge pages to "never" (now madvise; from node_tuning_thp)' in text
    assert "the pause between khugepaged's scans to 3600000 ms (now 10000; for CPU isolation)" in text
    assert "net.core.somaxconn to 1 (now 4096; from node_tuning_sysctl)" in text
    assert "vm.swappiness to 7 (now 60; from node_tuning_swappiness in the hardware rule)" in text
    stage(node, THROUGHPUT)
    assert checks(node)["thp.enabled"].sentence == 'The mode of transparent huge pages is "always"'
    assert "vm.swappiness to 1 (now 1; as the node is already tuned)" in summary(plan(node, THROUGHPUT, ["settings"]))
