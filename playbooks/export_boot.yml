---
- name: Export what diskless nodes are to boot with
  hosts: "{{ node_tuning_hosts | default('all') }}"
  become: true
  gather_facts: false
  roles:
    - hpc.node_tuning.plan
  tasks:
    - name: Record the node's plan
      hpc.node_tuning.node_boot_export:
        planned: "{{ _node_tuning }}"
        state: recorded

    - name: Write each class for the provisioners  # noqa: run-once[task]
      hpc.node_tuning.node_boot_export:
        planned: "{{ _node_tuning }}"
        state: published
      run_once: true
      register: _node_tuning_exported

    - name: Show the classes  # noqa: run-once[task]
      ansible.builtin.debug:
        msg: "{{ _node_tuning_exported.summary }}"
      run_once: true
