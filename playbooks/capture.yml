---
- name: Bring back a capture of each node
  hosts: "{{ node_tuning_hosts | default('all') }}"
  become: true
  gather_facts: false
  tasks:
    - name: Capture the node
      hpc.node_tuning.node_capture:
      register: _node_tuning_captured

    - name: Say where the capture is
      ansible.builtin.debug:
        msg: >-
          {{ 'Not written in check mode' if ansible_check_mode else 'Capture' }}:
          {{ _node_tuning_captured.path }} ({{ _node_tuning_captured.size // 1024 + 1 }} KiB)

    - name: Say what the capture does not reproduce
      ansible.builtin.debug:
        msg: >-
          A plan from this capture may differ from the node's own, because these facts come out otherwise:
          {{ _node_tuning_captured.differences | join(', ') }}.
      when: _node_tuning_captured.differences | length > 0
