---
# No failure leaves this block. Ansible would end the playbook, with no summary, once a whole wave had failed.
- name: Take the node's turn
  block:
    - name: Drain it, if the caps and the budget allow
      hpc.node_tuning.node_rollout:
        step: drain
      register: _node_tuning_step

    - name: Leave a node whose turn is over
      ansible.builtin.meta: end_host
      when: not _node_tuning_step.goes_on

    - name: Wait for its jobs to end
      hpc.node_tuning.node_rollout:
        step: wait
        turn: "{{ _node_tuning_step.turn }}"
      register: _node_tuning_step

    - name: Leave a node whose turn is over
      ansible.builtin.meta: end_host
      when: not _node_tuning_step.goes_on

    - name: Change it
      block:
        - name: Tune it
          ansible.builtin.import_role:
            name: hpc.node_tuning.worker

        - name: Check its health
          ansible.builtin.import_role:
            name: hpc.node_tuning.boot
            tasks_from: health

        - name: Confirm that it complies, and that the scheduler can use it
          hpc.node_tuning.node_rollout:
            step: confirm
            turn: "{{ _node_tuning_step.turn }}"
          register: _node_tuning_step

      rescue:
        - name: Roll it back
          ansible.builtin.include_tasks: undo.yml

    - name: Leave a node whose turn is over
      ansible.builtin.meta: end_host
      when: not _node_tuning_step.goes_on

    - name: Open it to jobs
      hpc.node_tuning.node_rollout:
        step: resume
        turn: "{{ _node_tuning_step.turn }}"
      register: _node_tuning_step

  rescue:
    - name: Leave it closed, with the reason
      hpc.node_tuning.node_rollout:
        step: abandon
        turn: "{{ _node_tuning_step.turn | default({}) }}"
        reason: "{{ ansible_failed_result.msg | default('') }}"
