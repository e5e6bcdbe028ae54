"""The plan's kernel arguments beside the site's own, and on kernels and machines that need others."""

import pytest

from plugins.module_utils.operations.plan_summary import summary
from plugins.module_utils.state import history
from plugins.module_utils.state.changes import Changes
from plugins.module_utils.values import cmdline, cpulist

from . import odd_machines
from .fake_schedulers import FakeSlurm
from .machine import Machine
from .netboot import Provisioner
from .node_steps import LOW_NOISE, booted_arguments, checks, not_passing, plan, tune
from .planned import add_site_arguments, boot, facts_of, plan_for, plan_from, refusal_for
from .scheduled import SCHEDULED, state


@pytest.mark.parametrize(
    "argument",
    [
        *("nohz=off", "nohz=0", "tsc=unstable", "nolapic_timer", "acpi=off", "cgroup_disable=pids,cpuset"),
        *("cgroup_disable=memory", "systemd.unified-cgroup-hierarchy=0", "systemd.mask=node-tuning.service"),
    ],
)
def test_an_argument_that_defeats_the_plan_blocks_it_wherever_the_site_gave_it(machine, argument):
    def blocker(**variables):
        (text,) = (
            each for each in plan_for(machine, profile="partitioned", **variables)["blockers"] if argument in each
        )
        return text

    assert "out of node_tuning_kernel_args" in blocker(kernel_args=[argument])
    add_site_arguments(machine, argument)
    assert "out of the site's boot configuration" in blocker()
    assert plan_for(machine, profile="none")["blockers"] == []


def test_the_separator_for_inits_arguments_blocks_a_plan_that_has_some_for_the_kernel(machine):
    add_site_arguments(machine, "-- single")
    assert "to init" in plan_for(machine, profile="low_noise")["blockers"][0]
    assert plan_for(machine)["blockers"] == []


@pytest.mark.parametrize("argument", ["nosmt", "mitigations=auto,nosmt", "maxcpus=4", "mem=8G", "cpufreq.off=1"])
def test_an_argument_that_costs_a_part_of_the_plan_is_warned_of(machine, argument):
    planned = plan_for(machine, profile="partitioned", kernel_args=[argument])
    assert planned["blockers"] == []
    assert f"The kernel argument {argument} " in summary(planned)


@pytest.mark.parametrize("arguments", ["nohz=on", "nohz=off nohz=on", "nr_cpus=64", "cgroup_disable=pids"])
def test_a_harmless_argument_is_not_named(machine, arguments):
    add_site_arguments(machine, arguments)
    assert "The kernel argument" not in summary(plan_for(machine, profile="partitioned"))


def test_the_tick_matters_only_with_nohz_full(machine):
    assert plan_for(machine, profile="low_noise", nohz_full=False, kernel_args=["nohz=off"])["blockers"] == []


def test_a_variable_cannot_override_an_argument_of_the_plans(machine):
    message = refusal_for(machine, profile="low_noise", kernel_args=["skew_tick=0"])
    assert "skew_tick=0 contradicts node_tuning_cpu_isolation" in message


def test_another_spelling_that_passes_the_trial_is_not_refused(node):
    tune(node, {**LOW_NOISE, "smt": False, "kernel_args": ["nosmt=force"]})
    assert not_passing(node) == {}


def test_verify_fails_while_the_sites_argument_keeps_the_tick(low_noise):
    low_noise.machine.write("proc/cmdline", f"nohz=off {low_noise.read('/proc/cmdline')}")
    assert not_passing(low_noise) == {"cpu_isolation.nohz_full": "fail"}
    assert "nohz=off" in checks(low_noise)["cpu_isolation.nohz_full"].hint


def test_the_policy_that_a_rollback_goes_to_is_not_blocked(low_noise):
    history.settle(Changes(low_noise), {"profile": "low_noise", "housekeeping_cores": 1})
    tune(low_noise, {"profile": "throughput"})
    history.settle(Changes(low_noise), {"profile": "throughput"})
    add_site_arguments(low_noise.machine, "nohz=off")
    back, other = plan(low_noise, LOW_NOISE), plan(low_noise, {**LOW_NOISE, "housekeeping_cores": 2})
    assert (back["blockers"], len(other["blockers"])) == ([], 1)
    assert "nohz=off" in " ".join(back["warnings"])


def test_a_node_that_is_tuned_without_the_memory_controller_is_only_warned_of_swap(machine):
    boot(machine, plan_for(machine, profile="partitioned"))
    add_site_arguments(machine, "cgroup_disable=memory")
    again = plan_for(machine, profile="partitioned")
    assert (again["blockers"], "cgroup_disable=memory" in summary(again)) == ([], True)


@pytest.mark.parametrize("argument", ["nohz=off", "nolapic_timer"])
def test_a_diskless_node_is_not_closed_for_an_argument_that_its_export_already_had(node, argument):
    FakeSlurm(node).agree()
    provisioner = Provisioner(node)
    provisioner.arguments = [argument]
    node.reboot()
    exported = plan(node, SCHEDULED)
    assert argument in " ".join(exported["blockers"])
    provisioner.serve_class(exported["generation"])
    provisioner.arguments.insert(0, argument)
    provisioner.serve_image(SCHEDULED, exported["generation"])
    node.reboot()
    assert (state(node)["state"], not_passing(node)) == ("open", {"cpu_isolation.nohz_full": "fail"})
    assert argument in " ".join(plan(node, SCHEDULED)["warnings"])


@pytest.mark.parametrize(
    ("theirs", "booted"),
    [("reliable", ["reliable"]), ("watchdog", ["watchdog"]), ("noirqtime", ["nowatchdog", "noirqtime"])],
)
def test_the_sites_choice_for_the_tsc_stands_and_the_trial_passes(node, theirs, booted):
    policy = {**LOW_NOISE, "kernel_args": [f"tsc={theirs}"]}
    tune(node, policy)
    assert [word[4:] for word in booted_arguments(node).split() if word.startswith("tsc=")] == booted
    assert (not_passing(node), plan(node, policy)["reboot_reasons"]) == ({}, [])


def test_a_tuned_node_is_not_rebooted_to_drop_an_argument_that_does_no_harm(low_noise):
    add_site_arguments(low_noise.machine, "tsc=reliable")
    assert plan(low_noise, LOW_NOISE)["reboot_reasons"] == []


@pytest.mark.parametrize("is_the_sites_doing", [False, True])
def test_the_cpu_lists_fit_with_every_second_of_768_cpus_offline(tmp_path, is_the_sites_doing):
    machine = Machine(tmp_path, cores=192)
    if is_the_sites_doing:
        odd_machines.take_offline(machine, range(1, 768, 2))
    planned = plan_for(machine, profile="low_noise", smt=False)
    tickless = cpulist.parse(cmdline.value_of(planned["kernel_args"], "nohz_full"))
    assert tickless & set(range(0, 768, 2)) == cpulist.parse(planned["job_cpus"]) == set(range(2, 768, 2)) - {384}
    assert len(" ".join(planned["kernel_args"])) < 200


def plan_on(machine, release):
    facts = facts_of(machine)
    facts["kernel"]["target_release"] = release
    return plan_from(facts, **LOW_NOISE)


@pytest.mark.parametrize(
    ("release", "has_it"),
    [
        ("4.18.0-147.8.1.el8_1.x86_64", False),
        ("4.18.0-193.el8.x86_64", True),
        ("4.18.0-553.5.1.rt7.346.el8_10.x86_64", True),
        ("4.18.0-425-generic", False),
    ],
)
def test_el8_has_managed_irq_from_8_2(machine, release, has_it):
    assert ("isolcpus=managed_irq,2-7" in plan_on(machine, release)["kernel_args"]) == has_it


def test_a_tuned_el8_node_is_not_rebooted_for_managed_irq(machine):
    tuned = plan_on(machine, "4.18.0-147.el8.x86_64")
    boot(machine, tuned)
    assert plan_on(machine, "4.18.0-553.el8_10.x86_64")["generation"] == tuned["generation"]
