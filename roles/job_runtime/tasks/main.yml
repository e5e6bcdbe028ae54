---
- name: Set up what jobs use
  vars:
    _node_tuning_areas: [huge_malloc, job_entry, presets, single_copy, kernel_modules, gpu_and_fabric, device_isolation]
  block:
    - name: Plan and prepare, for the role used alone
      ansible.builtin.include_role:
        name: hpc.node_tuning.runtime
      when: not _node_tuning_shared_plan | default(false)

    - name: Install the allocator, and build the modules for the kernel to come
      hpc.node_tuning.node_job_software:
        generation: "{{ _node_tuning.plan.generation }}"
      when: "'job_software' in _node_tuning.work"

    - name: Apply the settings for jobs
      ansible.builtin.import_role:
        name: hpc.node_tuning.runtime
        tasks_from: apply
