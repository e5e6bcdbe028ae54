---
- name: Tune worker nodes
  hosts: "{{ node_tuning_hosts | default('all') }}"
  serial: "{{ node_tuning_serial | default(1) }}"
  max_fail_percentage: 0
  become: true
  gather_facts: false
  vars:
    # The first role plans for all the others.
    _node_tuning_shared_plan: true
  roles:
    - hpc.node_tuning.runtime
    - hpc.node_tuning.bios
    - hpc.node_tuning.kernel
    - hpc.node_tuning.microcode
    - hpc.node_tuning.virtual_numa
    - hpc.node_tuning.hugepages
    - hpc.node_tuning.slices
    - hpc.node_tuning.cpu_isolation
    - hpc.node_tuning.power
    - hpc.node_tuning.boot
  tasks:
    # A trial boot has been through the gate already, and has read the node afresh.
    - name: Pass a change that needed no reboot through the gate
      ansible.builtin.include_role:
        name: hpc.node_tuning.benchmark
        tasks_from: after
      when: _node_tuning.gate.is_due

    - name: Close the gate's record
      hpc.node_tuning.node_gate:
        state: closed
      when: _node_tuning.gate.is_due or _node_tuning.gate.is_abandoned

    - name: Verify
      ansible.builtin.import_role:
        name: hpc.node_tuning.verify
