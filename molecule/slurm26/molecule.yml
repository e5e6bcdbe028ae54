---
# Placement under Slurm 26.05, logins and containers, and the check at boot. The tests run the playbooks.
scenario:
  name: slurm26
ansible:
  env:
    LAB_CLUSTER: slurm26
    LAB_NODES: "1"
