---
- name: Sum up the rollout  # noqa: run-once[task]
  hpc.node_tuning.node_rollout:
    step: summarize
  run_once: true
  register: _node_tuning_ended

# There is no page if no node could be read, and the summary says why.
- name: Write the fleet's page  # noqa: run-once[task]
  hpc.node_tuning.node_fleet_report:
    directory: "{{ _node_tuning_ended.report_dir }}"
  run_once: true
  ignore_errors: true
  register: _node_tuning_fleet
  when: not ansible_check_mode

- name: Show the summary  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: |-
      {{ _node_tuning_ended.text }}
      Report: {{ _node_tuning_fleet.path | default('none was written') }}
  run_once: true

- name: Count the nodes that are done as changed
  ansible.builtin.debug:
    msg: done
  changed_when: true
  when: inventory_hostname in _node_tuning_ended.done

- name: Fail the nodes that went wrong
  ansible.builtin.fail:
    msg: "{{ _node_tuning_ended.faults[inventory_hostname] }}"
  when: inventory_hostname in _node_tuning_ended.faults
