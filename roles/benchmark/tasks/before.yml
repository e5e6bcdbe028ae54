---
- name: Measure before the change
  ansible.builtin.import_tasks: measure.yml
  vars:
    _node_tuning_purpose: gate
  when: not _node_tuning.gate.is_under_way

- name: Store the measurement and the settings from before the change
  hpc.node_tuning.node_gate:
    state: open
    before: "{{ omit if _node_tuning.gate.is_under_way else _node_tuning_probed.measured }}"
  register: _node_tuning_gate
