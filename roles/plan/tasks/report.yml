---
- name: Write the report
  hpc.node_tuning.node_report:
    planned: "{{ _node_tuning }}"
    checks: "{{ _node_tuning_checks | default(omit) }}"
  register: _node_tuning_reported

- name: Say what changed with the microcode
  ansible.builtin.debug:
    msg: "{{ _node_tuning_reported.microcode_change }}"
  when: _node_tuning_reported.microcode_change | length > 0
