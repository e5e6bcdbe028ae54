"""Variables and profiles, before any node is looked at."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.common import Refusal, TuningError
from plugins.module_utils.policy.variables import VARIABLES, resolve
from plugins.module_utils.values import cpulist

from .planned import seeded

scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.sampled_from(["2M", "/a"])
fields = st.sampled_from(["size", "count", "share", "per_node", "overcommit", "path", "mode", "owner", 0])
yaml_values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(fields, inner), max_leaves=5)


def parsed(name, value):
    return resolve({name: value}).values[name]


def test_a_variable_beats_the_profile_which_beats_the_default():
    policy = resolve({"profile": "partitioned", "thp": "never"})
    found = {name: (policy.values[name], policy.sources[name]) for name in ("thp", "virtual_numa", "reboot")}
    assert found == {"thp": ("never", "variable"), "virtual_numa": ("acpi", "profile"), "reboot": (False, "default")}


def test_the_default_profile_is_throughput():
    assert resolve({}).values == resolve({"profile": "throughput"}).values


@pytest.mark.parametrize(
    ("name", "unset"), [("thp", None), ("virtual_numa", ""), ("housekeeping_cpus", []), ("housekeeping_cpus", " ")]
)
def test_an_empty_variable_leaves_the_profiles_value(name, unset):
    assert resolve({"profile": "partitioned", name: unset}).values == resolve({"profile": "partitioned"}).values


@pytest.mark.parametrize("variables", [{"profile": None}, {"profile": "partitioned", "virtual_numa": None}])
def test_an_ini_files_none_is_not_taken_for_more_tuning(variables):
    with pytest.raises(TuningError, match="an INI file reads None as null"):
        resolve(variables)


@pytest.mark.parametrize(("name", "value"), [("slices", False), ("housekeeping_cores", 0), ("hugepages", [])])
def test_false_zero_and_an_empty_list_do_override_the_profile(name, value):
    assert resolve({"profile": "partitioned", name: value}).values[name] == value


@pytest.mark.parametrize("value", ["0-1", "0,1", [0, 1], "0, 1", (0, 1), ["0-1"], "0 1", "0 - 1", "0\u20131"])
def test_spellings_of_one_cpu_list(value):
    assert cpulist.parse(parsed("housekeeping_cpus", value)) == {0, 1}


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("profile", "Low-Noise ", "low_noise"),
        ("housekeeping_cores", "2", 2),
        ("housekeeping_cores", "AUTO", "auto"),
        ("reboot", "False", False),
        ("reboot", "yes", True),
        ("smt", "off", False),
        ("kernel_args", "iommu=pt console=ttyS0,115200n8", ["iommu=pt", "console=ttyS0,115200n8"]),
        ("exempt_services", "a.service, b", ["a.service", "b"]),
        ("hugepages", {"size": "2 MiB", "count": "512"}, [{"size_kib": 2048, "count": 512}]),
        ("hugepages", {"size": "2M", "per_node": {"1": "4", 0: 2}}, [{"size_kib": 2048, "per_node": [[0, 2], [1, 4]]}]),
        ("hugepages", {"size": "2M", "overcommit": "64"}, [{"size_kib": 2048, "overcommit": 64}]),
    ],
)
def test_text_gives_the_typed_value(name, text, value):
    assert parsed(name, text) == value


def test_a_mount_gets_its_defaults():
    assert parsed("hugetlbfs_mounts", [{"path": "/dev/huge-1G/", "size": "1g"}]) == [
        {"path": "/dev/huge-1G", "size_kib": 1048576, "owner": "root", "group": "root", "mode": "1770"}
    ]


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("profile", "fast", "none, throughput, low_noise, partitioned"),
        ("housekeeping_cores", 1.5, "whole number"),
        ("housekeeping_cores", -1, "whole number"),
        ("housekeeping_cores", True, "whole number"),
        ("housekeeping_cpus", "0,", "without spaces, as in 0,1"),
        ("system_memory", 10, "such as 10%"),
        ("reboot", "maybe", "true or false"),
        ("reboot_timeout", 0, "1 or more"),
        ("kernel_args", [{"iommu": "pt"}], "quote it"),
        ("kernel_args", "node_tuning.generation=x", "leave it out"),
        ("kernel_args", "ro -- single", "name=value"),
        ("hugepages", "2M", "{size: 2M, count: 512}"),
        ("hugepages", [{"size": "2M"}], "{size: 2M, count: 512}"),
        ("hugepages", [{"size": 2048, "count": 1}], "such as 2M"),
        ("hugepages", [{"size": "2M", "count": 1, "share": "1%"}], "one of count, share and per_node"),
        ("hugepages", [{"size": "2M", "pages": 1}], "size, count, share, per_node, overcommit"),
        ("hugepages", [{"size": "2M", "count": 1}, {"size": "2048k", "count": 1}], "merge them"),
        ("hugepages", [{"size": "2M", "per_node": {0: 1, "0": 2}}], "named twice"),
        ("hugetlbfs_mounts", [{"path": "/mnt/../etc", "size": "2M"}], "plain absolute path"),
        ("hugetlbfs_mounts", [{"path": "/usr/huge", "size": "2M"}], "new directory"),
        ("hugetlbfs_mounts", [{"path": "/dev/", "size": "2M"}], "new directory"),
        ("hugetlbfs_mounts", [{"path": "/var", "size": "2M"}], "new directory"),
        ("hugetlbfs_mounts", [{"path": "/mnt/a", "size": "2M", "mode": 1770}], "quote it"),
        ("hugetlbfs_mounts", [{"path": "/mnt/a", "size": "2M"}, {"path": "/mnt/a/b", "size": "1G"}], "of its own"),
    ],
)
def test_a_bad_value_is_refused_with_advice(name, value, advice):
    with pytest.raises(Refusal, match=f"^node_tuning_{name} = ") as caught:
        resolve({name: value})
    assert advice in str(caught.value)


@seeded
@given(yaml_values)
def test_any_value_is_refused_by_name_or_becomes_json(value):
    for name in sorted(set(VARIABLES) - {"hosts", "serial"}):
        try:
            result = parsed(name, value)
        except Refusal as refusal:
            message = str(refusal)
        else:
            assert json.loads(json.dumps(result)) == result
            continue
        assert message.startswith(f"node_tuning_{name} = ")
