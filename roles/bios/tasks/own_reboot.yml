---
# Not a block: its condition would pass to the included tasks, and the fresh plan would switch them off.
- name: Keep to the windows for reboots
  ansible.builtin.import_role:
    name: hpc.node_tuning.boot
    tasks_from: window
  when: _node_tuning.boot.bios_goes_first

- name: Change the BIOS
  ansible.builtin.import_tasks: change.yml
  when: _node_tuning.boot.bios_goes_first

- name: Reboot
  ansible.builtin.import_role:
    name: hpc.node_tuning.boot
    tasks_from: reboot
  when: _node_tuning.boot.bios_goes_first

- name: Plan for the machine as it is now
  ansible.builtin.include_role:
    name: hpc.node_tuning.runtime
  vars:
    _node_tuning_areas: [bios]
  when: _node_tuning.boot.bios_goes_first

- name: Require the BIOS change to be in effect, even on a retry
  ansible.builtin.fail:
    msg: "After its reboot, {{ _node_tuning.plan.reboot_reasons | first }}."
  when: >-
    _node_tuning.plan.steps.bios.has_failed | default(false)
    or (_node_tuning.boot.bios_goes_first and _node_tuning_bios_round == 3)
