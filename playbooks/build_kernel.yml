---
- name: Build a kernel package
  hosts: "{{ node_tuning_build_host | default('localhost') }}"
  gather_facts: false
  roles:
    - hpc.node_tuning.build_kernel
