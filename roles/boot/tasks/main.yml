---
- name: Add the site's kernel arguments, and restart TuneD if it is no longer replaced
  ansible.builtin.import_role:
    name: hpc.node_tuning.runtime
    tasks_from: areas
  vars:
    _node_tuning_areas: [kernel_args, tuned]

- name: Have later kernels inherit the tuning
  ansible.builtin.import_tasks: hooks.yml

- name: Stage the generation and its boot entry
  hpc.node_tuning.node_boot:
    generation: "{{ _node_tuning.plan.generation }}"
    state: staged
  when: "'boot' in _node_tuning.work"

- name: Say what a real run would do next
  ansible.builtin.debug:
    msg: "{{ 'The node would reboot.' if _node_tuning.boot.reboots else 'The running generation would become the default.' }}"
  changed_when: true
  when: ansible_check_mode and _node_tuning.boot.has_trial

- name: Try the generation in one boot
  ansible.builtin.include_tasks: trial.yml
  when: not ansible_check_mode and _node_tuning.boot.has_trial

- name: Report the pending reboot
  ansible.builtin.debug:
    msg: The change is staged, and no boot will use it yet. Run this again with node_tuning_reboot=true.
  when: _node_tuning.boot.stays_staged

- name: Remove the kernel hooks that are no longer needed
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ _node_tuning.boot.unused_hooks }}"
