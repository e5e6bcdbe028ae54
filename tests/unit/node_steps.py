"""What the playbook does to a node, step by step, and ways to look at the result."""

import json
import os

from plugins.module_utils.areas.registry import NAMES
from plugins.module_utils.drivers.schedulers import drain
from plugins.module_utils.operations import lifecycle
from plugins.module_utils.operations.apply import update_areas
from plugins.module_utils.operations.facts import read_facts
from plugins.module_utils.operations.pins import read_pins, request_for
from plugins.module_utils.operations.plan import make_plan
from plugins.module_utils.operations.verify import verify_running
from plugins.module_utils.policy.variables import for_hardware, resolve, site_paths
from plugins.module_utils.state.changes import Changes

# On the default Machine, CPUs 0-1 are then the system's and 2-7 the jobs'.
LOW_NOISE = {"profile": "low_noise", "housekeeping_cores": 1, "scheduler": "none"}
PARTITIONED = {**LOW_NOISE, "profile": "partitioned"}
DEADLINE_S = 1800


def only(**variables):
    return {"profile": "none", **variables}


def own_mount(**fields):
    """A mount of whoever runs the tests, since only root could give it away."""
    return {"path": "/mnt/huge", "size": "2M", "owner": str(os.getuid()), "group": str(os.getgid()), **fields}


def plan(node, policy, areas=None):
    """Through JSON, as Ansible carries it."""
    facts = read_facts(node, drain.settings_of(resolve(policy).values), site_paths(resolve(policy)))
    resolved = for_hardware(resolve(policy), facts)
    request = request_for(resolved.values, facts, areas)
    facts["pins"] = read_pins(node, request) if request else {}
    return json.loads(json.dumps(make_plan(resolved, facts, areas)))


def stage(node, policy, dry_run=False):
    """A run without a reboot. Returns the generation and the log of changes."""
    planned, changes = plan(node, policy), Changes(node, dry_run)
    assert planned["blockers"] == []
    update_areas(changes, planned["generation"], NAMES)
    lifecycle.stage(changes, planned["generation"])
    return planned["generation"], changes.log


def try_out(node, policy):
    generation, _ = stage(node, policy)
    lifecycle.arm(Changes(node), generation["id"], DEADLINE_S)
    node.reboot()
    return generation


def tune(node, policy):
    """A whole run, with its reboot if it needs one."""
    if not plan(node, policy)["reboot_reasons"]:
        return stage(node, policy)[0]
    generation = try_out(node, policy)
    lifecycle.promote(Changes(node), generation["id"])
    return generation


def checks(node):
    return {check.id: check for check in verify_running(node)}


def not_passing(node):
    return {check.id: check.status for check in verify_running(node) if check.status != "pass"}


def booted_arguments(node):
    return " ".join(node.boots[-1].arguments)


def blockers_of_a_reboot(node, policy, **more):
    return " ".join(plan(node, {**policy, "reboot": True, **more})["blockers"])
