---
# Presets for one job under Slurm 26.05. The tests run the playbooks.
scenario:
  name: presets26
ansible:
  env:
    LAB_CLUSTER: slurm26
    LAB_NODES: "1"
