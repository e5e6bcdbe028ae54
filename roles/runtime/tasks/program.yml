---
# Into _node_tuning_target: a node, or an image under some directory.
- name: Install node-tuning
  hpc.node_tuning.node_program:
    installed: "{{ _node_tuning_target.installed }}"
    root: "{{ _node_tuning_target.root }}"

# The facts carry each file's digest, which saves a call for every file that is current.
- name: Install the boot units
  ansible.builtin.template:
    src: etc/systemd/system/{{ item }}.j2
    dest: "{{ _node_tuning_target.root }}/etc/systemd/system/{{ item }}"
    owner: root
    group: root
    mode: "0644"
  loop: "{{ _node_tuning_target.installed.units }}"
  when: >-
    lookup('ansible.builtin.template', 'etc/systemd/system/' ~ item ~ '.j2') | hash('sha256')
    != _node_tuning_target.installed.sha256.get('/etc/systemd/system/' ~ item)
  register: _node_tuning_unit_files
