---
- name: Plan
  hpc.node_tuning.node_plan:
    areas: "{{ [] if _node_tuning_strict | default(false) else _node_tuning.role_variables.areas | default([]) }}"
  register: _node_tuning
