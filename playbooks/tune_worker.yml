---
- name: Tune worker nodes
  hosts: "{{ node_tuning_hosts | default('all') }}"
  serial: "{{ node_tuning_serial | default(1) }}"
  max_fail_percentage: 0
  become: true
  gather_facts: false
  roles:
    - hpc.node_tuning.worker
  tasks:
    - name: Record the policy, for a later rollback
      hpc.node_tuning.node_history:
        policy: "{{ _node_tuning.unrecorded_policy }}"
      when: _node_tuning.unrecorded_policy is not none and not ansible_check_mode
