---
- name: Find the nodes that need a change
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

    # A rollout goes on with the other nodes, and fails these in its summary.
    - name: Fail the nodes that a rollout could not change
      ansible.builtin.fail:
        msg: "{{ _node_tuning_arranged.faults[inventory_hostname] }}"
      when: not _node_tuning_rolls_out | default(false) and inventory_hostname in _node_tuning_arranged.faults
