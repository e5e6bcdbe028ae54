---
- name: Find the nodes that need a change
  ansible.builtin.import_playbook: survey.yml
  vars:
    _node_tuning_rolls_out: true

- name: Drain, tune and resume a wave of nodes  # noqa: run-once[play]
  hosts: "{{ hostvars.localhost._node_tuning_waves.hosts | default([]) or '!all' }}"
  serial: "{{ hostvars.localhost._node_tuning_waves.sizes | default([]) or 1 }}"
  # A node that has emptied does not wait for the others of its wave.
  strategy: free
  # Ansible would drop such a node without a rescue, and carry on. Our own steps fail it, and so it is counted.
  ignore_unreachable: true
  become: true
  gather_facts: false
  vars:
    _node_tuning_in_rollout: true
  roles:
    - hpc.node_tuning.rollout

- name: Sum up the rollout
  hosts: "{{ node_tuning_hosts | default('all') }}"
  gather_facts: false
  tasks:
    - name: Show the summary and write the report
      ansible.builtin.import_role:
        name: hpc.node_tuning.rollout
        tasks_from: summary
