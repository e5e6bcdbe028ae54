---
_node_tuning_hooks:
  grub2: [/etc/grub.d/99_node_tuning]
  bls: [/etc/grub.d/99_node_tuning, /etc/kernel/install.d/99-node-tuning.install]
_node_tuning_has_entries: >-
  {{ _node_tuning.plan.generation.id != 'base' or _node_tuning.plan.generation.sections.kernel is defined
  or _node_tuning.facts.boot.barred_kernel is not none }}
# A BIOS change that goes first has been made by now, unless this is check mode.
_node_tuning_reboots: >-
  {{ _node_tuning.plan.reboot_reasons | length > 0 and _node_tuning.policy.reboot
  and not _node_tuning.plan.steps.bios.has_own_reboot | default(false) }}
_node_tuning_promotes: "{{ _node_tuning.plan.reboot_reasons | length == 0 and _node_tuning.awaits_promotion }}"
# Whose policy and boot id the reboot and the health command use. After a failure, a rollout gives its own.
_node_tuning_read: "{{ _node_tuning_restoring | default(_node_tuning) }}"
