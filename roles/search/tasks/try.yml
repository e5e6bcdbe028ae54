---
# No failure leaves this block, so that the journal hears of each.
- name: Try the candidate
  block:
    - name: Confirm that the node is empty, and that the candidate can be planned
      hpc.node_tuning.node_search:
        step: prepare
      register: _node_tuning_step

    - name: Stop here if it is not to be tried
      ansible.builtin.meta: end_host
      when: not _node_tuning_step.goes_on

    - name: Apply the candidate
      ansible.builtin.import_tasks: apply.yml

    - name: Check the node's health
      ansible.builtin.import_role:
        name: hpc.node_tuning.boot
        tasks_from: health

    - name: Confirm that the candidate has taken effect
      hpc.node_tuning.node_search:
        step: start_benchmark
        turn: "{{ _node_tuning_step.turn }}"
        checks: "{{ _node_tuning_verified.checks }}"

    - name: Run the benchmark
      hpc.node_tuning.node_probe:
        planned: "{{ _node_tuning }}"
        purpose: search
      register: _node_tuning_probed
      # The benchmark's own time-out is on the node, and is no help if that hangs.
      timeout: "{{ _node_tuning.policy.benchmark_timeout + 600 }}"

    - name: Record the score
      hpc.node_tuning.node_search:
        step: record
        turn: "{{ _node_tuning_step.turn }}"
        measured: "{{ _node_tuning_probed.measured }}"

  rescue:
    - name: Record the failure
      hpc.node_tuning.node_search:
        step: record_failure
        turn: "{{ _node_tuning_step.turn | default({}) | combine({'trial': _node_tuning_trial.plan.generation.id | default(none)}) }}"
        reason: "{{ ansible_failed_result.msg | default('') }}"
