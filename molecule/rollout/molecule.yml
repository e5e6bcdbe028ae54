---
# Three nodes, or LAB_NODES, and a real slurmctld, under a stream of jobs. The tests run the playbooks.
scenario:
  name: rollout
ansible:
  env:
    LAB_CLUSTER: slurm
    LAB_NODES: "${LAB_NODES:-3}"
