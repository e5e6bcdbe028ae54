---
- name: Tune a diskless image
  hosts: "{{ node_tuning_hosts | default('all') }}"
  become: true
  gather_facts: false
  roles:
    - hpc.node_tuning.image
