"""The playbooks of a rollout, and those that they start, through Ansible itself."""

import json
import sys
from unittest.mock import Mock

import pytest

from plugins.action import node_rollout
from plugins.module_utils.operations.facts import read_facts
from plugins.plugin_utils import report
from plugins.plugin_utils.rollout.directory import Directory
from tests.unit.conftest import node, prepared_node
from tests.unit.node_steps import only, plan

from .fake_fleet import FakeFleet, under_slurm
from .playbooks import run_playbook
from .test_fleet_page import Page

__all__ = ["node", "prepared_node"]


@pytest.fixture
def slurm_nodes(tmp_path, prepared_node):
    return under_slurm(tmp_path, "n1", "n2", "n4")


def test_the_playbook_sets_aside_nodes_that_are_down(tmp_path):
    inventory, ssh = tmp_path / "hosts.ini", tmp_path / "ssh"
    ssh.write_text("#!/bin/sh\nexit 255\n")
    ssh.chmod(0o755)
    here = f"ansible_connection=local ansible_become=false ansible_python_interpreter={sys.executable}"
    inventory.write_text(f"n[1:6]\nodd node_tuning_profile=fast\nhere {here} node_tuning_profile=none\n")
    variables = f"node_tuning_report_dir={tmp_path} ansible_ssh_executable={ssh}"
    arguments = ["-i", str(inventory), "-e", variables, "--forks=2", "playbooks/rollout.yml"]
    status, output = run_playbook(*arguments, "--limit=n*")
    assert (status, "No node could be reached." in output) == (2, True)
    status, output = run_playbook(*arguments, "--limit=!odd")
    assert (status, "complies: 1 here already down: 6" in output, "Not complete." in output) == (0, True, True)
    status, output = run_playbook(*arguments)
    assert (status, "blocked: 1 odd: node_tuning_profile = 'fast'" in output) == (2, True)


def test_a_pass_its_status_its_page_and_a_stop(tmp_path, slurm_nodes):
    fleet = FakeFleet(tmp_path, {"n1": slurm_nodes["n1"]}, profile="none", thp="never", gate=False, one_pass=True)
    slurm = slurm_nodes["n1"].scheduler
    slurm.start_job()
    fleet.groups = {"rack7": ["n1"]}
    assert "No rollout has used" in fleet.run("playbooks/rollout_pause.yml")[1]
    status, output = fleet.run("playbooks/rollout.yml")
    assert (status, "no known end" in output, slurm.is_closed) == (0, True, True), output
    assert "draining: 1 out of service: 1 n1 draining for" in fleet.run("playbooks/rollout_status.yml")[1]
    assert fleet.calls == []
    page = Page((fleet.reports / "index.html").read_text()).data
    assert ["rack7"] in page["pool"]
    rollout = page["overview"]["rollout"]
    assert (rollout["counts"], rollout["samples"][-1][1:]) == ({"draining": 1}, [0, 0, 0, 1, 0])
    fleet.variables["thp"] = "a slip"
    status, output = fleet.run("playbooks/rollout_stop.yml", "-e", '{"node_tuning_reason": "wrong week"}')
    assert (status, "wrong week" in output, slurm.is_closed) == (0, True, False), output
    fleet.run("playbooks/rollout_resume.yml")
    assert Directory(str(fleet.reports)).orders.read() is None


def test_the_page_that_is_renewed_during_a_rollout_has_the_inventorys_groups(node, tmp_path, monkeypatch):
    """That comes only after minutes, so the action is called here without Ansible."""
    report.update(tmp_path / "reports/n1.json", read_facts(node), plan(node, only()), {})
    monkeypatch.setattr(node_rollout, "Site", lambda *given: Mock(renew_page=given[-1]))
    fleet = Mock(roll_out=lambda make_site: make_site({}, "", 0).renew_page())
    fleet.directory = Directory(str(tmp_path / "reports"))
    action = Mock(_task=Mock(check_mode=False))
    node_rollout.ActionModule._run(action, fleet, {"ansible_forks": 1, "groups": {"rack7": ["n1"]}})
    assert ["rack7"] in Page((tmp_path / "reports/index.html").read_text()).data["pool"]


def test_a_sites_own_play_takes_the_steps_of_release_0_1_0_within_the_caps(tmp_path, slurm_nodes):
    fleet = FakeFleet(tmp_path, slurm_nodes, profile="none", thp="never", gate=False, max_out=1, drain_timeout=1)
    slurm_nodes["n2"].scheduler.start_job()

    def step(name, **more):
        arguments = {"step": name, "turn": "{{ stepped.turn | default({}) }}"}
        return {"hpc.node_tuning.node_rollout": arguments, "register": "stepped", **more}

    leave = {"meta": "end_host", "when": "not stepped.goes_on"}
    tune = {"import_role": {"name": "hpc.node_tuning.worker"}}
    status, output = fleet.play(
        {"tasks": [step("start", run_once=True), step("survey"), step("arrange", run_once=True)]},
        {"serial": 1, "tasks": [step("drain"), leave, step("wait"), leave, tune, step("confirm"), step("resume")]},
        {"tasks": [step("summarize", run_once=True), {"debug": {"var": "stepped.text"}, "run_once": True}]},
    )
    assert (status, [each.scheduler.is_closed for each in slurm_nodes.values()]) == (0, [False, True, False]), output
    states = {host: each["state"] for host, each in Directory(str(fleet.reports)).nodes().items()}
    assert states == {"n1": "done", "n2": "deferred", "n4": "not reached"}


def test_slurmd_is_asked_for_gpus_only_where_virtual_numa_is_planned(tmp_path, slurm_nodes):
    for each in slurm_nodes.values():
        each.scheduler.fields["Gres"] = "gpu:1"
    (tmp_path / "host_vars").mkdir()
    (tmp_path / "host_vars/n2.yml").write_text("node_tuning_profile: partitioned")
    FakeFleet(tmp_path, slurm_nodes, profile="low_noise").run("playbooks/survey.yml")
    assert [any("slurmd" in command for command in each.commands) for each in slurm_nodes.values()] == [
        False,
        True,
        False,
    ]


def test_variables_of_a_sites_own_playbook_and_its_flags_reach_the_nodes_as_they_are(tmp_path, node):
    fleet = FakeFleet(tmp_path, {"n1": node}, profile="none", scheduler="none", gate=False)
    health = "test \"{{ 'x' }}\" = é # {% raw"
    (tmp_path / "site.yml").write_text(f"""
- hosts: all
  gather_facts: false
  tasks:
    - set_fact: {{node_tuning_thp: never}}
- import_playbook: hpc.node_tuning.rollout
  vars:
    node_tuning_health_command: !unsafe {json.dumps(health, ensure_ascii=False)}
""")
    answer, commands = fleet._answer, []

    def answer_with_a_shell(host, name, arguments, check_mode):
        commands.extend([arguments["cmd"]] if name == "shell" else [])
        return {"rc": 0} if name == "shell" else answer(host, name, arguments, check_mode)

    fleet._answer = answer_with_a_shell
    status, output = fleet.run(tmp_path / "site.yml")
    assert (status, commands, "changed=1" in output.rpartition("PLAY RECAP")[2]) == (0, [health], True), output
    assert "never" in node.read("/sys/kernel/mm/transparent_hugepage/enabled")


def test_flags_and_prompted_passwords_are_handed_over_and_shown_nowhere(tmp_path):
    (tmp_path / "password").write_text("s3cret {{ x\n")
    (tmp_path / "site.yml").write_text(f"""
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - {{hpc.node_tuning.node_rollout: {{step: hand_over}}, register: handed, no_log: true}}
    - debug:
        msg: "{{{{ lookup('pipe', 'echo ' ~ handed.variables | b64encode ~ ' | base64 -d > {tmp_path}/out') }}}}"
""")
    flags = [
        "--user=alice",
        "--become-user=ops",
        "--ssh-common-args=-J gate",
        "--timeout=77",
        "-e",
        "ansible_port=2200",
    ]
    password = f"--become-password-file={tmp_path}/password"
    status, output = run_playbook("-i", "n1,", "-vvv", *flags, password, tmp_path / "site.yml")
    handed = {
        name.replace("_ssh_", "_").replace("_sudo_", "_become_"): value
        for name, value in json.loads((tmp_path / "out").read_text()).items()
    }
    wanted = {
        "user": "alice",
        "become_user": "ops",
        "common_args": "-J gate",
        "timeout": 77,
        "port": 2200,
        "host": "n1",
    }
    assert (status, {name: handed[f"ansible_{name}"] for name in wanted}) == (0, wanted)
    assert ("s3cret {{ x" in handed.values(), "s3cret" in output) == (True, False)


@pytest.mark.parametrize("playbook", ["plan", "survey"])
def test_the_schedulers_lines_are_printed_once_for_like_nodes(tmp_path, slurm_nodes, playbook):
    slurm_nodes["n4"].scheduler.config["ConstrainCores"] = "no"
    status, output = FakeFleet(tmp_path, slurm_nodes, profile="low_noise").run(f"playbooks/{playbook}.yml")
    assert (status, output.count("# slurm.conf, for n[1-2,4] NodeName=n[1-2,4] CpuSpecList=0,1 MemSpec")) == (2, 1)
    assert "# cgroup.conf, for n4 ConstrainCores=yes" in output
