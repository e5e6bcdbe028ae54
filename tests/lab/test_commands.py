"""The tools that requirements.txt installs, as the Makefile and the checkout configure them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lab import guest
from lab.scenarios import PROJECT

TOOLS = Path(sys.executable).parent


def run(command, **environment):
    return subprocess.run(
        command,
        cwd=PROJECT,
        env={**os.environ, "PATH": f"{TOOLS}:{os.environ['PATH']}", **environment},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


@pytest.mark.parametrize(
    "command",
    [
        "ansible-playbook --syntax-check --inventory=node, tune-worker.yml",
        "ansible-doc hpc.node_tuning.node_plan",
        "ansible-lint --offline meta/runtime.yml",
        "molecule matrix --scenario-name=container test",
        "pytest --collect-only --quiet -p no:cacheprovider tests/lab/test_suite.py",
    ],
)
def test_no_command_warns_of_a_deprecation(command):
    done = run(["make", f"--eval=command: ; @{command}", "command"])
    assert done.returncode == 0, done.stdout
    warnings = [line for line in done.stdout.splitlines() if re.search("(?i)deprecat|should migrate", line)]
    assert warnings == [], "Run 'make setup'. If that does not help, requirements.txt needs a pin."


def test_ansible_waits_for_a_guest_as_long_as_the_lab_does(tmp_path, monkeypatch):
    """ssh takes the first value of an option, and Ansible waits as long for sudo as it tells ssh to."""
    monkeypatch.setattr(guest.Guest, "port", 1)
    guest.Guest("unstarted").write_inventory(tmp_path / "hosts.yml")
    ssh = tmp_path / "ssh"
    ssh.write_text(f'#!/bin/sh\nssh -G "$@" > {tmp_path}/settings\nexit 255\n')
    ssh.chmod(0o755)
    run(["ansible", "-i", tmp_path / "hosts.yml", "-m", "raw", "-a", "true", "all"], ANSIBLE_SSH_EXECUTABLE=str(ssh))
    settings = dict(line.split(" ", 1) for line in (tmp_path / "settings").read_text().splitlines())
    assert int(settings["connecttimeout"]) >= 120
    assert int(settings["serveraliveinterval"]) * int(settings["serveralivecountmax"]) >= 120


def test_make_ends_with_why_a_scenario_failed(tmp_path):
    """In a copy, with a molecule that fails and then goes on printing, as it does while it destroys the guest."""
    for part in ("Makefile", "tools/scenario"):
        (tmp_path / part).parent.mkdir(exist_ok=True)
        shutil.copy(PROJECT / part, tmp_path / part)
    programs = {"molecule": "echo 'E assert 3 == 2'; echo 'Return code: 1'; seq 100; exit 2", "python": "exit 1"}
    (tmp_path / ".venv/bin").mkdir(parents=True)
    for name, script in programs.items():
        (tmp_path / ".venv/bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / ".venv/bin" / name).chmod(0o755)
    others = ("setup", "lab-packages", "test-packages", "lint", "unit", "unit-3.6", "sanity", "container")
    left_alone = [f"--old-file={target}" for target in others]
    done = run(["make", "-C", tmp_path, *left_alone, "test", f"MAKE=make {' '.join(left_alone)}"])
    assert done.returncode == 2
    assert "==> .lab/default.failure <==\nE assert 3 == 2\nReturn code: 1\n" in done.stdout.partition("\n100\n")[2]
