---
# A search for settings on one node under Slurm, past a panic and a kill. The tests run the playbooks.
scenario:
  name: search
ansible:
  env:
    LAB_CLUSTER: slurm
    LAB_NODES: "1"
