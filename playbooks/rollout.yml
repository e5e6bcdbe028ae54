---
- name: Find the nodes that need a change
  ansible.builtin.import_playbook: survey.yml
  vars:
    _node_tuning_rolls_out: true

- name: Roll the change out
  hosts: "{{ node_tuning_hosts | default('all') }}"
  become: true
  gather_facts: false
  tasks:
    - name: End here if another run has the nodes
      ansible.builtin.meta: end_play
      when: _node_tuning_started.steps_aside

    - name: Drain, tune and resume the nodes
      ansible.builtin.import_role:
        name: hpc.node_tuning.rollout
        tasks_from: passes

    - name: Show the summary and write the report
      ansible.builtin.import_role:
        name: hpc.node_tuning.rollout
        tasks_from: summary
