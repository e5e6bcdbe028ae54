"""Fake nodes as a release leaves them: every file that it changed, and what their made-up kernel and systemd know."""

import ast
import base64
import os
import shutil
import stat

from tests.unit.checkpoint import snapshot
from tests.unit.el_node import NEWER, make_el
from tests.unit.fake_kernel import FakeKernel
from tests.unit.fake_schedulers import FakeSlurm
from tests.unit.node_steps import LOW_NOISE, PARTITIONED, plan, stage, try_out, tune
from tests.unit.test_kernel_pin import bring

from . import public
from .public import module

THROUGHPUT = {"profile": "throughput", "scheduler": "none"}
SLOWER = {**LOW_NOISE, "thp": "never", "hugepages": [{"size": "2M", "count": 16}]}
FATAL = {**LOW_NOISE, "kernel_args": ["init=/none"]}
UNDER_SLURM = {**PARTITIONED, "scheduler": "auto"}
EVERYTHING = {**PARTITIONED, "hugepages": [{"size": "1G", "count": 2}], "kernel_args": ["audit=0"], "tuned": "replace"}
PINNED = {**LOW_NOISE, "kernel": NEWER}
MEASURED = {"cpus": "2-7", "probes": {}}
OWNER = {"id": "a rollout", "controller": "admin1", "user": "root", "uid": 0, "pid": 4000}
SCHEDULER = dict.fromkeys(("scheduler_node", "state_command", "drain_command", "resume_command")) | {
    "scheduler": "auto"
}


def roll_out(node, *steps, claims=False, releases=False, **given):
    request = {"owner": OWNER, "seconds": 600, "replaces": None, "claims": claims, "releases": releases, "steps": steps}
    return module(node, "node_turn", request={**request, "given": {"settings": SCHEDULER, **given}})


def settle(node, policy):
    tune(node, policy)
    module(node, "node_history", policy=policy)


def _throughput(node):
    node.write_knob("/proc/sys/vm/swappiness", "35")
    settle(node, THROUGHPUT)


def _partitioned(node):
    settle(node, LOW_NOISE)
    settle(node, PARTITIONED)


def _trial_armed(node):
    settle(node, LOW_NOISE)
    module(node, "node_boot", generation=stage(node, PARTITIONED)[0], state="armed")


def _trial_rejected(node):
    settle(node, LOW_NOISE)
    module(node, "node_boot", generation=try_out(node, PARTITIONED), state="rejected", reason="no InfiniBand link")


def _trial_panicked(node):
    settle(node, LOW_NOISE)
    node.fatal_argument = "init=/none"
    try_out(node, FATAL)


def _gate_open(node):
    settle(node, LOW_NOISE)
    module(node, "node_gate", state="open", before=MEASURED)
    stage(node, SLOWER)


def _rollout_half_done(node):
    settle(node, {**THROUGHPUT, "scheduler": "auto"})
    physical = plan(node, UNDER_SLURM)["generation"]["physical"]
    given = {"reason": "a rollout", "physical": physical, "rolls_back_to": None, "changes_bios": False}
    roll_out(node, "drain", "begin", claims=True, **given)
    module(node, "node_gate", state="open", before=MEASURED)
    try_out(node, UNDER_SLURM)


def _kernel_on_trial(node):
    bring(node, PINNED)
    try_out(node, PINNED)


def _kernel_pinned(node):
    bring(node, PINNED)
    settle(node, PINNED)


def _with_daemons(node):
    node.systemd.enable("irqbalance.service", "irqbalance")
    node.systemd.enable("tuned.service", "tuned")


# For each: what the site had set up, what the release then did, and the policy of its last run.
SITUATIONS = {
    "throughput": (None, _throughput, THROUGHPUT),
    "partitioned": (None, _partitioned, PARTITIONED),
    "other_daemons": (_with_daemons, lambda node: settle(node, EVERYTHING), EVERYTHING),
    "trial_armed": (None, _trial_armed, PARTITIONED),
    "trial_rejected": (None, _trial_rejected, PARTITIONED),
    "trial_panicked": (None, _trial_panicked, FATAL),
    "gate_open": (None, _gate_open, SLOWER),
    "rollout_half_done": (lambda node: FakeSlurm(node).agree(), _rollout_half_done, UNDER_SLURM),
    "kernel_on_trial": (make_el, _kernel_on_trial, PINNED),
    "kernel_pinned": (make_el, _kernel_pinned, PINNED),
}


def untuned(name, root):
    node, prepare = FakeKernel(root), SITUATIONS[name][0]
    node.add_power_drivers()
    if prepare:
        prepare(node)
    return node


def _files(node):
    found = {}
    for path, (mode, content) in snapshot(node).items():
        if stat.S_ISDIR(mode):
            entry = {"directory": True}
        elif stat.S_ISLNK(mode):
            entry = {"link": content}
        else:
            is_text = content.isascii() and b"\0" not in content
            entry = content.decode() if is_text else {"base64": base64.b64encode(content).decode()}
        found[os.path.relpath(path, node.root)] = entry
    return found


def _fakes(node):
    return {"kernel": node, "systemd": node.systemd, **({"scheduler": node.scheduler} if node.scheduler else {})}


def _memory(node):
    """Whatever the fakes keep as plain values, in Python's notation, since JSON has no sets."""
    found = {}
    for name, fake in _fakes(node).items():
        for key, value in vars(fake).items():
            if key not in ("root", "commands", "journal", "boots", "programs", "_firmware_srat") and "<" not in repr(
                value
            ):
                found[f"{name}.{key}"] = repr(value)
    return found


def record_node(name, root):
    node = untuned(name, root)
    files, memory = _files(node), _memory(node)
    SITUATIONS[name][1](node)
    now = _files(node)
    parents = set(map(os.path.dirname, now))
    return {
        "files": {path: now.get(path) for path in {*files, *now} - parents if files.get(path) != now.get(path)},
        "memory": {key: value for key, value in _memory(node).items() if memory.get(key) != value},
        "boots": len(node.boots),
        "seen": observe(node, SITUATIONS[name][2]),
    }


def restore_node(name, recorded, root):
    node = untuned(name, root)
    for path, entry in sorted(recorded["files"].items()):
        _restore_file(node, path, entry)
    for key, value in recorded["memory"].items():
        fake, _, attribute = key.partition(".")
        setattr(_fakes(node)[fake], attribute, ast.literal_eval(value))
    # The boot's id is their number.
    node.boots = node.boots[:1] * recorded["boots"]
    return node


def _restore_file(node, path, entry):
    target = node.machine.root / path
    if entry is None:
        if target.is_dir() and not target.is_symlink():
            shutil.rmtree(target)
        target.unlink(missing_ok=True)
    elif isinstance(entry, str):
        node.machine.write(path, entry.encode())
    elif "base64" in entry:
        node.machine.write(path, base64.b64decode(entry["base64"]))
    elif "link" in entry:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.symlink_to(entry["link"])
    else:
        target.mkdir(parents=True, exist_ok=True)


def observe(node, policy):
    """What a run finds before it changes anything."""
    found = module(node, "node_standing_info", scheduler=SCHEDULER)
    facts, planned = found["ansible_facts"]["hpc_node"], plan(node, {**policy, "reboot": True})
    state, (report, blocks) = facts["state"], public.verified(node)
    return {
        "state": {**state, "booted_generation": state["booted_generation"]["id"], "failed_trial": None},
        "failed_trial": state["failed_trial"] and {**state["failed_trial"], "reason": None},
        "boot": facts["boot"],
        "scheduler": facts["scheduler"] and {key: facts["scheduler"][key] for key in ("state", "is_ours", "reason")},
        "faults": len(found["standing"]["faults"]),
        "plan": [planned["generation"]["id"], len(planned["reboot_reasons"]), len(planned["blockers"])],
        "left_to_do": module(node, "node_survey_info", generation=planned["generation"]),
        "checks": {check["id"]: [check["status"], blocks[check["id"]]] for check in report["checks"]},
        "verify": {**report, "checks": dict.fromkeys(report["checks"][0], True)},
    }
