"""Slurm's prolog, task prolog and epilog on a fake node, with the environment that 24.11 gives them."""

import contextlib
import io
import os
from unittest import mock

from plugins.module_utils.operations import cli

from .fake_schedulers import FakeSlurm
from .node_steps import tune

SMALL = {"thp": "never", "swappiness": 30}
WITH_PRESETS = {"profile": "throughput", "presets": {"small": SMALL, "balanced": {"numa_balancing": False}}}


def hook(node, command, job=7, **environment):
    """Its exit code and all that it printed. The names have no SLURM_JOB_, and None takes a variable away."""
    given = {"ID": job, "CPUS_PER_NODE": 8, "OVERSUBSCRIBE": "OK", "NODELIST": "n1", **environment}
    named = {name if name.startswith(("SLURM", "NODE_")) else f"SLURM_JOB_{name}": given[name] for name in given}
    variables = {"SLURMD_NODENAME": "n1", "SLURM_CONF": "/etc/slurm/slurm.conf", **named}
    output = io.StringIO()
    patched = mock.patch.dict(os.environ, {name: str(value) for name, value in variables.items() if value is not None})
    with patched, contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        return cli.main([command], node), output.getvalue()


def start_job(node, constraint="small", job=7, **environment):
    node.scheduler.start_job()
    assert hook(node, "preset-prolog", job, CONSTRAINTS=constraint, **environment) == (0, "")


def end_job(node, job=7):
    assert hook(node, "preset-epilog", job) == (0, "")
    node.scheduler.end_jobs()


def told(node, job=7, **environment):
    status, output = hook(node, "task-prolog", job, **environment)
    assert status == 0
    return output.splitlines()


def offer_presets(node):
    FakeSlurm(node).agree()
    node.scheduler.fields["CPUEfctv"] = 6
    tune(node, WITH_PRESETS)


def run_a_job_with_a_preset(node):
    offer_presets(node)
    start_job(node)
