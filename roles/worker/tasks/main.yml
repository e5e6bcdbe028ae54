---
# This role's argument spec covers the roles that it imports, which saves a task for each.
- name: Tune the node
  vars:
    # The first role plans for all the others.
    _node_tuning_shared_plan: true
  block:
    - name: Plan, and install the program
      ansible.builtin.import_role:
        name: hpc.node_tuning.runtime
        rolespec_validate: false

    - name: Pin the BIOS
      ansible.builtin.import_role:
        name: hpc.node_tuning.bios
        rolespec_validate: false

    - name: Pin the kernel
      ansible.builtin.import_role:
        name: hpc.node_tuning.kernel
        rolespec_validate: false

    - name: Pin the microcode
      ansible.builtin.import_role:
        name: hpc.node_tuning.microcode
        rolespec_validate: false

    - name: Divide the NUMA nodes
      ansible.builtin.import_role:
        name: hpc.node_tuning.virtual_numa
        rolespec_validate: false

    - name: Set up huge pages
      ansible.builtin.import_role:
        name: hpc.node_tuning.hugepages
        rolespec_validate: false

    - name: Set up the slices
      ansible.builtin.import_role:
        name: hpc.node_tuning.slices
        rolespec_validate: false

    - name: Isolate the job CPUs
      ansible.builtin.import_role:
        name: hpc.node_tuning.cpu_isolation
        rolespec_validate: false

    - name: Set the power policy
      ansible.builtin.import_role:
        name: hpc.node_tuning.power
        rolespec_validate: false

    - name: Set the memory policy
      ansible.builtin.import_role:
        name: hpc.node_tuning.memory
        rolespec_validate: false

    - name: Set the sysctls and the files under /sys
      ansible.builtin.import_role:
        name: hpc.node_tuning.settings
        rolespec_validate: false

    - name: Set up what jobs use
      ansible.builtin.import_role:
        name: hpc.node_tuning.job_runtime
        rolespec_validate: false

    - name: Store how to reach the scheduler
      ansible.builtin.import_role:
        name: hpc.node_tuning.scheduler
        rolespec_validate: false

    - name: Stage, try and promote the generation
      ansible.builtin.import_role:
        name: hpc.node_tuning.boot
        rolespec_validate: false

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
        rolespec_validate: false

    # A rollout records it later, once the node is healthy and its scheduler can use it.
    - name: Record the policy, for a later rollback
      hpc.node_tuning.node_history:
        policy: "{{ _node_tuning.unrecorded_policy }}"
      when: _node_tuning.unrecorded_policy is not none and not ansible_check_mode and not _node_tuning_in_rollout | default(false)
