---
- name: Search for better settings
  hosts: "{{ node_tuning_hosts | default('all') }}"
  become: true
  gather_facts: false
  vars:
    _node_tuning_in_rollout: true
    _node_tuning_in_search: true
  roles:
    - hpc.node_tuning.search
