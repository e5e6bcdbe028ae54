---
- name: Find the nodes that need a change, and arrange the waves
  hosts: "{{ node_tuning_hosts | default('all') }}"
  become: true
  gather_facts: false
  vars:
    _node_tuning_in_rollout: true
  tasks:
    - name: Compare the nodes with their plans
      ansible.builtin.import_role:
        name: hpc.node_tuning.rollout
        tasks_from: survey
