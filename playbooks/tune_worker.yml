---
- name: Tune worker nodes
  hosts: "{{ node_tuning_hosts | default('all') }}"
  serial: "{{ node_tuning_serial | default(1) }}"
  max_fail_percentage: 0
  become: true
  gather_facts: false
  roles:
    - hpc.node_tuning.worker
