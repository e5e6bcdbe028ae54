---
- name: Measure after the change
  hpc.node_tuning.node_probe:
    planned: "{{ _node_tuning }}"
    purpose: gate
    cpus: "{{ _node_tuning_gate.before.cpus }}"
  register: _node_tuning_probed

- name: Compare the speed before and after
  hpc.node_tuning.node_compare:
    planned: "{{ _node_tuning }}"
    measured: "{{ _node_tuning_probed.measured }}"
    before: "{{ _node_tuning_gate.before }}"
  register: _node_tuning_compared

- name: Show the comparison
  ansible.builtin.import_tasks: show_comparison.yml

- name: Roll back a rejected change
  ansible.builtin.include_tasks: take_back.yml
  when: _node_tuning_compared.comparison.outcome == 'rejected'
