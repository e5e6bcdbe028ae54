---
- name: Reboot
  ansible.builtin.reboot:
    msg: Rebooting for node tuning
    reboot_timeout: "{{ _node_tuning_read.policy.reboot_timeout }}"
    # Ansible can take an error's text for a new boot id, and sshd answers before the tuning is applied.
    test_command: >-
      sh -c 'read -r id < /proc/sys/kernel/random/boot_id
      && test "$id" != {{ _node_tuning_read.facts.kernel.boot_id }}
      && jobs=$(systemctl list-jobs --no-legend node-tuning.service) && test -z "$jobs"'
