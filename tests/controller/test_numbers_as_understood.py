"""A YAML file's octal and base-60 numbers reach the roles as plain ones, so the plan can only show what it got."""

from tests.unit.machine import Machine

from .playbooks import run_playbook

INVENTORY = """
all:
  hosts: {n1: }
  vars:
    node_tuning_root: "{{ inventory_dir }}/node"
    node_tuning_report_dir: "{{ inventory_dir }}"
    node_tuning_drain_timeout: 12:00
    node_tuning_reboot_timeout: 1:30
    node_tuning_housekeeping_cpus: [0, 1, 010, 011]
    node_tuning_sysctl: {vm.dirty_ratio: 020}
"""


def test_the_plan_shows_each_number_as_it_was_understood(tmp_path):
    Machine(tmp_path / "node", cores=4)
    (tmp_path / "hosts.yml").write_text(INVENTORY)
    status, output = run_playbook("-i", tmp_path / "hosts.yml", "playbooks/plan.yml")
    assert status == 0, output
    assert "node_tuning_drain_timeout is 720 seconds. node_tuning_reboot_timeout is 90 seconds." in output
    assert "CPUs 0-1,8-9 to the system" in output
    assert "vm.dirty_ratio to 16" in output
