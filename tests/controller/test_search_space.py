"""What a search varies on a node, from node_tuning_search as people type it."""

import re

import pytest
import yaml

from plugins.module_utils.common import TuningError
from plugins.module_utils.host.topology import CPU
from plugins.module_utils.policy import searching
from plugins.module_utils.policy.variables import VARIABLES, resolve
from plugins.module_utils.settings.table import SEARCH_RANGES
from plugins.plugin_utils.search import records
from plugins.plugin_utils.search.request import MOST_SETTINGS, MOST_VALUES
from plugins.plugin_utils.search.space import describe, factors_of, variables_of, with_candidate
from tests.unit.conftest import el, node, prepared_node
from tests.unit.el_node import FIRST, NEWER
from tests.unit.fake_schedulers import FakeSlurm
from tests.unit.node_steps import plan, stage
from tests.unit.test_bios_plan import with_attributes
from tests.unit.test_device_settings import plug_disk

from .playbooks import PROJECT
from .searched import space_of, with_clocks, words_of

__all__ = ["el", "node", "prepared_node"]
EVERY_VENDOR = {"vendor": ["intel", "amd"]}


def error_of(node, search, **variables):
    with pytest.raises(TuningError) as caught:
        space_of(node, search, **variables)
    return str(caught.value)


def planned(node, written, made, candidate):
    return plan(node, with_candidate({"scheduler": "none", **written}, variables_of(made, candidate)))


def wanted_in(plan):
    return {each["name"]: each["wanted"] for each in plan["settings"]}


def test_the_default_space_has_todays_value_first_and_only_what_the_node_has(node):
    made = space_of(with_clocks(node))
    assert words_of(made) == {
        "thp": ["always", "madvise", "never"],
        "thp_defrag": ["defer+madvise", "always"],
        "governor": ["performance", "powersave"],
        "boost": ["true", "false"],
        "max_perf_pct": ["100", "85", "70"],
        "uncore_max_khz": ["2400000", "2000000"],
        "zone_reclaim": ["false", "true"],
        "numa_balancing": ["true", "false"],
        "idle_latency_us": ["keep", "10"],
        "smt": ["true", "false"],
    }
    factors = {factor.name: factor for factor in factors_of(made)}
    assert [name for name, factor in factors.items() if factor.needs_boot] == ["smt"]
    assert (factors["max_perf_pct"].values, factors["thp"].values, made.left_out) == ((100, 85, 70), None, ())
    assert planned(node, {}, made, tuple(len(each.values) - 1 for each in made.choices))["blockers"] == []


def test_without_intel_pstate_the_clock_is_a_share_of_todays(node):
    with_clocks(node).machine.remove(f"{CPU}/intel_pstate/max_perf_pct")
    assert words_of(space_of(node, max_frequency_khz=3000000))["max_frequency_khz"] == ["3000000", "2600000", "2100000"]


def test_a_small_guest_is_told_what_it_lacks(node):
    node.replace_hardware(sockets=1, threads=1)
    made = space_of(node)
    assert list(words_of(made)) == ["thp", "thp_defrag"]
    assert made.left_out[0].endswith(
        "governor, boost, max_frequency_khz, uncore_max_khz, zone_reclaim, numa_balancing, idle_latency_us, smt."
    )


def test_each_range_of_the_table_is_a_value_of_its_variable():
    for name, values in SEARCH_RANGES.items():
        parsed = {VARIABLES[name].parse(value) for value in values if not str(value).endswith("%")}
        assert len(parsed) + str(values).count("%") == len(values)


def test_the_variables_agree_with_the_searchs_records():
    assert (records.SPEED, records.WORK_PER_JOULE, records.LEAST_ENERGY) == searching.GOALS
    assert searching.runs.least == records.LEAST_RUNS


@pytest.mark.parametrize(("typed", "hours"), [(8, 8), ("0.5", 0.5), (".25", 0.25), ("2h", 2), ("1.5 hours", 1.5)])
def test_hours_may_be_a_fraction(typed, hours):
    assert resolve({"search_hours": typed}).values["search_hours"] == hours


@pytest.mark.parametrize("typed", [0, -1, "1,5", "nan", 1001, True, "30m"])
def test_other_hours_are_refused(typed):
    with pytest.raises(TuningError, match="node_tuning_search_hours"):
        resolve({"search_hours": typed})


def test_where_the_policy_keeps_a_setting_today_is_what_the_node_has(node):
    node.machine.write("/proc/sys/vm/swappiness", 33)
    assert words_of(space_of(node, {"swappiness": [10, 33]}, profile="none")) == {"swappiness": ["33", "10"]}
    assert words_of(space_of(node, {"swappiness": [1, 33]})) == {"swappiness": ["1", "33"]}


def test_where_the_profile_yields_to_the_site_today_is_the_sites(node):
    node.machine.write("/etc/sysctl.d/site.conf", "vm.swappiness = 60")
    assert words_of(space_of(node, {"swappiness": [1, 60]})) == {"swappiness": ["60", "1"]}


@pytest.mark.parametrize(
    "typed",
    [
        {"node_tuning_thp": "Never", "numa_balancing": "off", " swappiness": ["10", 10, 10.0, 1]},
        {"thp": ["always"], "node_tuning_thp": ["never"], "numa_balancing": [0, "no", True], "swappiness": 10},
        "{thp: [always, never], numa_balancing: [on, off], swappiness: [10]}",
        '{"thp": "never", "numa_balancing": false, "swappiness": "10"}',
    ],
)
def test_each_way_to_type_it_gives_the_same_space(node, typed):
    made = space_of(node, typed)
    assert made == space_of(node, {"thp": ["never"], "numa_balancing": [False], "swappiness": [10]})
    assert variables_of(made, (1, 1, 0)) == {"thp": "never", "numa_balancing": False}
    assert [describe(made, each) for each in [(0, 0, 0), (0, 1, 1)]] == [
        "today's policy",
        "numa_balancing=false, swappiness=10",
    ]


SLIPS = [
    ({"tph": ["never"]}, "tph: this is not a known variable; the nearest is thp"),
    ({"vm.dirty_ratio": [10]}, "write it under sysctl"),
    ({"reboot": [True]}, "cannot be searched"),
    ({"bmc_password": ["hunter2"]}, "cannot be searched"),
    ({"thp": []}, "thp: this has no values"),
    ({"thp": None}, "thp: this has no values"),
    ({"sysctl": {"vm.dirty_ratio": []}}, "sysctl vm.dirty_ratio: this has no values"),
    ({"thp": [None, "never"]}, "an empty item is no value"),
    ({"thp": ["always", False]}, "thp = False: write one of always, madvise, never, keep. YAML reads off"),
    ({"thp": "always, never"}, "Several values go in a list"),
    ({"thp": [["always", "never"]]}, "write one of"),
    ({"disk_read_ahead_kb": {"sd*": [128, 4096]}}, "To try several, list whole mappings"),
    ({"swappiness": [10, 101]}, "swappiness = 101: write a number from 0 to 100"),
    ({"swappiness": {"from": 1, "to": 60}}, "write a whole number"),
    ({"swappiness": list(range(MOST_VALUES + 1))}, f"at most {MOST_VALUES} values"),
    ({"swappiness": list(range(10**5))}, f"at most {MOST_VALUES} values"),
    ({"sysctl": {f"vm.a{each}": 1 for each in range(MOST_SETTINGS + 1)}}, f"at most {MOST_SETTINGS} settings"),
    ({"kernel_args": ["isolcpus=1", 2]}, "YAML cuts an unquoted item"),
    ({"kernel_args": ["None", "audit=0"]}, "would be taken for an argument"),
    ({"kernel_args": [["a=$(id)"]]}, "is syntax to a shell"),
    ({"sysctl": ["vm.dirty_ratio=10"]}, "write a mapping"),
    ({"sysctl": {"vm": {"dirty_ratio": [10]}}}, "whole name"),
    ({"sysctl": {"vm.drop_caches": [3]}}, "starts an action"),
    ({"sysfs": {"/sys/kernel/mm/ksm/run": [True]}}, "quote the word"),
    ({"swappiness": [5], "sysctl": {"vm/swappiness": [6]}}, "swappiness sets the same file"),
    ({"bios": {"attributes": {"smt": [False]}}}, "first pin smt"),
    ({"bios": {"version": ["2.1"]}}, "only attributes can be searched"),
    ({"kernel": ["6.1.0-9-amd64"]}, "first pin today's kernel"),
]


@pytest.mark.parametrize(("typed", "reason"), SLIPS, ids=[reason for _, reason in SLIPS])
def test_a_slip_stops_a_search_and_no_other_playbook(node, typed, reason):
    error = error_of(node, typed)
    assert (error.startswith("node_tuning_search"), reason in error, "hunter2" in error) == (True, True, False), error
    assert plan(node, {"search": typed})["generation"] == plan(node, {})["generation"]


def test_a_search_that_is_no_mapping_is_refused_at_once():
    with pytest.raises(TuningError, match=r"node_tuning_search = \['thp'\]: write a mapping"):
        resolve({"search": ["thp"]})


@pytest.mark.parametrize(
    "typed",
    [
        *(
            {"kernel_args": [[], ["quiet", each]]}
            for each in ("mitigations=off", "nopti", "spec-store-bypass-disable=off")
        ),
        *({"kernel_args": [each]} for each in ("quiet nospectre_v2", "kpti=0", "tsx=on", "dis_ucode_ldr", "nobp=0")),
        *(
            {"kernel_args": [each]}
            for each in ("mitigations=auto,no_user_kernel", "sysctl.kernel/randomize_va_space=0")
        ),
        {"module_options": {"kvm-intel": {"vmentry-l1d-flush": ["never"]}}},
        *({"kernel_args": [each]} for each in ("split_lock_detect=off", "selinux=0", "mem_encrypt=off", "slab_merge")),
        *({"sysctl": {f"kernel.{each}": [0]}} for each in ("split_lock_mitigate", "kptr_restrict")),
        {"module_options": [{"i915": "mitigations=off"}]},
        {"sysfs": {"/sys/kernel/debug/x86/*_enabled": [0]}},
        {"sysfs": [{"/sys/module/kvm/parameters/nx_huge_pages": "N"}]},
        {"sysctl": {"/proc/sys/net/core/bpf_jit_harden": [0]}},
        {"bios": {"attributes": {"SpeculativeStoreBypass": ["Enabled"]}}},
        {"microcode": [[{"signature": "06-3f-02", "revision": "0x3a"}]]},
    ],
    ids=str,
)
def test_a_mitigation_is_never_searched(node, typed):
    assert "never trades security for speed" in error_of(node, typed)


def test_the_policys_own_word_on_mitigations_may_be_repeated_but_not_replaced(node):
    today = {"kernel_args": ["mitigations=auto,nosmt"]}
    made = space_of(node, {"kernel_args": ["mitigations=auto,nosmt skew_tick=1"]}, **today)
    assert variables_of(made, (1,)) == {"kernel_args": ["mitigations=auto,nosmt", "skew_tick=1"]}
    assert "governs a mitigation" in error_of(node, {"kernel_args": ["mitigations=auto"]}, **today)


@pytest.mark.parametrize(
    "search", [{"smt": True}, {"smt": "keep"}, {"bios": {"attributes": {"LogicalProc": "Enabled"}}}]
)
def test_smt_stays_off_where_a_mitigation_rests_on_that(node, search):
    today = {"smt": False, "bios": {"attributes": {"LogicalProc": "Disabled"}}}
    with_attributes(node).machine.write(
        "sys/class/firmware-attributes/dell-wmi-sysman/attributes/LogicalProc/current_value", "Disabled"
    )
    assert len(space_of(node, search, **today).choices) == 1
    node.machine.write(f"{CPU}/vulnerabilities/mds", "Mitigation: Clear CPU buffers; SMT disabled")
    assert "SMT being off is part of the mitigation of mds" in error_of(node, search, **today)


def test_kernel_arguments_join_the_policys_and_replace_one_of_the_same_name(node):
    today = {"kernel_args": "console=tty0 skew_tick=0 audit=0"}
    tried = [[], "", "audit=0", ["skew-tick=1", "console=ttyS1"], "nohz=off idle=poll", ["idle=poll", "nohz=off"]]
    made = space_of(node, {"kernel_args": tried}, **today)
    assert (factors_of(made)[0].levels, factors_of(made)[0].needs_boot) == (3, True)
    assert planned(node, today, made, (1,))["kernel_args"] == [
        "console=tty0",
        "audit=0",
        "skew-tick=1",
        "console=ttyS1",
    ]
    assert describe(made, (2,)) == "kernel_args + nohz=off idle=poll"


@pytest.mark.parametrize(
    ("today", "tried", "expected"),
    [
        ("hugepagesz=2M hugepages=5 hugepagesz=1G hugepages=1", "hugepagesz=2M hugepages=9", None),
        ("hugepagesz=1G hugepages=1 audit=0", "hugepages=2", "hugepagesz=1G audit=0 hugepages=2"),
    ],
)
def test_a_count_of_huge_pages_keeps_its_size_and_replaces_todays(node, today, tried, expected):
    made = space_of(node, {"kernel_args": tried}, kernel_args=today)
    assert variables_of(made, (1,)) == {"kernel_args": (expected or tried).split()}


def test_sysctls_join_the_policys_alone_or_in_sets(node):
    for name, value in {"vfs_cache_pressure": 100, "min_free_kbytes": 9000, "max_map_count": 65530}.items():
        node.machine.write(f"/proc/sys/vm/{name}", value)
    today = {"sysctl": {"vm/max_map_count": 99999, "vm.vfs_cache_pressure": 50}}
    made = space_of(node, {"sysctl": {"vm/vfs_cache_pressure": [50, 10], "vm.min_free_kbytes": [9000, "1"]}}, **today)
    assert words_of(made) == {"sysctl vm.vfs_cache_pressure": ["50", "10"], "sysctl vm.min_free_kbytes": ["9000", "1"]}
    assert variables_of(made, (1, 0)) == {"sysctl": {"vm.max_map_count": 99999, "vm.vfs_cache_pressure": 10}}
    sets = space_of(node, {"sysctl": [{}, {"vm.vfs_cache_pressure": 10, "vm.min_free_kbytes": "1"}]}, **today)
    assert variables_of(sets, (1,)) == variables_of(made, (1, 1))
    stage(node, with_candidate(today, variables_of(sets, (1,))))
    assert [node.read(f"/proc/sys/vm/{name}") for name in ("max_map_count", "min_free_kbytes")] == ["99999", "1"]


def test_a_row_of_numbers_that_may_be_one_value_or_three_is_asked_about(node):
    node.machine.write("/proc/sys/net/ipv4/tcp_rmem", "4096\t131072\t6291456")
    assert "quote each row" in error_of(node, {"sysctl": {"net.ipv4.tcp_rmem": [4096, 87380, 16777216]}})
    made = space_of(node, {"sysctl": {"net.ipv4.tcp_rmem": [[4096, 131072, 6291456], "4096 87380 16777216"]}})
    assert list(words_of(made).values()) == [["4096 131072 6291456", "4096 87380 16777216"]]


def test_a_modules_options_join_the_policys(node):
    today = {"module_options": {"mlx5_core": "num_of_groups=4"}}
    made = space_of(node, {"module_options": {"mlx5-core": {"prof_sel": [1, 2]}}}, **today)
    assert planned(node, today, made, (2,))["kernel_args"] == ["mlx5_core.num_of_groups=4", "mlx5_core.prof_sel=2"]
    assert factors_of(made)[0].needs_boot


@pytest.mark.parametrize(
    "today",
    [
        {"sysctl": {"vm.swappiness": 20, "vm.stat_interval": 5}},
        {"swappiness": 20, "sysctl": {"vm.stat_interval": 5}},
        {"hardware": {"match": EVERY_VENDOR, "set": {"node_tuning_swappiness": 20}}, "sysctl": {"vm.stat_interval": 5}},
        {"hardware": [{"match": EVERY_VENDOR, "set": {"sysctl": {"vm/swappiness": 20, "vm.stat_interval": 5}}}]},
    ],
)
@pytest.mark.parametrize("search", [{"swappiness": [20, 30]}, {"sysctl": {"vm.swappiness": [20, 30]}}])
def test_a_candidate_is_in_force_however_the_policy_sets_the_same_file(node, today, search):
    made = space_of(node, search, **today)
    assert list(words_of(made).values()) == [["20", "30"]]
    assert planned(node, today, made, (0,)) == plan(node, {"scheduler": "none", **today})
    assert (
        wanted_in(planned(node, today, made, (1,))).items() >= {"vm.swappiness": "30", "vm.stat_interval": "5"}.items()
    )


def test_what_the_node_or_the_plan_refuses_is_left_out_with_the_reason(node):
    node.add_power_drivers()
    search = {"governor": ["powersave", "ondemand"], "boost": [True, False], "sysctl": {"vm.typo": 1}, "thp": "always"}
    made = space_of(node, {**search, "housekeeping_cores": [1, 99]})
    assert words_of(made) == {"governor": ["performance", "powersave"], "housekeeping_cores": ["0", "1"]}
    assert made.left_out[:4] == (
        "governor = ondemand is left out: the node's governors are performance, powersave.",
        f"boost = true or false is left out: the node has no {CPU}/cpufreq/boost.",
        "sysctl vm.typo = 1 is left out: the node has no vm.typo.",
        "thp is not searched, because no value of it would change anything on this node.",
    )
    assert made.left_out[4].startswith("housekeeping_cores = 99 is left out: ")


def test_without_consent_to_reboot_only_the_other_values_stay(node):
    made = space_of(node, {"smt": False, "thp": "never"}, reboot=False)
    assert list(words_of(made)) == ["thp"]
    assert made.left_out == ("smt = false is left out: it needs a reboot, and node_tuning_reboot is false.",)
    assert "There is nothing to search on this node. smt = false" in error_of(node, {"smt": False}, reboot=False)


def test_the_manuals_examples_give_the_settings_that_it_says(node):
    for name in ("vfs_cache_pressure", "dirty_ratio", "dirty_background_ratio"):
        node.machine.write(f"/proc/sys/vm/{name}", 25)
    examples = re.findall(r"(?s)```yaml\n(.*?)```", (PROJECT / "docs/reference/search.md").read_text())
    spaces = [space_of(node, yaml.safe_load(example)["node_tuning_search"]) for example in examples]
    assert [[factor.levels for factor in factors_of(made)] for made in spaces] == [[3, 2, 3, 3, 3], [3]]


def test_a_disks_present_value_is_not_tried_again(node):
    assert "no device with that setting" in error_of(node, {"disk_read_ahead_kb": {"sd*": 4096}})
    plug_disk(node, "sda")
    assert words_of(space_of(node, {"disk_read_ahead_kb": [128, 4096]})) == {"disk_read_ahead_kb": ["unset", "4096"]}


def test_the_schedulers_configuration_need_not_fit_a_candidate(node):
    FakeSlurm(node).agree()
    assert "would disagree" in plan(node, {"smt": False})["blockers"][0]
    assert words_of(space_of(node, {"smt": "off"}, scheduler="auto")) == {"smt": ["true", "false"]}


def test_a_pinned_bios_attribute_is_searched_and_the_rest_of_the_pin_stays(node):
    today = {"bios": {"attributes": {"ProcCStates": "Enabled", "WakeOnLan": "On"}, "accept_forced": True}}
    made = space_of(
        with_attributes(node), {"bios": {"attributes": {"ProcCStates": [True, "Disabled", False]}}}, **today
    )
    assert (words_of(made), factors_of(made)[0].needs_boot) == ({"bios ProcCStates": ["Enabled", "Disabled"]}, True)
    assert variables_of(made, (1,)) == {
        "bios": {"attributes": {"ProcCStates": "Disabled", "WakeOnLan": "On"}, "accept_forced": True}
    }


def test_a_pinned_kernel_is_searched(el):
    made = space_of(el, {"kernel": [{"release": FIRST}, NEWER]}, kernel=FIRST)
    assert (words_of(made), factors_of(made)[0].needs_boot) == ({"kernel": [FIRST, NEWER]}, True)
    assert "no pin" in error_of(el, {"kernel": ["none"]}, kernel=FIRST)
