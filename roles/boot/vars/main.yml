---
# Whose policy and boot id the reboot and the health command use. After a failure, a rollout gives its own.
_node_tuning_read: "{{ _node_tuning_restoring | default(_node_tuning) }}"
