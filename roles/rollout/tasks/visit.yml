---
- name: Visit the node
  block:
    # The pass waits for this, so a node with a hung file system must not keep it for ever.
    - name: Take the step
      hpc.node_tuning.node_rollout:
        step: "{{ _node_tuning_visit }}"
      timeout: 600

  rescue:
    - name: Record that the node gave no answer
      hpc.node_tuning.node_rollout:
        step: miss
        reason: "{{ ansible_failed_result.msg | default('') }}"
