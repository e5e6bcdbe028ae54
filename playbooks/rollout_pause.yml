---
- name: Pause the rollout
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Give the order
      hpc.node_tuning.node_rollout_control:
        order: pause
      register: _node_tuning_rollout

    - name: Show the result
      ansible.builtin.debug:
        msg: "{{ _node_tuning_rollout.text }}"
