---
# An operator's rollout of three busy nodes with two forks. The tests run the playbooks.
scenario:
  name: rollout_busy
ansible:
  env:
    LAB_CLUSTER: slurm
    LAB_NODES: "3"
