---
- name: Ask whether a reboot may still start
  hpc.node_tuning.node_rollout:
    step: may_reboot
    turn: "{{ _node_tuning_step.turn }}"
  register: _node_tuning_window
  when: _node_tuning_in_rollout | default(false)

- name: Leave the node drained until the next window
  ansible.builtin.meta: end_host
  when: not _node_tuning_window.goes_on | default(true)
