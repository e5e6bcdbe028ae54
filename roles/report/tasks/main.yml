---
- name: Write the fleet's page
  hpc.node_tuning.node_fleet_report:
    directory: "{{ node_tuning_report_dir | default(omit, true) }}"
  register: _node_tuning_fleet

- name: Show the summary
  ansible.builtin.debug:
    msg: |-
      {{ _node_tuning_fleet.summary }}
      {{ 'Not written in check mode' if ansible_check_mode else 'Page' }}: {{ _node_tuning_fleet.path }}
