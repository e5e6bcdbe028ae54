"""Fake nodes under a scheduler."""

import pytest

from plugins.module_utils.drivers.schedulers import drain
from plugins.module_utils.operations import lifecycle
from plugins.module_utils.state.changes import Changes

from .fake_schedulers import KINDS
from .node_steps import PARTITIONED, try_out

SCHEDULED = {**PARTITIONED, "scheduler": "auto"}
every_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)


def state(node, **settings):
    return drain.read_state(node, {**drain.AUTOMATIC, **settings})


def close(node, reason="a test", **settings):
    return drain.drain(Changes(node), {**drain.AUTOMATIC, **settings}, reason)


def reopen(node, **settings):
    return drain.resume(Changes(node), {**drain.AUTOMATIC, **settings})


def partition_under(kind, node):
    kind(node).agree()
    close(node)
    lifecycle.promote(Changes(node), try_out(node, SCHEDULED)["id"])
    reopen(node)
    return node.scheduler
