"""node_tuning_presets in the policy and the plan, and the lines that Slurm needs for them."""

import subprocess

import pytest

from plugins.module_utils.common import PRESETS, Refusal
from plugins.module_utils.operations.plan_summary import summary
from plugins.module_utils.policy.variables import resolve
from plugins.module_utils.state.store import PROGRAM

from .fake_schedulers import FakeCondor, FakeSlurm
from .job_hooks import SMALL, WITH_PRESETS
from .node_steps import only, plan, stage
from .test_server_settings import PREFERENCE, fill

MALLOC = only(hugepages=[{"size": "2M", "count": 8}], huge_malloc="opt_in")
GUARDS = ("machine_check_interval", "nmi_watchdog")


def job_lines(node, policy):
    return [(each["place"], each["line"]) for each in plan(node, policy)["scheduler"]["job_lines"]]


def in_slurm_conf(node, policy):
    return [line for place, line in job_lines(node, policy) if place == "slurm.conf"]


def test_values_mean_what_they_mean_in_the_policy():
    written = {"a": {"node_tuning_thp": "Never", "swappiness": "30", "boost": None}}
    assert resolve({"presets": written}).values["presets"] == {"a": SMALL}


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        (["a"], "write a mapping of names to settings"),
        ({"a": {}}, "the preset a needs a mapping"),
        ({"a": "thp=never"}, "the preset a needs a mapping"),
        ({False: SMALL}, "YAML read a preset's name as False; quote it"),
        *(({name: SMALL}, "will not do as a name") for name in ("a&b", "../a", "a b", "a\n", "", "a" * 65)),
        ({f"p{number}": SMALL for number in range(65)}, "more than 64 presets"),
        ({"a": {"swapiness": 1}}, "the nearest is swappiness"),
        ({"a": {"thp": "sometimes"}}, "the preset a has thp: sometimes; write one of always, madvise, never$"),
        ({"a": {"swappiness": 101}}, "write a number from 0 to 100$"),
        ({"a": {"thp": "keep"}}, "leave it to the policy"),
        ({"a": {"thp": "never", "node_tuning_thp": "always"}}, "has thp twice"),
        *(
            ({"a": {name: 1}}, f"cannot set {name}, which is not safe to change for one job")
            for name in ("kernel_args", "smt", "sysctl", "sysfs", "ksm", "hugepages", "job_swap", "presets", *GUARDS)
        ),
    ],
)
def test_a_slip_is_refused_with_its_reason(written, reason):
    with pytest.raises(Refusal, match=reason):
        resolve({"presets": written})


@pytest.mark.parametrize(
    ("policy", "preset", "reason"),
    [
        ({}, {"governor": "ondemand"}, "governor: ondemand, but the node's governors are performance, powersave"),
        ({"governor": "performance"}, {"energy_perf_preference": "power"}, "set governor=powersave"),
        ({"min_perf_pct": 80}, {"max_perf_pct": 50}, "min_perf_pct: 80, but this is above max_perf_pct, which is 50"),
        ({}, {"dirty_ratio": 5, "dirty_bytes": 8192}, "the kernel keeps only one of the two"),
        ({"slurm_feature": "a"}, SMALL, "a is also node_tuning_slurm_feature"),
    ],
)
def test_what_the_node_could_not_do_is_refused_in_the_plan(node, policy, preset, reason):
    node.add_power_drivers()
    fill(node, PREFERENCE.replace("cpu0", "cpu*"), "power")
    with pytest.raises(Refusal, match=f"node_tuning_presets = .*{reason}"):
        plan(node, only(presets={"a": preset}, **policy))


def test_what_is_missing_is_a_warning(node):
    FakeCondor(node)
    planned = plan(node, only(presets={"a": {**SMALL, "boost": False, "idle_latency_us": 1}}))
    assert "The node lacks boost and idle_latency_us, so the preset a goes without." in planned["warnings"]
    assert "The node has no Slurm, so no job can ask for one of node_tuning_presets." in planned["warnings"]
    assert planned["scheduler"] is None


def test_presets_add_one_section_and_need_no_reboot(node):
    FakeSlurm(node)
    without, planned = plan(node, {"profile": "throughput"}), plan(node, WITH_PRESETS)
    assert "swappiness=30, thp=never for a whole-node job with --constraint=small" in summary(planned)
    assert "for jobs:   # slurm.conf\n            NodeName=n1 Features=balanced,small\n" in summary(planned)
    del planned["generation"]["sections"]["presets"]
    assert (planned["generation"], planned["reboot_reasons"]) == (without["generation"], [])
    assert without["scheduler"]["job_lines"] == []


def test_a_bare_slurm_gets_every_line(node):
    FakeSlurm(node)
    assert in_slurm_conf(node, only(presets={"a": SMALL})) == [
        "NodeName=n1 Features=a",
        "PrologFlags=Alloc",
        "Prolog=/etc/slurm/node-tuning-prolog",
        "Epilog=/etc/slurm/node-tuning-epilog",
        "TaskProlog=/etc/slurm/node-tuning-task-prolog",
    ]


def test_huge_page_malloc_needs_only_the_task_prolog(node):
    FakeSlurm(node)
    assert [line for _place, line in job_lines(node, MALLOC)] == [
        "TaskProlog=/etc/slurm/node-tuning-task-prolog",
        "#!/bin/sh",
        "/usr/bin/node-tuning task-prolog 2> /dev/null || true",
    ]


def test_the_sites_own_features_flags_and_scripts_stay(node):
    slurm = FakeSlurm(node)
    stage(node, only(presets={"old": SMALL}))
    slurm.fields["AvailableFeatures"] = "ib,old,a,tuned"
    slurm.config.update({"Prolog[0]": "/opt/prolog", "Epilog": "/opt/epilog", "TaskProlog": "/opt/task"})
    slurm.config.update(PrologFlags="Serial", PrologSlurmctld="/opt/other")
    policy = only(presets={"a": SMALL}, slurm_feature="tuned")
    assert in_slurm_conf(node, policy) == ["NodeName=n1 Features=ib,a", "PrologFlags=Serial,Alloc"]
    places = [place for place, _line in job_lines(node, policy)[2:]]
    assert places == ["your Prolog script", "your Epilog script", "your TaskProlog script"]
    slurm.config.update(PrologFlags="Alloc,Contain", TaskProlog="(null)")
    assert in_slurm_conf(node, policy)[1:] == ["TaskProlog=/etc/slurm/node-tuning-task-prolog"]


@pytest.mark.parametrize("hook", ["prolog", "epilog"])
@pytest.mark.parametrize(("has_presets", "status"), [(False, 0), (True, 1)])
def test_a_failure_ends_the_sites_script_and_a_node_without_presets_has_none(node, hook, has_presets, status):
    FakeSlurm(node)
    (line,) = [line for _place, line in job_lines(node, WITH_PRESETS) if f"preset-{hook}" in line]
    stage(node, WITH_PRESETS if has_presets else only())
    script = line.replace(PRESETS, node.path(PRESETS)).replace(PROGRAM, "false")
    assert subprocess.call(["sh", "-c", f"{script}\ntrue"]) == status
