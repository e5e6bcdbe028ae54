---
- name: Run the site's health command  # noqa: command-instead-of-shell
  ansible.builtin.shell:
    cmd: "{{ _node_tuning_read.policy.health_command }}"
  timeout: "{{ _node_tuning_read.policy.health_timeout | default(0) }}"
  register: _node_tuning_health
  changed_when: false
  ignore_errors: true
  when: _node_tuning_read.policy.health_command is not none

# Only a status of 0 will do: a rollout goes on past a task that did not reach the node.
- name: Require the health command to succeed
  ansible.builtin.fail:
    msg: >-
      the health command failed:
      {{ _node_tuning_health.stderr | default('') or _node_tuning_health.stdout | default('') or _node_tuning_health.msg }}
  when: _node_tuning_read.policy.health_command is not none and _node_tuning_health.rc | default(none) != 0
