---
- name: Tell the node how to reach its scheduler
  ansible.builtin.import_role:
    name: hpc.node_tuning.runtime
    tasks_from: areas
  vars:
    _node_tuning_areas: [scheduler]
