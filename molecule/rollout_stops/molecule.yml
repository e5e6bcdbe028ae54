---
# What must stop a rollout, and what it must leave alone. The tests run the playbooks.
scenario:
  name: rollout_stops
ansible:
  env:
    LAB_CLUSTER: slurm
    LAB_NODES: "2"
