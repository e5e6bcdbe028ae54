"""Bad input is refused in words that name the variable and what would work."""

import re

import pytest

from plugins.module_utils.common import TuningError

from .planned import plan_for, refusal_for


@pytest.mark.parametrize(
    ("typo", "nearest"), [("hugepage", "hugepages"), ("housekeeping_cpu", "housekeeping_cpus"), ("Profile", "profile")]
)
@pytest.mark.parametrize("value", [1, None])
def test_an_unknown_variable(machine, typo, nearest, value):
    with pytest.raises(TuningError, match=f"^node_tuning_{typo} is not .* node_tuning_{nearest}$"):
        plan_for(machine, **{typo: value})


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("housekeeping_cpus", "0-1,8-9", "no online CPU 8-9; choose from 0-7"),
        ("housekeeping_cpus", "0-2", "whole cores are 0-3"),
        ("housekeeping_cpus", "all", "keep at most 3"),
        ("housekeeping_cpus", "0-4000000000", "such as 0-1,8"),
        ("housekeeping_cores", 4, "keep at most 3"),
        ("housekeeping_cores", 4000000000, "keep at most 3"),
        ("cpu_isolation", True, "set node_tuning_housekeeping_cores"),
        ("system_memory", "100M", "at least 512M"),
        ("system_memory", "60%", "at most half, 16128M"),
        ("hugepages", [{"size": "4M", "count": 1}], "it offers 2M, 1G"),
        ("hugepages", [{"size": "1G", "count": 31}], "or 14 pages of 1G"),
        ("hugepages", [{"size": "2M", "share": "100%"}], "or 7660 pages of 2M"),
        ("hugetlbfs_mounts", [{"path": "/mnt/huge", "size": "16G"}], "it offers 2M, 1G"),
        ("hugetlbfs_mounts", [{"path": "/mnt/a b", "size": "2M"}], "a plain absolute path"),
        ("kernel_args", ["a=$(id)"], "use only letters, digits"),
        ("kernel_args", ["quiet; halt"], "use only letters, digits"),
        ("kernel_args", ['a="b c"'], "use only letters, digits"),
        ("exempt_services", ["../a"], "such as gpfs.service"),
        ("exempt_interrupts", ["`id`"], "with * and ? as wildcards"),
        ("governor", "a\nb", "such as performance"),
    ],
)
def test_a_value_that_cannot_work_is_shown_as_written(machine, name, value, advice):
    message = refusal_for(machine, **{name: value})
    assert message.startswith(f"node_tuning_{name} = {value!r}: ")
    assert advice in message


@pytest.mark.parametrize(
    ("option", "variables", "name", "way_out"),
    [
        ("NO_HZ_FULL", {"profile": "low_noise"}, "nohz_full", False),
        ("CPU_ISOLATION", {"profile": "low_noise", "isolcpus_domain": True}, "isolcpus_domain", False),
        ("CPUSETS", {"profile": "low_noise"}, "slices", False),
        ("MEMCG", {}, "slices", False),
        ("NUMA", {"virtual_numa": "acpi"}, "virtual_numa", "none"),
        ("NUMA_EMU", {"virtual_numa": "fake"}, "virtual_numa", "acpi"),
        ("ACPI_TABLE_UPGRADE", {"virtual_numa": "acpi"}, "virtual_numa", "fake"),
        ("HUGETLBFS", {"profile": "partitioned"}, "hugepages", []),
        ("TRANSPARENT_HUGEPAGE", {"thp": "always"}, "thp", "keep"),
    ],
)
def test_a_feature_that_the_kernel_lacks_has_a_way_out_that_works(machine, option, variables, name, way_out):
    machine.set_kernel_options(without=[option])
    message = refusal_for(machine, **variables)
    assert message.startswith(f"node_tuning_{name} = ")
    assert str(way_out).lower() in message.partition(f"without CONFIG_{option};")[2]
    assert plan_for(machine, **{**variables, name: way_out})["blockers"] == []


def test_a_value_that_the_site_never_wrote_is_traced_to_its_profile(machine):
    machine.set_kernel_options(without=["HUGETLBFS"])
    assert refusal_for(machine, profile="partitioned").endswith("(the value comes from profile partitioned)")


def test_an_overlong_command_line_is_told_exactly_what_to_cut(machine):
    message = refusal_for(machine, kernel_args=["a" * 3000])
    assert message.startswith("node_tuning_kernel_args = ")
    assert len(message) < 400
    longest = 3000 - int(re.search("is ([0-9]+) bytes past", message).group(1))
    assert 1800 < longest < 2047 - len(machine.read("proc/cmdline"))
    assert plan_for(machine, kernel_args=["a" * longest])["kernel_args"] == ["a" * longest]
    assert "to have its watchdog and deadline" in " ".join(plan_for(machine, kernel_args=["a" * longest])["warnings"])
    assert "watchdog" not in " ".join(plan_for(machine, kernel_args=["a" * (longest - 80)])["warnings"])
    assert "is 1 bytes past" in refusal_for(machine, kernel_args=["a" * (longest + 1)])


def test_an_argument_that_contradicts_the_plan(machine):
    message = refusal_for(machine, profile="low_noise", kernel_args=["nohz_full=1-7"])
    assert message.startswith("node_tuning_kernel_args = ")
    assert "contradicts node_tuning_cpu_isolation" in message
