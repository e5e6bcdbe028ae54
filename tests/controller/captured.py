"""Capture a fake node, and plan from a capture as plan.yml does."""

import base64
import json
import tarfile

from plugins.module_utils.drivers.schedulers import drain
from plugins.module_utils.operations.capture import capture, digests_of
from plugins.module_utils.policy.variables import resolve, site_paths
from plugins.plugin_utils.captures.opening import open_capture
from plugins.plugin_utils.node_planning import NodePlanner


def take(node, directory, policy=None):
    """The archive's path. Its facts must be the node's."""
    resolved, path = resolve(policy or {}), directory / "n1.tar.gz"
    request = drain.settings_of(resolved.values), site_paths(resolved)
    captured = capture(node, "capture-n1", *request)
    path.write_bytes(base64.b64decode(captured["archive"]))
    with open_capture(str(path)) as opened:
        assert digests_of(opened.facts(*request)) == captured["digests"]
    return path


def planned_from(root, policy):
    return NodePlanner(None, {}, resolve({**policy, "root": str(root)})).plan(allows_capture=True)


def plan_from(root, policy):
    return json.loads(json.dumps(planned_from(root, policy).plan))


def contents(path):
    with tarfile.open(path) as archive:
        return {each.name.partition("/")[2]: archive.extractfile(each).read() for each in archive if each.isreg()}
