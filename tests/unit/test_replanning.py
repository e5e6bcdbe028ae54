"""Planning on a node that is already tuned."""

import tempfile

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from plugins.module_utils.common import TuningError
from plugins.module_utils.planning.planner import awaits_reboot
from plugins.module_utils.policy.variables import PROFILES
from plugins.module_utils.state import store

from .machine import Machine
from .planned import (
    add_site_arguments,
    boot,
    facts_of,
    plan_for,
    plan_from,
    pool_counts,
    sections_of,
    seeded,
    set_cgroup_version,
)

SMALL_PAGES, BOTH_SIZES = [{"size": "2M", "share": "10%"}], [{"size": "1G", "count": 3}, {"size": "2M", "count": 9}]
shapes = st.fixed_dictionaries(
    {
        "sockets": st.sampled_from([1, 2, 4]),
        "cores": st.integers(2, 3),
        "threads": st.sampled_from([1, 2, 4]),
        "node_gib": st.sampled_from([32, 100]),
    }
)
policies = st.fixed_dictionaries(
    {
        "profile": st.sampled_from(sorted(PROFILES)),
        "virtual_numa": st.sampled_from(["", "acpi", "fake"]),
        "housekeeping_cores": st.sampled_from([None, 1]),
        "system_memory": st.sampled_from([None, "15%"]),
        "smt": st.sampled_from([None, False]),
        "hugepages": st.sampled_from([None, SMALL_PAGES, BOTH_SIZES]),
        "kernel_args": st.sampled_from([None, "iommu=pt console=tty0"]),
    }
)


def tune(machine, **variables):
    plan = plan_for(machine, **variables)
    boot(machine, plan)
    return plan


@settings(seeded, max_examples=40)
@given(shapes, policies, st.sampled_from([1, 2]))
@example({}, {"profile": "partitioned", "smt": False, "hugepages": BOTH_SIZES}, 1)
@example({}, {"profile": "low_noise", "virtual_numa": "fake", "smt": False, "hugepages": SMALL_PAGES}, 1)
def test_a_tuned_node_gets_the_same_plan_and_no_reboot(shape, policy, cgroup_version):
    with tempfile.TemporaryDirectory() as root:
        machine = Machine(root, **shape)
        set_cgroup_version(machine, cgroup_version)
        first = tune(machine, switch_to_cgroup_v2=True, **policy)
        assert plan_for(machine, switch_to_cgroup_v2=True, **policy) == {**first, "reboot_reasons": []}


@pytest.mark.parametrize("before", [{"virtual_numa": "acpi"}, {"virtual_numa": "fake"}, {"smt": False}])
@pytest.mark.parametrize("profile", ["none", "partitioned"])
def test_the_next_policy_is_planned_as_if_the_node_were_untuned(machine, before, profile):
    untuned = plan_for(machine, profile=profile)
    tune(machine, housekeeping_cores=3, **before)
    facts = facts_of(machine)
    plan = plan_from(facts, profile=profile)
    assert plan["generation"] == untuned["generation"]
    assert awaits_reboot(plan, facts)


def test_another_spelling_or_order_costs_no_reboot(machine):
    tune(machine, kernel_args="rcu_nocbs=2,3,4 iommu=pt")
    assert plan_for(machine, kernel_args="iommu=pt rcu_nocbs=2-4")["reboot_reasons"] == []


def test_an_argument_that_the_site_boots_with_costs_no_reboot(machine):
    add_site_arguments(machine, "nohz_full=2,3,4")
    plan = plan_for(machine, kernel_args="nohz_full=2-4")
    assert (plan["generation"]["id"], plan["reboot_reasons"]) == ("base", [])


def test_a_live_setting_changes_within_the_running_generation(machine):
    first = tune(machine, profile="partitioned")
    plan = plan_for(machine, profile="partitioned", thp="never", hugepages=SMALL_PAGES)
    assert (plan["generation"]["id"], plan["reboot_reasons"]) == (first["generation"]["id"], [])


def test_a_plan_that_is_still_wrong_after_its_reboot_awaits_no_other(machine):
    tune(machine, kernel_args="iommu=pt")
    machine.write("proc/cmdline", machine.read("proc/cmdline").replace(" iommu=pt", ""))
    facts = facts_of(machine)
    plan = plan_from(facts, kernel_args="iommu=pt")
    assert plan["reboot_reasons"] == ["the running kernel lacks iommu=pt"]
    assert not awaits_reboot(plan, facts)


def test_a_failed_trial_is_repeated_only_on_request(machine):
    facts, policy = facts_of(machine), {"profile": "low_noise", "reboot": True}
    facts["state"]["failed_trial"] = {"generation": plan_from(facts, **policy)["generation"]["id"], "reason": "a panic"}
    assert "has failed: a panic" in plan_from(facts, **policy)["blockers"][0]
    assert plan_from(facts, retry_failed_trial=True, **policy)["blockers"] == []
    assert plan_from(facts, housekeeping_cores=2, **policy)["blockers"] == []


def test_a_disabled_node_needs_a_reboot_to_be_tuned_again(machine):
    tune(machine, profile="low_noise")
    machine.write(store.DISABLED, b"")
    (reason,) = plan_for(machine, profile="low_noise")["reboot_reasons"]
    assert "node-tuning disable" in reason


def test_one_area_alone_plans_nothing_else(machine):
    plan = plan_for(machine, only=["hugepages"], profile="partitioned", hugepages=[{"size": "2M", "count": 8}])
    assert (list(sections_of(plan)), pool_counts(plan), plan["reboot_reasons"]) == (["hugepages"], {0: 4, 1: 4}, [])


def test_one_area_alone_keeps_the_others_as_they_run(machine):
    first = tune(machine, profile="partitioned")
    plan = plan_for(machine, only=["thp"], profile="none", thp="never")
    assert sections_of(plan) == {**sections_of(first), "thp": {"enabled": "never"}}
    assert plan["reboot_reasons"] == []


def test_an_unknown_area_is_refused(machine):
    with pytest.raises(TuningError, match=r"'ram' is not an area; the areas are .*hugepages"):
        plan_for(machine, only=["ram"])
