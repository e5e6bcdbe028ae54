---
# search.yml starts this for each node that it has finished with. See plugins/plugin_utils/rollout/playbooks.py.
- name: Give a node back as it was
  hosts: all
  # Ansible would drop such a node without a rescue. Our own steps fail it, and so it is recorded.
  ignore_unreachable: true
  gather_facts: false
  vars:
    _node_tuning_in_rollout: true
    _node_tuning_in_search: true
    _node_tuning_gives_back: true
  tasks:
    - name: Work on the node
      ansible.builtin.import_role:
        name: hpc.node_tuning.search
        tasks_from: give_back
