---
- name: Roll out each node's previous policy, or none
  ansible.builtin.import_playbook: rollout.yml
  vars:
    _node_tuning_rolls_back: true
