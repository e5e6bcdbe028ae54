---
- name: Remember which generation is on trial
  ansible.builtin.set_fact:
    _node_tuning_trial: "{{ _node_tuning }}"

- name: Keep to the windows for reboots
  ansible.builtin.import_tasks: window.yml
  when: _node_tuning.boot.reboots

- name: Queue the BIOS change for the same reboot
  ansible.builtin.include_role:
    name: hpc.node_tuning.bios
    tasks_from: change
  when: _node_tuning.boot.reboots and _node_tuning.plan.steps.bios is defined

- name: Select the generation for the next boot only
  hpc.node_tuning.node_boot:
    generation: "{{ _node_tuning.plan.generation }}"
    state: armed
    deadline: "{{ _node_tuning_read.policy.reboot_timeout }}"
  when: _node_tuning.boot.reboots

- name: Boot the generation and check it
  block:
    - name: Reboot
      ansible.builtin.import_tasks: reboot.yml
      when: _node_tuning.boot.reboots

    - name: Read the node again
      hpc.node_tuning.node_plan:
        areas: "{{ _node_tuning_trial.areas }}"
      register: _node_tuning

    - name: Require the planned generation
      ansible.builtin.fail:
        msg: >-
          {{ _node_tuning.facts.state.failed_trial.reason | default('after the reboot, ' ~ _node_tuning.plan.reboot_reasons | join('; ')) }}
      when: _node_tuning.plan.reboot_reasons | length > 0

    - name: Require the scheduler to agree with the node as it has come up
      ansible.builtin.fail:
        msg: "{{ _node_tuning.plan.scheduler.disagreements | join('; ') }}"
      when: _node_tuning.plan.scheduler.disagreements | default([]) | length > 0

    - name: Verify the node
      hpc.node_tuning.node_verify_info:
        generation: "{{ _node_tuning.plan.generation }}"
        is_on_trial: true
        bmc_checks: "{{ _node_tuning.plan.bmc_checks }}"
      register: _node_tuning_verified

    - name: Write the report
      ansible.builtin.import_role:
        name: hpc.node_tuning.plan
        tasks_from: report
      vars:
        _node_tuning_checks: "{{ _node_tuning_verified.checks }}"

    - name: Require the blocking checks to pass
      ansible.builtin.fail:
        msg: "{{ _node_tuning_verified.blocking_faults | join('; ') }}"
      when: _node_tuning_verified.blocking_faults | length > 0

  rescue:
    - name: Reject the trial
      ansible.builtin.include_tasks: reject.yml

- name: Check that the node has not become slower
  ansible.builtin.include_role:
    name: hpc.node_tuning.benchmark
    tasks_from: after
  when: _node_tuning_trial.gate.is_due

- name: Run the site's own check
  block:
    - name: Check the node's health
      ansible.builtin.import_tasks: health.yml

  rescue:
    - name: Reject the trial
      ansible.builtin.include_tasks: reject.yml

- name: Remove the record of a BIOS change that is now in effect
  hpc.node_tuning.node_firmware:
  when: _node_tuning_trial.plan.steps.bios is defined

- name: Make the generation the default boot entry
  hpc.node_tuning.node_boot:
    generation: "{{ _node_tuning.plan.generation }}"
    state: promoted
  when: _node_tuning_trial.boot.may_promote
