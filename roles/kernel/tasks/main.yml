---
- name: Pin the kernel
  ansible.builtin.import_role:
    name: hpc.node_tuning.runtime
    tasks_from: areas
  vars:
    _node_tuning_areas: [kernel]

- name: Install the kernel and check it
  ansible.builtin.include_tasks: install.yml
  when: _node_tuning.plan.steps.kernel is defined
