---
_node_tuning_bios_goes_first: "{{ _node_tuning.policy.reboot and _node_tuning.plan.steps.bios.has_own_reboot | default(false) }}"
