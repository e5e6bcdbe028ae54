---
- name: Stop the rollout, and resume the nodes that wait
  hosts: "{{ node_tuning_hosts | default('all') }}"
  become: true
  gather_facts: false
  tasks:
    - name: Give the order  # noqa: run-once[task]
      hpc.node_tuning.node_rollout_control:
        order: stop
      run_once: true
      register: _node_tuning_stopped

    - name: Resume the waiting nodes that no run is at work on
      ansible.builtin.import_role:
        name: hpc.node_tuning.rollout
        tasks_from: visit
      vars:
        _node_tuning_in_rollout: true
        _node_tuning_run: "{{ _node_tuning_stopped.run }}"
        _node_tuning_visit: reopen
        # As in a rollback, a slip in the policy must not stand in the way.
        _node_tuning_rolls_back: true
      when: inventory_hostname in _node_tuning_stopped.to_reopen

    - name: Read where the rollout stands  # noqa: run-once[task]
      hpc.node_tuning.node_rollout_control:
      run_once: true
      register: _node_tuning_rollout

    - name: Show the result  # noqa: run-once[task]
      ansible.builtin.debug:
        msg: |-
          {{ _node_tuning_stopped.text }}
          {{ _node_tuning_rollout.text }}
      run_once: true
