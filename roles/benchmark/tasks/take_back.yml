---
- name: Restore the earlier settings, or reject the trial
  hpc.node_tuning.node_gate:
    state: taken_back
    reason: "{{ _node_tuning_compared.comparison.reason }}"
    may_reboot: "{{ _node_tuning.policy.reboot }}"
  register: _node_tuning_taken_back

- name: Boot the previous generation
  when: _node_tuning_taken_back.needs_reboot
  block:
    - name: Reboot
      ansible.builtin.import_role:
        name: hpc.node_tuning.boot
        tasks_from: reboot

    - name: Remove the stored measurement from before the change
      hpc.node_tuning.node_gate:
        state: closed

- name: Read the node again
  hpc.node_tuning.node_plan:
  register: _node_tuning

- name: Verify what the node runs now
  hpc.node_tuning.node_verify_info:
    generation: "{{ _node_tuning.facts.state.booted_generation or {} }}"
  register: _node_tuning_verified

- name: Write the report
  ansible.builtin.import_role:
    name: hpc.node_tuning.plan
    tasks_from: report
  vars:
    _node_tuning_checks: "{{ _node_tuning_verified.checks }}"

- name: Fail the node
  ansible.builtin.fail:
    msg: >-
      The change was rejected: {{ _node_tuning_compared.comparison.reason }}.
      {{ _node_tuning_taken_back.stays or 'It has been rolled back.' }}
      The node runs generation {{ _node_tuning.facts.state.booted_id }},
      {{ 'which fails: ' ~ _node_tuning_verified.faults | join('; ') if _node_tuning_verified.faults else 'which passes its checks' }}.
      To keep a slower change anyway, give the reason in node_tuning_accept_cost.
