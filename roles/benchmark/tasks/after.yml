---
- name: Measure and compare
  ansible.builtin.import_tasks: judge.yml

- name: Measure again before the change is rejected
  ansible.builtin.include_tasks: again.yml
  when: _node_tuning_compared.comparison.outcome == 'rejected'

- name: Show the comparison
  ansible.builtin.import_tasks: show_comparison.yml

- name: Add the result to those of the rollout's other nodes
  hpc.node_tuning.node_rollout:
    step: weigh
    turn: "{{ _node_tuning_step.turn }}"
    comparison: "{{ _node_tuning_compared.comparison }}"
  when: _node_tuning_in_rollout | default(false)

- name: Roll back a rejected change
  ansible.builtin.include_tasks: take_back.yml
  when: _node_tuning_compared.comparison.outcome == 'rejected'
