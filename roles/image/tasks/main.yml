---
- name: Read the image
  hpc.node_tuning.node_image_info:
  register: _node_tuning_image

- name: Create the image's directories
  ansible.builtin.file:
    path: "{{ _node_tuning_image.root }}{{ item }}"
    state: directory
    mode: "0755"
  loop: "{{ _node_tuning_image.directories }}"

- name: Install the program and the boot units
  ansible.builtin.import_role:
    name: hpc.node_tuning.runtime
    tasks_from: program
  vars:
    _node_tuning_target: "{{ _node_tuning_image }}"

- name: Store the policy
  ansible.builtin.copy:
    content: "{{ _node_tuning_image.record | to_json(sort_keys=true) }}\n"
    dest: "{{ _node_tuning_image.root }}{{ _node_tuning_image.record_path }}"
    owner: root
    group: root
    mode: "0644"

# Not with systemctl, which in a chroot may reach the builder's systemd.
- name: Enable the boot units
  ansible.builtin.file:
    path: "{{ _node_tuning_image.root }}{{ item.key }}"
    src: "{{ item.value }}"
    state: link
    force: true
    follow: false
  loop: "{{ _node_tuning_image.links | dict2items }}"
