"""A node that runs an ostree or bootc image is refused, and one that an earlier release tuned can be rolled back."""

import pytest

from plugins.module_utils.state import history, store
from plugins.module_utils.state.changes import Changes

from .node_steps import LOW_NOISE, not_passing, only, plan, tune
from .planned import add_site_arguments

DEPLOYMENT = "ostree=/ostree/boot.1/default/0a1b/0"
SIGNS = {
    "ostree": lambda node: add_site_arguments(node.machine, DEPLOYMENT),
    "composefs": lambda node: add_site_arguments(node.machine, "composefs=7e11ac46"),
    "marker": lambda node: node.machine.write("run/ostree-booted", ""),
}


@pytest.mark.parametrize("sign", SIGNS)
@pytest.mark.parametrize("policy", [only(swappiness=1), LOW_NOISE, {**LOW_NOISE, "reboot": True}])
def test_any_change_is_refused_by_name(node, sign, policy):
    SIGNS[sign](node)
    blocker = plan(node, policy)["blockers"][0]
    assert "ostree or bootc" in blocker


def test_a_role_used_alone_is_refused(node):
    SIGNS["ostree"](node)
    assert "ostree or bootc" in plan(node, only(swappiness=1), ["memory"])["blockers"][0]


def test_a_composefs_root_is_not_taken_for_a_diskless_one(node):
    SIGNS["ostree"](node)
    node.machine.write("proc/mounts", "composefs / overlay ro 0 0")
    assert "ostree or bootc" in plan(node, only(swappiness=1))["blockers"][0]


def test_a_tuned_node_stays_as_it_is_or_goes_back_and_takes_nothing_new(node):
    earlier = only(kernel_args=["audit=0"])
    generation = tune(node, LOW_NOISE)
    recorded = {"current": LOW_NOISE, "previous": earlier, "digest": history.digest(generation)}
    history.save(Changes(node), {**history.load(node), **recorded})
    SIGNS["ostree"](node)
    node.reboot()
    assert (plan(node, LOW_NOISE)["blockers"], not_passing(node)) == ([], {})
    assert "ostree or bootc" in plan(node, {**LOW_NOISE, "swappiness": 7})["blockers"][0]
    assert tune(node, earlier)["id"] == store.booted_id(node) != generation["id"]
    tune(node, only())
    node.reboot()
    assert (store.booted_id(node), DEPLOYMENT in node.boots[-1].arguments) == ("base", True)
