---
# Presets for one job under Slurm 24.11. The tests run the playbooks.
scenario:
  name: presets24
ansible:
  env:
    LAB_CLUSTER: slurm
    LAB_NODES: "1"
