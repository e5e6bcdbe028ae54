---
- name: Plan, for the role used alone
  ansible.builtin.include_tasks: plan.yml
  when: not _node_tuning_shared_plan | default(false)

- name: Check the running kernel
  hpc.node_tuning.node_verify_info:
    generation: "{{ _node_tuning.plan.generation }}"
    awaits_reboot: "{{ _node_tuning.awaits_reboot }}"
    awaits_bios: "{{ not _node_tuning.plan.steps.bios.has_failed | default(true) }}"
    bmc_checks: "{{ _node_tuning.plan.bmc_checks }}"
  register: _node_tuning_verified

- name: Write the report
  ansible.builtin.import_role:
    name: hpc.node_tuning.plan
    tasks_from: report
  vars:
    _node_tuning_checks: "{{ _node_tuning_verified.checks }}"

- name: Show the checks
  ansible.builtin.debug:
    msg: "{{ _node_tuning_verified.table }}"

# A rollout would roll the node back, which an advisory check is no reason for.
- name: Fail a node that does not pass
  ansible.builtin.fail:
    msg: "{{ _node_tuning_verified.faults | join('; ') or 'Some checks are pending or unsupported, so not all pass.' }}"
  when: >-
    not _node_tuning_verified.passed if _node_tuning_strict | default(false)
    else _node_tuning_verified['blocking_faults' if _node_tuning_in_rollout | default(false) else 'faults'] | length > 0
    and not ansible_check_mode
