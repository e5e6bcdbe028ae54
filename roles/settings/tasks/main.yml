---
- name: Set the sysctls and the files under /sys
  ansible.builtin.import_role:
    name: hpc.node_tuning.runtime
    tasks_from: areas
  vars:
    _node_tuning_areas: [settings]
