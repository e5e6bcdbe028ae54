---
- name: Survey the fleet
  ansible.builtin.import_playbook: survey.yml

- name: Take a wave of nodes through their turns  # noqa: run-once[play]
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

- name: Sum up
  hosts: "{{ node_tuning_hosts | default('all') }}"
  gather_facts: false
  tasks:
    - name: Summary and report
      ansible.builtin.import_role:
        name: hpc.node_tuning.rollout
        tasks_from: summary
