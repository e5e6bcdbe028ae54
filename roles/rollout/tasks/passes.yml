---
- name: Gather the node's variables, for the playbooks that will work on it
  hpc.node_tuning.node_rollout:
    step: hand_over
  register: _node_tuning_handed
  # They may hold passwords.
  no_log: true
  when: _node_tuning_surveyed.state != 'complies' and not ansible_check_mode

- name: Work on the nodes that are empty, and close more, until none is left  # noqa: run-once[task]
  hpc.node_tuning.node_rollout:
    step: run
  run_once: true
  # A time-out that the site gives every task must not end days of work.
  timeout: 0
