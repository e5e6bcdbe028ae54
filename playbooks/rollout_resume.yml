---
- name: Let a paused or stopped rollout go on
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Withdraw the order
      hpc.node_tuning.node_rollout_control:
        order: resume
      register: _node_tuning_rollout

    - name: Show the result
      ansible.builtin.debug:
        msg: "{{ _node_tuning_rollout.text }}"
