"""A prolog or an epilog is killed before each of its writes, and the next job still gets the policy."""

import pytest

from tests.unit.conftest import prepared_node
from tests.unit.job_hooks import hook, offer_presets, run_a_job_with_a_preset

from .interruption import Writes, differences, kill, state_of

__all__ = ["prepared_node"]


def prolog(node):
    hook(node, "preset-prolog", CONSTRAINTS="small", OVERSUBSCRIBE="NO")


def epilog(node):
    hook(node, "preset-epilog")


def next_job(node):
    for command in ("preset-prolog", "preset-epilog"):
        assert hook(node, command, job=8) == (0, "")


def tuning(node):
    return {path: content for path, content in state_of(node).items() if path.startswith(("sys/k", "proc/sys/"))}


@pytest.mark.parametrize("mend", [epilog, next_job])
@pytest.mark.parametrize(("setup", "operation"), [(offer_presets, prolog), (run_a_job_with_a_preset, epilog)])
def test_the_policy_returns(prepared_node, setup, operation, mend):
    policy, writes = tuning(prepared_node(offer_presets)), Writes(prepared_node(setup)).during(operation)
    assert len(writes) == 4
    for before in range(len(writes)):
        node = prepared_node(setup)
        kill(node, operation, before)
        mend(node)
        assert (differences(tuning(node), policy), node.exists("/run/node-tuning/job-preset.json")) == ({}, False)
