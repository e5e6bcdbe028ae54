---
- name: Leave an earlier candidate's trial boot
  ansible.builtin.import_role:
    name: hpc.node_tuning.boot
    tasks_from: reboot
  vars:
    _node_tuning_restoring: "{{ _node_tuning_step.turn }}"
  when: _node_tuning_step.turn.needs_reboot

- name: Tune the node
  ansible.builtin.import_role:
    name: hpc.node_tuning.worker
