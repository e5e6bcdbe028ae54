---
# What each area's role does, for the areas in _node_tuning_areas.
- name: Plan and prepare, for a role used alone
  ansible.builtin.include_tasks: main.yml
  when: not _node_tuning_shared_plan | default(false)

- name: Apply the settings
  ansible.builtin.import_tasks: apply.yml
