---
- name: Remember why the trial failed
  ansible.builtin.set_fact:
    _node_tuning_failure: "{{ ansible_failed_result.msg }}"

- name: Record the failed trial
  hpc.node_tuning.node_boot:
    generation: "{{ _node_tuning_trial.plan.generation }}"
    state: rejected
    reason: "{{ _node_tuning_failure }}"
  # Ansible carries on past an unreachable node, so one that never came back has to reach the failure below.
  ignore_unreachable: true
  ignore_errors: true
  register: _node_tuning_rejected

- name: Fail the node
  ansible.builtin.fail:
    msg: >-
      The trial of generation {{ _node_tuning_trial.plan.generation.id }} failed: {{ _node_tuning_failure }}.
      An ordinary boot still starts generation {{ _node_tuning_trial.facts.boot.default }}.
