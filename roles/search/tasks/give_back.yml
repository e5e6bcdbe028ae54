---
# No failure leaves this block, so that the ledger hears of each.
- name: Give the node back
  block:
    - name: Read what the search has changed
      hpc.node_tuning.node_search:
        step: begin_return
      register: _node_tuning_step

    - name: Apply today's policy, which sets the BIOS back
      ansible.builtin.include_tasks: apply.yml
      when: _node_tuning_step.turn.sets_bios

    - name: Undo the rest
      when: _node_tuning_step.goes_on
      block:
        - name: Restore the default generation
          hpc.node_tuning.node_search:
            step: put_back
            turn: "{{ _node_tuning_step.turn }}"
          register: _node_tuning_restored

        - name: Reboot if the node runs a trial
          ansible.builtin.import_role:
            name: hpc.node_tuning.boot
            tasks_from: reboot
          vars:
            _node_tuning_restoring: "{{ _node_tuning_restored.turn }}"
          when: _node_tuning_restored.turn.needs_reboot

        - name: Check the node's health
          ansible.builtin.import_role:
            name: hpc.node_tuning.boot
            tasks_from: health
          vars:
            _node_tuning_restoring: "{{ _node_tuning_step.turn }}"

        # Last, since it removes the record by which a later run would do all this again.
        - name: Verify the node
          hpc.node_tuning.node_search:
            step: conclude
            turn: "{{ _node_tuning_step.turn }}"

    - name: Resume the node
      hpc.node_tuning.node_search:
        step: resume
        turn: "{{ _node_tuning_step.turn }}"

  rescue:
    - name: Leave the node drained, with the reason
      hpc.node_tuning.node_search:
        step: abandon
        turn: "{{ _node_tuning_step.turn | default({}) }}"
        reason: "{{ ansible_failed_result.msg | default('') }}"
