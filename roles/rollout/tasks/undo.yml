---
- name: Restore the previous generation
  hpc.node_tuning.node_rollout:
    step: restore
    turn: "{{ _node_tuning_step.turn }}"
    reason: "{{ ansible_failed_result.msg | default('') }}"
  register: _node_tuning_step

- name: Boot the previous generation
  ansible.builtin.import_role:
    name: hpc.node_tuning.boot
    tasks_from: reboot
  vars:
    _node_tuning_restoring: "{{ _node_tuning_step.turn }}"
  when: _node_tuning_step.turn.needs_reboot

- name: Verify the node
  hpc.node_tuning.node_rollout:
    step: conclude
    turn: "{{ _node_tuning_step.turn }}"
  register: _node_tuning_step

- name: Check the node's health
  ansible.builtin.import_role:
    name: hpc.node_tuning.boot
    tasks_from: health
  vars:
    _node_tuning_restoring: "{{ _node_tuning_step.turn }}"
