---
# No failure leaves this block, so that the ledger hears of each.
- name: Tune and resume the node
  block:
    - name: Confirm that the node is still empty, or safe to change
      hpc.node_tuning.node_rollout:
        step: begin
      register: _node_tuning_step

    - name: Stop here if the rollout has finished with the node
      ansible.builtin.meta: end_host
      when: not _node_tuning_step.goes_on

    - name: Change the node
      block:
        - name: Tune the node
          ansible.builtin.import_role:
            name: hpc.node_tuning.worker

        - name: Check the node's health
          ansible.builtin.import_role:
            name: hpc.node_tuning.boot
            tasks_from: health

        - name: Confirm that the node complies, and that the scheduler can use it
          hpc.node_tuning.node_rollout:
            step: confirm
            turn: "{{ _node_tuning_step.turn }}"
          register: _node_tuning_step

      rescue:
        - name: Roll the node back
          ansible.builtin.include_tasks: undo.yml

    - name: Stop here if the rollout has finished with the node
      ansible.builtin.meta: end_host
      when: not _node_tuning_step.goes_on

    - name: Resume the node
      hpc.node_tuning.node_rollout:
        step: resume
        turn: "{{ _node_tuning_step.turn }}"
      register: _node_tuning_step

  rescue:
    - name: Leave the node drained, with the reason
      hpc.node_tuning.node_rollout:
        step: abandon
        turn: "{{ _node_tuning_step.turn | default({}) }}"
        reason: "{{ ansible_failed_result.msg | default('') }}"
