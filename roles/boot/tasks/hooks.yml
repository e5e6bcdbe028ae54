---
- name: Install the hooks that renew the boot entries when a kernel is added or removed
  ansible.builtin.template:
    src: "{{ item[1:] }}.j2"
    dest: "{{ item }}"
    owner: root
    group: root
    mode: "0755"
  loop: "{{ _node_tuning.boot.hooks }}"
  when: lookup('ansible.builtin.template', item[1:] ~ '.j2') | hash('sha256') != _node_tuning.facts.installed.sha256.get(item)
  register: _node_tuning_hook_files

- name: Require the hooks to have reached the node
  ansible.builtin.fail:
    msg: the node was unreachable while the hooks were installed
  when: _node_tuning_hook_files is unreachable
