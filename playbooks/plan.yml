---
- name: Show what tuning would do
  hosts: "{{ node_tuning_hosts | default('all') }}"
  become: true
  gather_facts: false
  tasks:
    - name: Plan, and then show the scheduler's lines even if they block every node
      block:
        - name: Plan
          ansible.builtin.import_role:
            name: hpc.node_tuning.plan

      always:
        - name: Gather the scheduler's lines  # noqa: run-once[task]
          hpc.node_tuning.node_scheduler_lines:
          run_once: true
          register: _node_tuning_lines

        - name: Show the lines to merge into the scheduler's configuration  # noqa: run-once[task]
          ansible.builtin.debug:
            msg: "{{ _node_tuning_lines.text }}"
          run_once: true
          when: _node_tuning_lines.text | length > 0
