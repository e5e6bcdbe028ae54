"""The roles in a site's own play, through Ansible itself: variables given to one role, and rolling back."""

import pytest

from tests.unit.checkpoint import snapshot
from tests.unit.conftest import node, prepared_node
from tests.unit.fake_kernel import THP, pool_knob
from tests.unit.machine import needs_data
from tests.unit.node_steps import booted_arguments, not_passing

from .fake_bmc import DELL, PASSWORD, FakeBmc
from .fake_fleet import FakeFleet, prefixed

__all__ = ["node", "prepared_node"]
SWAPPINESS = "/proc/sys/vm/swappiness"
POOL = prefixed(hugepages=[{"size": "2M", "count": 8}])


@pytest.fixture
def fleet(tmp_path, node):
    return FakeFleet(tmp_path, {"n1": node}, profile="none", scheduler="none", gate=False)


def role(name, **more):
    return {"role": f"hpc.node_tuning.{name}", **more}


def included(name, variables=None, how="include_role"):
    return {f"ansible.builtin.{how}": {"name": f"hpc.node_tuning.{name}"}, "vars": variables or {}}


def succeeds(run):
    status, output = run
    assert status == 0, output[-3000:]
    return output


def pages(node):
    return sum(node.read_int(pool_knob(number)) for number in (0, 1))


def test_what_a_role_was_given_stays_through_a_trial_boot(fleet, node):
    """Each role has its variable in another way, over the inventory's value or the play's."""
    fleet.variables.update(swappiness=30, smt=True)
    play = {
        "vars": prefixed(thp="never"),
        "roles": [role("hugepages", vars={**POOL, **prefixed(thp="always")}), role("memory", **prefixed(swappiness=7))],
        "tasks": [
            included("power", prefixed(smt=False)),
            included("plan"),
            included("boot", prefixed(kernel_args=["audit=0"], reboot=True), how="import_role"),
            included("verify"),
        ],
    }
    output = succeeds(fleet.play(play))
    assert {"nosmt", "audit=0"} <= set(booted_arguments(node).split())
    assert (pages(node), node.read(SWAPPINESS), "[always]" in node.read(f"{THP}/enabled")) == (8, "7", True)
    assert (len(node.boots), not_passing(node)) == (2, {})
    assert "thp.enabled" in output.rpartition("hpc.node_tuning.verify")[2]


def test_it_stays_in_a_later_play_but_consent_to_reboot_does_not(fleet, node):
    first = {"roles": [role("hugepages", vars={**POOL, **prefixed(reboot=True)})]}
    second = {"vars": prefixed(kernel_args=["audit=0"]), "roles": [role("boot")]}
    third = {**second, "roles": [role("boot", **prefixed(reboot=True))]}
    assert "no boot will use it yet" in succeeds(fleet.play(first, second, third))
    assert (len(node.boots), pages(node)) == (2, 8)


def test_two_roles_that_contradict_each_other_are_named(fleet, node):
    roles = [role("memory", vars=prefixed(swappiness=7)), role("power", vars=prefixed(swappiness=9))]
    status, output = fleet.play({"roles": roles})
    assert (status, node.read(SWAPPINESS)) == (2, "7")
    assert "This role has its own value of node_tuning_swappiness, which would change" in output


def test_a_later_role_may_override_the_inventory_and_a_role_that_runs_again_replaces_its_values(fleet, node):
    fleet.variables.update(swappiness=30)
    tasks = [
        included("hugepages", POOL),
        included("plan", prefixed(thp="never")),
        included("memory", prefixed(swappiness=7)),
        included("hugepages"),
        included("verify"),
    ]
    succeeds(fleet.play({"tasks": tasks}))
    assert (pages(node), node.read(SWAPPINESS), "[madvise]" in node.read(f"{THP}/enabled")) == (0, "7", True)


@needs_data
@pytest.mark.parametrize("is_the_plays", [True, False])
def test_a_bmcs_password_enters_no_result_and_so_must_be_the_whole_plays(fleet, node, is_the_plays):
    with FakeBmc(DELL, fleet.directory) as bmc:
        own = prefixed(bios={"attributes": {"LogicalProc": bmc.current["LogicalProc"]}}, **bmc.variables)
        password = prefixed(bmc_password=own.pop("node_tuning_bmc_password"))
        play = {
            "vars": password if is_the_plays else {},
            "roles": [role("bios", vars=own if is_the_plays else {**own, **password}), role("verify")],
        }
        status, output = fleet.play(play, options=["-vvv"])
    assert PASSWORD.strip() not in output
    is_refused = "node_tuning_bmc_password was given only to an earlier role" in output
    assert (status, is_refused) == ((0, False) if is_the_plays else (2, True)), output[-3000:]


def test_check_mode_shows_every_roles_change_and_writes_nothing(fleet, node):
    before = snapshot(node)
    roles = [role("hugepages", vars=POOL), role("memory", **prefixed(swappiness=7)), role("boot"), role("verify")]
    output = succeeds(fleet.play({"roles": roles}, {"roles": [role("worker")]}, options=["--check", "--diff"]))
    assert ("nr_hugepages" in output, "swappiness" in output) == (True, True)
    assert (snapshot(node), fleet.reports.exists()) == (before, False)


def test_the_worker_role_records_each_policy_for_a_rollback(fleet, node):
    tasks = [included("worker", prefixed(swappiness=7, thp="never")), included("worker", prefixed(swappiness=9))]
    succeeds(fleet.play({"tasks": [*tasks, included("verify")]}))
    assert (node.read(SWAPPINESS), "[madvise]" in node.read(f"{THP}/enabled")) == ("9", True)
    assert fleet.calls.count("node_history") == 2
    succeeds(fleet.run("playbooks/rollback.yml"))
    assert (node.read(SWAPPINESS), "[never]" in node.read(f"{THP}/enabled")) == ("7", True)
    assert "node_history" not in fleet.calls, "a rollout records the policy itself, once the node has passed"


def test_a_rollback_after_a_role_used_alone_returns_to_the_last_whole_policy(fleet, node):
    fleet.variables.update(swappiness=7)
    succeeds(fleet.run("tune-worker.yml"))
    assert fleet.calls.count("node_history") == 1
    succeeds(fleet.play({"roles": [role("hugepages", vars=POOL)]}))
    assert pages(node) == 8
    succeeds(fleet.run("playbooks/rollback.yml"))
    assert (pages(node), node.read(SWAPPINESS)) == (0, "7")
