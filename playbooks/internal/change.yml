---
# rollout.yml starts this for the nodes that it has chosen. See plugins/plugin_utils/rollout/playbooks.py.
- name: Tune, check and resume nodes  # noqa: run-once[play]
  hosts: all
  # No node waits for another.
  strategy: free
  # Ansible would drop such a node without a rescue, and carry on. Our own steps fail it, and so it is counted.
  ignore_unreachable: true
  gather_facts: false
  vars:
    _node_tuning_in_rollout: true
  roles:
    - hpc.node_tuning.rollout
