---
# Used alone, each role plans its own areas and those of the roles before it.
- name: Plan
  hpc.node_tuning.node_plan:
    areas: >-
      {{ [] if _node_tuning_areas is undefined or _node_tuning_shared_plan | default(false)
      else ['tuned'] | union(_node_tuning.role_variables.areas | default([]) + _node_tuning_areas) }}
    survey: true
  register: _node_tuning

- name: Show the plan
  ansible.builtin.import_role:
    name: hpc.node_tuning.plan
    tasks_from: show

- name: Measure the node's speed before the change
  ansible.builtin.include_role:
    name: hpc.node_tuning.benchmark
    tasks_from: before
  when: _node_tuning.gate.is_due

- name: Install the program that applies and verifies the plan
  ansible.builtin.import_tasks: install.yml
  when: _node_tuning.plan.generation.sections | length > 0 or _node_tuning.facts.installed.sha256 | length > 0

# TuneD stops before the areas are applied. When it comes back, the boot role starts it, after they have let go.
- name: Stop or restore TuneD, as the policy says
  hpc.node_tuning.node_area:
    generation: "{{ _node_tuning.plan.generation }}"
    areas: [tuned]
  when:
    - "'tuned' in _node_tuning.work"
    - _node_tuning.plan.generation.sections.tuned is defined or not _node_tuning_shared_plan | default(false)
