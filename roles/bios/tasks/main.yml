---
- name: Pin the BIOS
  ansible.builtin.import_role:
    name: hpc.node_tuning.runtime
    tasks_from: areas
  vars:
    _node_tuning_areas: [bios]

# The version, then a profile, and then what that profile brings to light.
- name: Change the BIOS in a reboot of its own
  ansible.builtin.include_tasks: own_reboot.yml
  loop: [1, 2, 3]
  loop_control:
    loop_var: _node_tuning_bios_round
  when: _node_tuning.boot.bios_goes_first and not ansible_check_mode

- name: Say what a real run would do next
  ansible.builtin.debug:
    msg: The BIOS would change, and the node would reboot.
  changed_when: true
  when: _node_tuning.boot.bios_goes_first and ansible_check_mode

- name: Remove the record of a BIOS change that is now in effect
  hpc.node_tuning.node_firmware:
  when: _node_tuning.plan.steps.bios is not defined and _node_tuning.facts.pins.bios.last_attempt | default(none) is not none
