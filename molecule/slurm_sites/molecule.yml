---
# Slurm as sites set it up. The tests run the playbooks.
scenario:
  name: slurm_sites
ansible:
  env:
    LAB_CLUSTER: slurm
    LAB_NODES: "1"
