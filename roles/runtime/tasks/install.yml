---
- name: Install numactl and the package manager's version locks, where they are needed
  hpc.node_tuning.node_packages:
    names: "{{ _node_tuning_missing_tools | select }}"
  vars:
    _node_tuning_missing_tools:
      - "{{ 'numactl' if _node_tuning.plan.needs_numactl and not _node_tuning.facts.installed.has_numactl else '' }}"
      - "{{ _node_tuning.facts.pins.missing_lock_tool | default('', true) }}"
  register: _node_tuning_tools
  when: _node_tuning_missing_tools | select | length > 0

- name: Install the program and the boot units
  ansible.builtin.import_tasks: program.yml
  vars:
    _node_tuning_target:
      root: ""
      installed: "{{ _node_tuning.facts.installed }}"
      scheduler_units: "{{ _node_tuning.scheduler_units }}"

# It hides the one that each boot writes under /run, so the boot need not wait for systemd to reload.
- name: Install the condition that keeps a replaced TuneD from starting
  ansible.builtin.copy:
    src: 90-node-tuning.conf
    dest: /etc/systemd/system/tuned.service.d/
    owner: root
    group: root
    mode: "0644"
  when:
    - _node_tuning.plan.generation.sections.tuned is defined
    - not _node_tuning.facts.boot.is_diskless
    - >-
      lookup('ansible.builtin.file', '90-node-tuning.conf', rstrip=false) | hash('sha256')
      != _node_tuning.facts.installed.sha256.get('/etc/systemd/system/tuned.service.d/90-node-tuning.conf')
  register: _node_tuning_tuned_condition

- name: Enable the boot units
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: true
    daemon_reload: "{{ _node_tuning.facts.is_booted and item == _node_tuning.facts.installed.units[0] }}"
  loop: "{{ _node_tuning.facts.installed.units }}"
  when:
    - >-
      _node_tuning_unit_files is changed or _node_tuning_tuned_condition is changed
      or item not in _node_tuning.facts.installed.enabled
    - not (ansible_check_mode and _node_tuning_unit_files is changed)
  register: _node_tuning_enabled

# A rollout goes on past one of Ansible's own tasks that did not reach the node.
- name: Require the installation to have reached the node
  ansible.builtin.fail:
    msg: the node was unreachable while its boot units were installed
  when: >-
    [_node_tuning_tools, _node_tuning_unit_files, _node_tuning_tuned_condition, _node_tuning_enabled]
    | select('unreachable') | length > 0
