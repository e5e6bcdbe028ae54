"""Kill an operation on a fake node before one of its writes, and compare the states that the node ends in."""

import contextlib
import os
import re
from unittest import mock

from tests.unit.checkpoint import snapshot
from tests.unit.fake_kernel import FakeKernel

from .simulated_rollout import Killed

_READING = re.compile(
    r"systemctl (is-active|show)|systemd-run|numactl|\S*python|\S+-script-check|scontrol show|.* list$"
)


class Writes:
    """Counts every write to the node: files, kernel settings, affinities and commands. None follows the kill."""

    def __init__(self, node, kill_before=None):
        self.made, self._node, self._kill_before, self._depth = [], node, kill_before, 0

    def _watch(self, owner, name, describe):
        real = getattr(owner, name)

        def watched(*arguments, **keywords):
            write = None if self._depth else describe(*arguments)
            if write and len(self.made) == self._kill_before:
                raise Killed(write)
            self.made += [write] if write else []
            # What the fake kernel then does to its own tree is no write of ours.
            self._depth += 1
            try:
                return real(*arguments, **keywords)
            finally:
                self._depth -= 1

        return mock.patch.object(owner, name, watched)

    def _file(self, *paths):
        return str(paths[-1]) if str(paths[-1]).startswith(self._node.root) else None

    @staticmethod
    def _command(node, argv, *rest):
        return None if _READING.match(" ".join(argv)) else " ".join(argv)

    def during(self, operation):
        patches = [
            *(self._watch(os, name, self._file) for name in ("replace", "unlink", "rmdir")),
            *(self._watch(FakeKernel, name, self._command) for name in ("run", "run_with_profile")),
            self._watch(FakeKernel, "write_knob", lambda node, path, value: value != "?" and path),
            self._watch(FakeKernel, "set_affinity", lambda node, thread, cpus: f"thread {thread}"),
            self._watch(FakeKernel, "reboot", lambda node, *chosen: "reboot"),
        ]
        with contextlib.ExitStack() as stack:
            for patch in patches:
                stack.enter_context(patch)
            operation(self._node)
        return self.made


def kill(node, operation, before):
    """Returns the write that it did not make."""
    try:
        Writes(node, before).during(operation)
    except Killed as killed:
        return str(killed)
    raise AssertionError(f"the operation has no write number {before}")


def state_of(node):
    """All that the node has, apart from the process ids, which a restart changes, and from empty directories."""
    files = {
        os.path.relpath(path, node.root): content
        for path, (_mode, content) in snapshot(node).items()
        if content is not None and not re.search(r"/proc/[0-9]+/", path)
    }
    running = {name: pid for name, pid in node.pids.items() if node.exists(f"/proc/{pid}")}
    return {
        **files,
        "threads": {name: node.cpus_of(name) for name in running},
        "loaded by systemd": node.systemd.settings,
        "closed to jobs": node.scheduler and node.scheduler.is_closed,
    }


def differences(one, other):
    return {key: (one.get(key), other.get(key)) for key in {*one, *other} if one.get(key) != other.get(key)}
