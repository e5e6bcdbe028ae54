---
- name: Start the record of this run  # noqa: run-once[task]
  hpc.node_tuning.node_rollout:
    step: start
  run_once: true
  timeout: 0
  register: _node_tuning_started

- name: Say that another run has the nodes  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ _node_tuning_started.text }}"
  run_once: true
  when: _node_tuning_started.steps_aside

- name: End here if another run has the nodes
  ansible.builtin.meta: end_play
  when: _node_tuning_started.steps_aside

- name: Compare the node with its plan
  hpc.node_tuning.node_rollout:
    step: survey
  register: _node_tuning_surveyed

- name: Work out what the rollout will do  # noqa: run-once[task]
  hpc.node_tuning.node_rollout:
    step: arrange
  run_once: true
  register: _node_tuning_arranged

- name: Show what each node needs, and the forecast  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ _node_tuning_arranged.text }}"
  run_once: true
