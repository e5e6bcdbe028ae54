---
# rollout.yml starts this for the short steps of a pass. See plugins/plugin_utils/rollout/playbooks.py.
- name: Close nodes, or look whether they are empty
  hosts: all
  gather_facts: false
  vars:
    _node_tuning_in_rollout: true
  tasks:
    - name: Visit the node
      ansible.builtin.import_role:
        name: hpc.node_tuning.rollout
        tasks_from: visit
