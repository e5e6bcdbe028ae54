---
- name: Start the record of this run  # noqa: run-once[task]
  hpc.node_tuning.node_search:
    step: start
  run_once: true
  timeout: 0

- name: Read what could be searched on the node
  hpc.node_tuning.node_search:
    step: survey
  register: _node_tuning_surveyed

- name: Work out what the search will do  # noqa: run-once[task]
  hpc.node_tuning.node_search:
    step: arrange
  run_once: true
  register: _node_tuning_arranged

- name: Show what the search will try, and on which nodes  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ _node_tuning_arranged.text }}"
  run_once: true

- name: Search
  when: not ansible_check_mode
  block:
    - name: Gather the node's variables, for the playbooks that will work on it
      hpc.node_tuning.node_rollout:
        step: hand_over
      register: _node_tuning_handed
      # They may hold passwords.
      no_log: true
      when: _node_tuning_surveyed.is_wanted

    - name: Drain nodes, try settings on them, and give them back  # noqa: run-once[task]
      hpc.node_tuning.node_search:
        step: run
      run_once: true
      # A time-out that the site gives every task must not end days of work.
      timeout: 0
      register: _node_tuning_ended

    - name: Show the answer  # noqa: run-once[task]
      ansible.builtin.debug:
        msg: "{{ _node_tuning_ended.text }}"
      run_once: true

    - name: Fail the nodes that went wrong
      ansible.builtin.fail:
        msg: "{{ _node_tuning_ended.faults[inventory_hostname] }}"
      when: inventory_hostname in _node_tuning_ended.faults
