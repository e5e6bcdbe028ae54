---
- name: Reboot
  ansible.builtin.reboot:
    msg: Rebooting for node tuning
    reboot_timeout: "{{ _node_tuning_read.policy.reboot_timeout }}"
    # Ansible can take an error's text for a new boot id, and sshd answers before the tuning is applied.
    # The file tells a node on trial that the controller has reached it.
    test_command: &is_back >-
      sh -c 'read -r id < /proc/sys/kernel/random/boot_id
      && test "$id" != {{ _node_tuning_read.facts.kernel.boot_id }}
      && jobs=$(systemctl list-jobs --no-legend node-tuning.service) && test -z "$jobs"
      && { test ! -d /run/node-tuning-trial || touch /run/node-tuning-trial/reached; }'
  register: _node_tuning_rebooted
  # boot.reboots holds only for a trial, which alone has another generation to return to. The next task then fails.
  ignore_errors: >-
    {{ _node_tuning_read.boot.reboots | default(false) and _node_tuning_bmc.identity | default(none) is not none }}

- name: Reset the node through its BMC if it is silent, and wait once more
  hpc.node_tuning.node_bmc:
    planned: "{{ _node_tuning_read }}"
    failed_reboot: "{{ _node_tuning_rebooted }}"
    identity: "{{ _node_tuning_bmc.identity }}"
    test_command: *is_back
  when: _node_tuning_rebooted is failed
