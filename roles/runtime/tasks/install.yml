---
- name: Install numactl
  ansible.builtin.package:
    name: numactl
  # Ubuntu would otherwise restart daemons under running jobs.
  environment:
    NEEDRESTART_SUSPEND: "1"
  register: _node_tuning_numactl
  when:
    - not _node_tuning.facts.installed.has_numactl
    - _node_tuning.plan.generation.sections.virtual_numa is defined or _node_tuning.plan.generation.sections.slices.at_boot is defined

- name: Install dnf's version locks
  ansible.builtin.dnf:
    name: "{{ _node_tuning.facts.pins.missing_lock_tool }}"
    use_backend: dnf4
  when: _node_tuning.facts.pins.missing_lock_tool | default(none) is not none

- name: Install node-tuning
  hpc.node_tuning.node_program:
    installed: "{{ _node_tuning.facts.installed }}"

# The facts carry each file's digest, which saves a call for every file that is current.
- name: Install the boot units
  ansible.builtin.template:
    src: etc/systemd/system/{{ item }}.j2
    dest: /etc/systemd/system/{{ item }}
    owner: root
    group: root
    mode: "0644"
  loop: "{{ _node_tuning_units }}"
  when: >-
    lookup('ansible.builtin.template', 'etc/systemd/system/' ~ item ~ '.j2') | hash('sha256')
    != _node_tuning.facts.installed.sha256.get('/etc/systemd/system/' ~ item)
  register: _node_tuning_unit_files

- name: Enable the boot units
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: true
    daemon_reload: "{{ _node_tuning.facts.is_booted and item == _node_tuning_units[0] }}"
  loop: "{{ _node_tuning_units }}"
  when:
    - _node_tuning_unit_files is changed or item not in _node_tuning.facts.installed.enabled
    - not (ansible_check_mode and _node_tuning_unit_files is changed)
  register: _node_tuning_enabled

# A rollout goes on past one of Ansible's own tasks that did not reach the node.
- name: Require all of that to have reached the node
  ansible.builtin.fail:
    msg: the node was unreachable while its boot units were installed
  when: _node_tuning_numactl is unreachable or _node_tuning_unit_files is unreachable or _node_tuning_enabled is unreachable
