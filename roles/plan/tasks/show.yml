---
- name: Show the plan
  ansible.builtin.debug:
    msg: "{{ _node_tuning.summary }}"

- name: Write the report
  ansible.builtin.import_tasks: report.yml

- name: Stop before changing anything
  ansible.builtin.fail:
    msg: "{{ _node_tuning.plan.blockers | join(' ') }}"
  when: _node_tuning.plan.blockers | length > 0 and not _node_tuning.facts.is_capture
