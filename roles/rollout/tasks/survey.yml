---
- name: Start the record of this run  # noqa: run-once[task]
  hpc.node_tuning.node_rollout:
    step: start
  run_once: true

- name: Compare the node with its plan
  hpc.node_tuning.node_rollout:
    step: survey

# On localhost, where the next play's keywords can find them whatever --limit says.
- name: Arrange the waves  # noqa: run-once[task]
  hpc.node_tuning.node_rollout:
    step: arrange
  run_once: true
  delegate_to: localhost
  delegate_facts: true

- name: Show what each node needs, and the waves  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ hostvars.localhost._node_tuning_waves.text }}"
  run_once: true
