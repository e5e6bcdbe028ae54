---
- name: Keep the runs that were slower
  ansible.builtin.set_fact:
    _node_tuning_rejected_runs: "{{ _node_tuning_probed.measured }}"

- name: Measure and compare again
  ansible.builtin.import_tasks: judge.yml
  vars:
    _node_tuning_measures_again: true
