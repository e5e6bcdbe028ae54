"""A job's preset: who gets it, how it ends, and what the rest of the collection makes of it meanwhile."""

import errno
import os
import threading

import pytest

from plugins.module_utils.operations import cli
from plugins.module_utils.operations.compliance import read_standing
from plugins.module_utils.operations.facts import read_facts
from plugins.module_utils.settings.paths import NO_TURBO
from plugins.module_utils.state import presets

from .fake_kernel import THP
from .job_hooks import SMALL, WITH_PRESETS, end_job, hook, offer_presets, start_job, told
from .machine import CPU
from .node_steps import checks, not_passing, only, stage
from .test_apply_power import disabled_states, governors
from .test_server_settings import ENTRIES, PREFERENCE, fill

POLICY, PRESET = ("always", "1"), ("never", "30")
RATIO, BYTES = "/proc/sys/vm/dirty_ratio", "/proc/sys/vm/dirty_bytes"


@pytest.fixture
def node(prepared_node):
    return prepared_node(offer_presets)


def seen(node):
    return node.read(f"{THP}/enabled").partition("[")[2].partition("]")[0], node.read("/proc/sys/vm/swappiness")


def refusing(node, monkeypatch, refused):
    write = node.write_knob

    def guarded(path, value):
        if value == refused:
            raise OSError(errno.EINVAL, "Invalid argument")
        write(path, value)

    monkeypatch.setattr(node, "write_knob", guarded)


def test_a_job_has_its_preset_until_its_epilog(node):
    start_job(node)
    assert (seen(node), told(node), told(node, job=8)) == (PRESET, ["export NODE_TUNING_PRESET=small"], [])
    end_job(node)
    assert (seen(node), not_passing(node), presets.in_force(node)) == (POLICY, {}, None)


@pytest.mark.parametrize(
    "constraint", ["small&ib", "ib,small", "(amd|intel)&small", "small*2", "[small*2&ib*4]", "[(small&ib)*2|gpu]"]
)
def test_a_preset_is_found_wherever_it_stands(node, constraint):
    start_job(node, constraint)
    assert seen(node) == PRESET


@pytest.mark.parametrize("constraint", [None, "ib", "smaller", "very.small", "SMALL", "../presets/small", "$(small_)"])
def test_any_other_constraint_changes_nothing_and_asks_nobody(node, constraint):
    node.commands.clear()
    start_job(node, constraint, CPUS_PER_NODE=1)
    assert (seen(node), told(node), node.commands) == (POLICY, [], [])


@pytest.mark.parametrize(
    ("environment", "allocated", "is_whole"),
    [
        ({"CPUS_PER_NODE": 6}, 6, True),
        ({"CPUS_PER_NODE": 5}, 6, False),
        ({"CPUS_PER_NODE": None}, 6, False),
        ({"CPUS_PER_NODE": 3, "OVERSUBSCRIBE": "NO"}, 6, True),
        ({"CPUS_PER_NODE": 3, "OVERSUBSCRIBE": "NO"}, 3, False),
        ({"CPUS_PER_NODE": 3, "OVERSUBSCRIBE": "USER"}, 6, False),
        ({"CPUS_PER_NODE": 3, "OVERSUBSCRIBE": "NO", "EXCLUSIVE": "NO"}, 6, False),
        ({"CPUS_PER_NODE": 3, "OVERSUBSCRIBE": "NO", "EXCLUSIVE": "NODE"}, 6, True),
        ({"OVERSUBSCRIBE": "YES", "EXCLUSIVE": "NODE"}, 6, False),
        ({"CPUS_PER_NODE": "2(x2),6", "NODELIST": "m[1-2],n1"}, 6, True),
        ({"CPUS_PER_NODE": "6,2,6", "NODELIST": "n[0-2]"}, 6, False),
        ({"CPUS_PER_NODE": "6,2", "NODELIST": "n1"}, 6, False),
    ],
)
def test_only_a_job_with_the_whole_node_gets_it(node, environment, allocated, is_whole):
    for _cpu in range(allocated // 2):
        node.scheduler.start_job()
    assert hook(node, "preset-prolog", CONSTRAINTS="small", **environment) == (0, "")
    assert seen(node) == (PRESET if is_whole else POLICY)
    assert any(line.startswith("print ") for line in told(node)) != is_whole


@pytest.mark.parametrize("environment", [{}, {"OVERSUBSCRIBE": "NO", "EXCLUSIVE": "NO"}])
def test_as_many_cpus_as_the_hardware_has_are_not_all_where_slurm_offers_more(node, environment):
    node.scheduler.fields["CPUEfctv"] = 16
    start_job(node, CPUS_PER_NODE=8, **environment)
    assert (seen(node), "it has 8 of the node's 16 CPUs" in "".join(told(node))) == (POLICY, True)


@pytest.mark.parametrize("environment", [{"OVERSUBSCRIBE": "NO"}, {"CPUS_PER_NODE": 6, "EXCLUSIVE": "NODE"}])
def test_a_job_that_is_plainly_exclusive_asks_nobody(node, environment):
    node.commands.clear()
    start_job(node, **environment)
    assert (seen(node), node.commands) == (PRESET, [])


def test_a_refusal_is_printed_once_and_goes_with_the_job(node):
    start_job(node, CPUS_PER_NODE=2)
    sentence = (
        "Job 7 runs without the preset small, since it has 2 of the node's 6 CPUs, and a preset needs the whole node; "
        "submit it with --exclusive."
    )
    assert told(node) == [f"export NODE_TUNING_NO_PRESET={sentence}", f"print node-tuning on n1: {sentence}"]
    assert (told(node, NODE_TUNING_NO_PRESET=sentence), len(told(node, SLURM_LOCALID=1))) == ([], 1)
    assert told(node, job=8, NODE_TUNING_PRESET="small") == ["unset NODE_TUNING_PRESET"]
    end_job(node)
    assert not node.exists(presets.REFUSALS.path)


def test_two_presets_are_one_too_many(node):
    start_job(node, "small|balanced")
    assert seen(node) == POLICY
    assert told(node)[1].endswith("the presets balanced and small, since a job can have only one.")


def test_a_silent_controller_costs_the_preset_and_not_the_node(node):
    node.scheduler.answers = False
    start_job(node, CPUS_PER_NODE=6)
    assert (seen(node), "controller did not say" in told(node)[1]) == (POLICY, True)


def test_a_value_that_the_kernel_refuses_takes_the_others_back(node, monkeypatch):
    refusing(node, monkeypatch, "never")
    start_job(node)
    assert (seen(node), presets.in_force(node)) == (POLICY, None)
    assert "since the kernel refused never for /sys/kernel/mm/" in told(node)[1]


def test_a_damaged_preset_is_the_jobs_loss_alone(node):
    node.machine.write(presets.preset_file("small").path, "{")
    start_job(node)
    assert (seen(node), "missing or damaged" in told(node)[1]) == (POLICY, True)


def test_a_requeued_job_is_judged_afresh(node):
    start_job(node, CPUS_PER_NODE=2)
    start_job(node, None)
    assert told(node) == []


@pytest.mark.parametrize(("constraint", "expected"), [(None, POLICY), ("balanced", POLICY), ("small", PRESET)])
def test_the_next_prolog_mends_a_lost_epilog_and_a_late_one_does_no_harm(node, constraint, expected):
    start_job(node)
    start_job(node, constraint, job=8)
    assert "since another job has had the node" in told(node)[1]
    assert (hook(node, "preset-epilog", job=7), seen(node)) == ((0, ""), expected)
    end_job(node, job=8)
    assert (seen(node), node.read("/proc/sys/kernel/numa_balancing")) == (POLICY, "1")


def test_verify_names_a_preset_without_its_job_and_apply_ends_it(node):
    start_job(node)
    node.scheduler.end_jobs()
    assert not_passing(node) == {"presets.ended": "fail"}
    assert (cli.main(["apply"], node), seen(node), not_passing(node)) == (0, POLICY, {})


def test_a_reboot_ends_it(node):
    start_job(node)
    node.reboot()
    assert (seen(node), presets.in_force(node), node.exists(presets.OFFERED.path)) == (POLICY, None, True)


def test_a_policy_that_cannot_return_fails_the_epilog_and_every_prolog(node, monkeypatch):
    start_job(node)
    with monkeypatch.context() as patch:
        refusing(node, patch, "always")
        status, said = hook(node, "preset-epilog")
        assert (status, "the preset small of job 7 is still on, since the kernel refused always" in said) == (2, True)
        assert (hook(node, "preset-prolog", job=8)[0], not_passing(node)) == (2, {"presets.ended": "fail"})
        assert (cli.main(["disable"], node), node.exists(presets.OFFERED.path)) == (2, True)
    start_job(node, None, job=9)
    assert seen(node) == ("madvise", "60")


def test_a_damaged_record_of_the_job_closes_the_node_and_is_named(node):
    start_job(node)
    node.machine.write(presets.LAYER.path, "")
    assert [hook(node, command)[0] for command in ("preset-epilog", "preset-prolog")] == [2, 2]
    assert "drain the node and reboot it" in read_facts(node)["state"]["unreadable_files"][0]


def test_the_hooks_are_for_slurm_alone(node):
    status, said = hook(node, "preset-prolog", job="../7", CONSTRAINTS="small")
    assert (status, "SLURM_JOB_ID is not a job's number" in said, seen(node)) == (2, True, POLICY)


def test_the_node_complies_meanwhile_and_says_what_is_on(node, tmp_path):
    before = read_facts(node)["settings"]
    start_job(node)
    facts = read_facts(node)
    assert (not_passing(node), read_standing(node)["faults"], facts["settings"]) == ({}, [], before)
    assert facts["state"]["job_preset"] == {"name": "small", "job": "7"}
    assert checks(node)["thp.enabled"].sentence.endswith('is "always" once job 7 and its preset small have ended')
    assert cli.main(["verify", "--prometheus", str(tmp_path / "a.prom")], node) == 0
    assert 'node_tuning_preset{name="small"} 1\n' in (tmp_path / "a.prom").read_text()


def test_a_job_that_ends_between_two_reads_fails_no_check(node, monkeypatch):
    start_job(node)
    read = node.read

    def ending(path):
        text = read(path)
        if path == f"{THP}/enabled":
            monkeypatch.setattr(node, "read", read)
            end_job(node)
        return text

    monkeypatch.setattr(node, "read", ending)
    assert not_passing(node) == {}


def test_apply_leaves_the_preset_on_and_mends_it(node):
    start_job(node)
    assert stage(node, WITH_PRESETS)[1] == []
    node.machine.write("proc/sys/vm/swappiness", 99)
    assert (cli.main(["apply"], node), seen(node)) == (0, PRESET)
    end_job(node)
    assert seen(node) == POLICY


@pytest.mark.parametrize(
    ("earlier", "later", "after"),
    [
        ({}, {"thp": "madvise", "swappiness": 10}, ("madvise", "10")),
        ({}, {"profile": "none"}, ("madvise", "60")),
        ({"profile": "none"}, {"profile": "none", "thp": "always", "swappiness": 1}, POLICY),
        ({"profile": "none"}, {"profile": "none", "thp": "never", "sysctl": {"vm.swappiness": ">40"}}, ("never", "60")),
        ({}, {"presets": {"other": {"swappiness": 5}}}, POLICY),
    ],
)
def test_a_policy_that_changes_under_the_job_holds_after_it_and_has_the_true_originals(node, earlier, later, after):
    stage(node, {**WITH_PRESETS, **earlier})
    start_job(node)
    stage(node, {**WITH_PRESETS, **later}, dry_run=True)
    stage(node, {**WITH_PRESETS, **later})
    assert (seen(node), not_passing(node), stage(node, {**WITH_PRESETS, **later})[1]) == (PRESET, {}, [])
    end_job(node)
    assert (seen(node), not_passing(node)) == (after, {})
    stage(node, only())
    assert seen(node) == ("madvise", "60")


def test_check_mode_leaves_what_returns_after_the_job(node):
    start_job(node)
    assert stage(node, only(swappiness=10), dry_run=True)[1]
    assert seen(node) == PRESET
    end_job(node)
    assert seen(node) == POLICY


def test_withdrawing_every_preset_ends_the_jobs_too(node):
    start_job(node)
    stage(node, {"profile": "throughput"})
    assert (seen(node), node.exists(presets.OFFERED.path), presets.in_force(node)) == (POLICY, False, None)


def test_a_change_of_the_policy_waits_for_a_prolog(node):
    change = threading.Thread(target=stage, args=(node, {**WITH_PRESETS, "swappiness": 10}))
    with presets.exclusive(node):
        change.start()
        change.join(2)
        assert seen(node) == POLICY
    change.join()
    assert seen(node) == ("always", "10")


@pytest.mark.parametrize("command", ["preset-prolog", "preset-epilog"])
def test_a_job_without_a_preset_does_not_wait_for_a_change_of_the_policy(node, command):
    results = []
    job = threading.Thread(target=lambda: results.append(hook(node, command)))
    with presets.exclusive(node):
        job.start()
        job.join(10)
        meanwhile = list(results)
    job.join()
    assert meanwhile == [(0, "")]


@pytest.mark.parametrize(("variable", "value", "pattern", "before", "after"), [e for e in ENTRIES if e[0] != "ksm"])
def test_each_entry_of_the_table_comes_and_goes(node, variable, value, pattern, before, after):
    files = fill(node, pattern, before)
    stage(node, only(presets={"small": {variable: value}}))
    start_job(node)
    assert ({node.read(path) for path in files}, not_passing(node)) == ({after}, {})
    end_job(node)
    assert {node.read(path) for path in files} == {before}


@pytest.mark.parametrize(("policy", "preset", "during", "after"), [(0, 10, (2,), (1, 2)), (133, 0, (1, 2), ())])
def test_a_preset_may_allow_more_idle_states_or_fewer(node, policy, preset, during, after):
    node.add_power_drivers()
    stage(node, only(idle_latency_us=policy, presets={"small": {"idle_latency_us": preset}}))
    start_job(node)
    assert (disabled_states(node), not_passing(node)) == ({during}, {})
    end_job(node)
    assert disabled_states(node) == {after}


def test_the_preference_that_a_governor_overrules_returns(node, monkeypatch):
    node.add_power_drivers()
    preferences, write = fill(node, PREFERENCE.replace("cpu0", "cpu*"), "balance_power"), node.write_knob

    def as_intel_pstate(path, value):
        directory = os.path.dirname(path)
        if path.endswith("_preference") and node.read(f"{directory}/scaling_governor") == "performance":
            raise OSError(errno.EBUSY, "Device or resource busy")
        write(path, value)
        if path.endswith("_governor") and value == "performance":
            write(f"{directory}/energy_performance_preference", value)

    monkeypatch.setattr(node, "write_knob", as_intel_pstate)
    stage(node, only(energy_perf_preference="power", presets={"small": {"governor": "performance"}}))
    start_job(node)
    assert (governors(node), node.read(PREFERENCE), not_passing(node)) == ({"performance"}, "performance", {})
    end_job(node)
    assert (governors(node), {node.read(path) for path in preferences}) == ({"powersave"}, {"power"})


def test_the_free_memory_that_switching_thp_raises_returns(node, monkeypatch):
    reserve, write = "/proc/sys/vm/min_free_kbytes", node.write_knob
    node.machine.write(reserve, 20000)

    def as_khugepaged(path, value):
        write(path, value)
        if path.endswith(f"{THP}/enabled"):
            write(reserve, "90112")

    monkeypatch.setattr(node, "write_knob", as_khugepaged)
    start_job(node)
    end_job(node)
    assert (seen(node), node.read(reserve)) == (POLICY, "20000")


def test_the_second_job_with_boost_gets_as_high_a_clock_as_the_first(node, monkeypatch):
    highest, base_khz, asked_khz, write = f"{CPU}/cpu0/cpufreq/scaling_max_freq", 2400000, [3500000], node.write_knob
    node.machine.write(NO_TURBO, 1)
    node.machine.write(highest, base_khz)

    def as_intel_pstate(path, value):
        """The file shows the limit in force, and the kernel keeps the one that was last asked for."""
        write(path, value)
        if path.endswith(highest):
            asked_khz.append(int(value))
        write(highest, str(min(asked_khz[-1], base_khz) if node.read(NO_TURBO) == "1" else asked_khz[-1]))

    monkeypatch.setattr(node, "write_knob", as_intel_pstate)
    stage(node, only(presets={"small": {"boost": True}}))
    for job in (7, 8):
        start_job(node, job=job)
        assert node.read(highest) == "3500000"
        end_job(node, job)
        assert node.read(highest) == "2400000"


@pytest.mark.parametrize(("later", "after"), [({}, ("20", "0")), ({"dirty_bytes": 16384}, ("0", "16384"))])
@pytest.mark.parametrize("preset", [{"dirty_bytes": 8192}, {"dirty_ratio": 5}])
def test_the_half_of_a_pair_that_the_kernel_clears_returns(node, monkeypatch, preset, later, after):
    node.machine.write(RATIO, 20)
    node.machine.write(BYTES, 0)
    write = node.write_knob

    def clearing(path, value):
        if (path, value) == (BYTES, "0"):
            raise OSError(errno.EINVAL, "Invalid argument")
        write(path, value)
        if path in (RATIO, BYTES):
            write(BYTES if path == RATIO else RATIO, "0")

    monkeypatch.setattr(node, "write_knob", clearing)
    stage(node, only(presets={"small": preset}))
    start_job(node)
    stage(node, only(presets={"small": preset}, **later))
    assert not_passing(node) == {}
    end_job(node)
    assert (node.read(RATIO), node.read(BYTES)) == after


def test_a_cpu_that_has_gone_does_not_close_the_node(node):
    node.add_power_drivers()
    stage(node, only(presets={"small": {**SMALL, "governor": "performance"}}))
    start_job(node)
    node.machine.remove(f"{CPU}/cpu3/cpufreq")
    end_job(node)
    assert governors(node) == {"powersave", None}


def test_a_job_is_told_if_the_node_has_nothing_of_its_preset(node):
    stage(node, only(presets={"small": {"boost": False}}))
    start_job(node)
    assert told(node)[1].endswith("since the node has none of its settings.")
