"""From a host's Ansible variables to a policy."""

import pytest
import yaml
from ansible.errors import AnsibleError

from plugins.module_utils.common import TuningError
from plugins.module_utils.policy.variables import resolve
from plugins.plugin_utils.site_variables import read_policy


def value_of(name, value):
    return read_policy({f"node_tuning_{name}": value}, lambda unrendered: unrendered).values[name]


def test_only_the_collections_variables_are_evaluated():
    variables = {"node_tuning_profile": "{{ kind }}", "_node_tuning": "{{ no }}", "ansible_password": "{{ no }}"}
    assert read_policy(variables, {"{{ kind }}": "low_noise"}.__getitem__).values["profile"] == "low_noise"


@pytest.mark.parametrize(
    "text",
    ["[{size: 2M, count: 8}]", " {size: 2M, count: 8}", '[{"size":"2M","count":8}]', "[{'size': '2M', 'count': 8}]"],
)
def test_a_list_may_arrive_as_its_text(text):
    assert value_of("hugepages", text) == [{"size_kib": 2048, "count": 8}]


def test_a_command_that_looks_like_a_list_stays_text():
    assert value_of("health_command", "[ -d /scratch ]") == "[ -d /scratch ]"


@pytest.mark.parametrize("text", ["[0,", "[{size:", "[2024-13-45]"])
def test_text_that_is_no_whole_list_is_refused_by_name(text):
    with pytest.raises(TuningError, match=r"^node_tuning_housekeeping_cpus = .*-e cuts a value at a space"):
        value_of("housekeeping_cpus", text)


def test_a_name_in_capitals_is_not_silently_ignored():
    with pytest.raises(TuningError, match=r"^NODE_TUNING_PROFILE is not a known variable; .* node_tuning_profile$"):
        read_policy({"NODE_TUNING_PROFILE": "low_noise"}, str)


def test_a_template_that_fails_is_named():
    def render(_):
        raise AnsibleError("'kind' is undefined")

    with pytest.raises(TuningError, match="node_tuning_profile cannot be evaluated: 'kind' is undefined"):
        read_policy({"node_tuning_profile": "{{ kind }}"}, render)


SLIPS = [
    ("kernel_args", "[console=ttyS0,115200]", 'Write "console=ttyS0,115200" for one argument'),
    ("kernel_args", "[quiet, console=ttyS0,115200n8]", 'Write "console=ttyS0,115200n8" for one argument'),
    ("kernel_args", "[rcu_nocbs=1,4-7]", 'Write "rcu_nocbs=1,4-7" for one argument'),
    ("kernel_args", "[crashkernel=512M,high]", 'Write "crashkernel=512M,high" for one argument'),
    ("kernel_args", "[intel_iommu=on,sm_on]", 'Write "intel_iommu=on,sm_on" for one argument'),
    ("kernel_args", "audit=0, quiet", "'audit=0,' ends in a comma"),
    ("kernel_args", "- audit=0,\n- quiet", "'audit=0,' ends in a comma"),
    ("microcode", "[{signature: 06-55-07, revision: 05003707}]", "read as 0x1407c7.* octal"),
    ("microcode", "[{signature: 06-55-07, minimum: 5003707}]", "read as 0x4c59bb.* decimal"),
]


@pytest.mark.parametrize(("name", "typed", "cause"), SLIPS)
def test_a_value_that_yaml_has_changed_is_refused_with_the_cause(name, typed, cause):
    value = yaml.safe_load(typed)
    with pytest.raises(TuningError, match=f"^node_tuning_{name} = .*{cause}"):
        value_of(name, value)
    with pytest.raises(TuningError, match=f"^node_tuning_hardware, rule old: .*{cause}"):
        value_of("hardware", [{"name": "old", "match": {"vendor": "intel"}, "set": {name: value}}])
    assert resolve({name: value}).values[name], "a node that has stored it can still be rolled back to it"
    rule = {"match": {"vendor": "intel"}, "set": {name: value, "reboot_timeout": 60}}
    inventory = {f"node_tuning_{name}": value, "node_tuning_hardware": [rule], "_node_tuning_rolls_back": True}
    assert read_policy(inventory, lambda same: same).values["hardware"][0]["set"] == {"reboot_timeout": 60}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("housekeeping_cpus", "[0, 010]", "010 as octal, which gives 8"),
        ("sysctl", "{vm.dirty_ratio: 020}", "020 as octal, which gives 16"),
        ("hugepages", "[{size: 2M, count: 0100}]", "0100 as octal, which gives 64"),
        ("bios", "{attributes: {WakeTime: 12:00}}", "12:00 as base 60, which gives 720"),
    ],
)
def test_a_number_in_another_base_is_refused_where_its_text_is_still_there(name, text, cause):
    with pytest.raises(TuningError, match=f"^node_tuning_{name}: YAML reads {cause}"):
        value_of(name, text)


def test_a_leading_zero_that_changes_nothing_or_is_quoted_is_taken():
    assert value_of("housekeeping_cpus", "[00, 07, '010']") == "0,7,010"


@pytest.mark.parametrize(
    ("name", "typed", "cause"),
    [
        ("hugetlbfs_mounts", "[{path: /mnt/huge, size: 2M, mode: 0770}]", "reads an unquoted mode as a number"),
        ("system_memory", "010", "write a size with its unit"),
        ("reboot_timeout", "'1:30'", "write a whole number"),
    ],
)
def test_a_mode_a_size_or_a_time_in_another_form_is_refused(name, typed, cause):
    with pytest.raises(TuningError, match=f"^node_tuning_{name} = .*{cause}"):
        value_of(name, yaml.safe_load(typed))


@pytest.mark.parametrize(
    ("typed", "arguments"),
    [
        ('["console=ttyS0,115200", quiet,]', ["console=ttyS0,115200", "quiet"]),
        ("[audit=0, 8250.nr_uarts=4]", ["audit=0", "8250.nr_uarts=4"]),
        ('["audit=0 3"]', ["audit=0", "3"]),
        ("[quiet, 3]", ["quiet", "3"]),
    ],
)
def test_whole_kernel_arguments_are_taken(typed, arguments):
    assert value_of("kernel_args", yaml.safe_load(typed)) == value_of("kernel_args", typed) == arguments


@pytest.mark.parametrize(("written", "revision"), [(0x3A, 0x3A), (0x5003707, 0x5003707), ("0x1407c7", 0x1407C7)])
def test_a_vendors_revision_or_a_quoted_one_is_taken(written, revision):
    assert value_of("microcode", {"signature": "06-55-07", "revision": written})[0]["revision"] == revision


def test_a_governor_may_have_capitals():
    assert (value_of("governor", "Performance"), value_of("governor", "KEEP")) == ("performance", "keep")


def test_an_ini_files_none_does_not_give_the_profiles_huge_malloc():
    with pytest.raises(TuningError, match=r"^node_tuning_huge_malloc = None.* would mean opt_in"):
        read_policy({"node_tuning_profile": "partitioned", "node_tuning_huge_malloc": None}, lambda value: value)
    assert value_of("huge_malloc", None) == "none"


@pytest.mark.parametrize(("name", "meaning"), [("profile", "throughput"), ("virtual_numa", r"\w+")])
def test_nor_does_it_give_another_value_that_none_would_have_switched_off(name, meaning):
    with pytest.raises(TuningError, match=f"^node_tuning_{name} = None.* would mean {meaning}"):
        read_policy({"node_tuning_profile": "partitioned", f"node_tuning_{name}": None}, lambda value: value)


@pytest.mark.parametrize(("name", "typed"), [("thp", "Never"), ("profile", "Low-Noise"), ("scheduler", "SLURM")])
def test_other_words_may_have_capitals_too(name, typed):
    assert value_of(name, typed) == value_of(name, typed.lower())
