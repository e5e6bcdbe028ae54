---
requires_ansible: ">=2.16.0"

# These modules need what node_area's action does: in a rollout, an unreachable node counts as failed.
plugin_routing:
  modules:
    node_boot:
      action_plugin: hpc.node_tuning.node_area
    node_firmware:
      action_plugin: hpc.node_tuning.node_area
    node_gate:
      action_plugin: hpc.node_tuning.node_area
    node_job_software:
      action_plugin: hpc.node_tuning.node_area
    node_kernel:
      action_plugin: hpc.node_tuning.node_area
    node_verify_info:
      action_plugin: hpc.node_tuning.node_area
