---
- name: Tune the node
  vars:
    # The first role plans for all the others.
    _node_tuning_shared_plan: true
  block:
    - name: Plan, and install the program
      ansible.builtin.import_role:
        name: hpc.node_tuning.runtime

    - name: Pin the BIOS
      ansible.builtin.import_role:
        name: hpc.node_tuning.bios

    - name: Pin the kernel
      ansible.builtin.import_role:
        name: hpc.node_tuning.kernel

    - name: Pin the microcode
      ansible.builtin.import_role:
        name: hpc.node_tuning.microcode

    - name: Divide the NUMA nodes
      ansible.builtin.import_role:
        name: hpc.node_tuning.virtual_numa

    - name: Set up huge pages
      ansible.builtin.import_role:
        name: hpc.node_tuning.hugepages

    - name: Set up the slices
      ansible.builtin.import_role:
        name: hpc.node_tuning.slices

    - name: Isolate the job CPUs
      ansible.builtin.import_role:
        name: hpc.node_tuning.cpu_isolation

    - name: Set the power policy
      ansible.builtin.import_role:
        name: hpc.node_tuning.power

    - name: Set the memory policy
      ansible.builtin.import_role:
        name: hpc.node_tuning.memory

    - name: Set the sysctls and the files under /sys
      ansible.builtin.import_role:
        name: hpc.node_tuning.settings

    - name: Set up what jobs use
      ansible.builtin.import_role:
        name: hpc.node_tuning.job_runtime

    - name: Store how to reach the scheduler
      ansible.builtin.import_role:
        name: hpc.node_tuning.scheduler

    - name: Stage, try and promote the generation
      ansible.builtin.import_role:
        name: hpc.node_tuning.boot

    # A trial boot has been through the gate already, and has read the node afresh.
    - name: Check that a change without a reboot has not made the node slower
      ansible.builtin.include_role:
        name: hpc.node_tuning.benchmark
        tasks_from: after
      when: _node_tuning.gate.is_due

    - name: Remove the stored measurement from before the change
      hpc.node_tuning.node_gate:
        state: closed
      when: _node_tuning.gate.is_due or _node_tuning.gate.is_abandoned

    - name: Verify
      ansible.builtin.import_role:
        name: hpc.node_tuning.verify

    # A rollout records it later, once the node is healthy and its scheduler can use it.
    - name: Record the policy, for a later rollback
      hpc.node_tuning.node_history:
        policy: "{{ _node_tuning.unrecorded_policy }}"
      when: _node_tuning.unrecorded_policy is not none and not ansible_check_mode and not _node_tuning_in_rollout | default(false)
