---
# What unprivileged jobs get from a partitioned node under Slurm. The tests run the playbooks.
scenario:
  name: jobs
ansible:
  env:
    LAB_CLUSTER: jobs
    LAB_NODES: "1"
