---
- name: Plan
  hpc.node_tuning.node_plan:
  register: _node_tuning

- name: Measure
  ansible.builtin.import_tasks: measure.yml

- name: Compare with the baseline
  when: not ansible_check_mode
  block:
    - name: Compare the results with the baseline
      hpc.node_tuning.node_compare:
        planned: "{{ _node_tuning }}"
        measured: "{{ _node_tuning_probed.measured }}"
      register: _node_tuning_compared

    - name: Show the comparison
      ansible.builtin.import_tasks: show_comparison.yml

    - name: Fail a node that has become slower
      ansible.builtin.fail:
        msg: "{{ _node_tuning_compared.comparison.reason }}"
      when: _node_tuning_compared.comparison.outcome | default('') == 'rejected' and not _node_tuning_compared.is_saved
