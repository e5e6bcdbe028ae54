---
- name: Show where the rollout stands
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the report directory
      hpc.node_tuning.node_rollout_control:
      register: _node_tuning_rollout

    - name: Show the result
      ansible.builtin.debug:
        msg: "{{ _node_tuning_rollout.text }}"
